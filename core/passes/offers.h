#pragma once

#include <vector>

#include "core/engine/remedies.h"

namespace litefit::passes {

// The changes of options that may mend what `result` keeps, the mildest first.
std::vector<engine::Offer> OffersFor(const engine::Fitted& result, const engine::Job& job);

}  // namespace litefit::passes
