#pragma once

#include <string>

#include "core/engine/request.h"

namespace litefit::engine {

// One line on the targets that were not chosen, ran `before` rightly, and have a worse verdict for
// `after`. Empty if there are none.
std::string LossesElsewhere(const ir::Model& before, const ir::Model& after,
                            const Request& request);

}  // namespace litefit::engine
