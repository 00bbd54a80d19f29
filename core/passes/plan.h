#pragma once

#include "core/passes/pass.h"

namespace litefit::passes {

// Every pass and rewrite that litefit has.
const engine::Plan& StandardPlan();

}  // namespace litefit::passes
