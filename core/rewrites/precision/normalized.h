#pragma once

// Where a norm's root is applied to its data, in whichever order a converter multiplied it out.

#include <optional>

#include "core/analysis/norms.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {

// A constant, with the shape in which it broadcasts to the result.
struct PlacedConstant {
  Value value;
  Dims shape;
};

// result = factor * d / (the root of the norm) * gain + offset
struct Normalized {
  Value result;
  double factor = 1;
  // Each may be missing.
  PlacedConstant gain;
  PlacedConstant offset;
};

// Nothing unless all that the root is used for ends in one such value.
std::optional<Normalized> FindNormalized(const analysis::Norm& norm);

// Puts `unit`, which is d over the root, in its place.
void ReplaceNormalized(const Normalized& found, Value unit, Builder& b);

}  // namespace litefit::rewrites
