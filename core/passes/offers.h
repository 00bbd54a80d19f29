#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/engine/remedies.h"

namespace litefit::passes {

// The changes of options that may mend what `result` keeps, the mildest first.
std::vector<engine::Offer> OffersFor(const engine::Fitted& result, const engine::Job& job);

// The builds of chosen runtimes that object to less than the runtime as a whole, each with the name
// of that runtime.
std::map<std::string, std::string> MilderBuilds(const engine::Fitted& input,
                                                const engine::Fitted& result,
                                                const engine::Request& request);

}  // namespace litefit::passes
