#pragma once

#include "core/rewrites/gather/normal_form.h"

namespace litefit::rewrites {

// Whether the rows of a gather are what a slice, pad, flip, roll, transposition or upsampling
// picks, so that factor-indices leaves no gather and no index table.
bool IsRegular(const Gather& gather, absl::Span<const int64_t> rows);

}  // namespace litefit::rewrites
