#pragma once

#include <cstdint>

#include "core/ir/names.h"

namespace litefit::analysis {

// Whether `terms` elements in a row can all hold about the same large number, as a patch or a
// channel of a plain image does: no weights have set them apart, as far as a few ops back show.
bool MayBeFlat(Value x, int64_t terms);

}  // namespace litefit::analysis
