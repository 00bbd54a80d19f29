#pragma once

// Finds what a list of constant row numbers really does. Any list is, in this order:
//
//   1. a view of the rows as several axes, each with its own short list of positions,
//   2. a transposition, and
//   3. a repetition along new axes.
//
// A list with no structure comes out as one axis that keeps the whole list.

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "core/ir/names.h"
#include "core/rewrites/gather/normal_form.h"

namespace litefit::rewrites {

struct Factoring {
  struct Axis {
    int64_t size = 0;
    std::vector<int64_t> picks;
  };
  // An axis of the result.
  struct Part {
    int64_t size = 0;
    // Its place among the parts, not counting repeats, once every axis has been picked from. -1 for
    // a repeat.
    int source = -1;
  };

  std::vector<Axis> axes;
  std::vector<Part> parts;
};

// `rows` has the shape `picked`, and numbers the positions of the static shape `indexed`. The
// result keeps to the axes of both where the rows allow.
Factoring Factor(absl::Span<const int64_t> rows, DimSpan indexed, DimSpan picked);

// Whether the rows of a gather are what a slice, pad, flip, roll, transposition or upsampling
// picks, so that factor-indices leaves no gather and no index table.
bool IsRegular(const Gather& gather, absl::Span<const int64_t> rows);

}  // namespace litefit::rewrites
