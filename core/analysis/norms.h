#pragma once

// The root of a sum of squares, which is at the heart of layer, RMS, instance, group and L2 norms.

#include <optional>

#include "core/ir/names.h"

namespace litefit::analysis {

// root = (scale * reduction(d * d) + epsilon) ^ (1/2 or -1/2), where d is `data`, less `mean` if
// there is one.
struct Norm {
  // What the mean of the squares is multiplied by.
  double factor_of_mean() const { return scale * (averages ? 1 : terms); }
  // Whether the elements of each row follow one another, in a static shape.
  bool has_dense_rows() const;

  Node root;
  bool inverse = false;
  Value data;
  Value mean;
  // The shape in which the squares are reduced, and along which axes.
  Dims shape;
  Dims axes;
  bool averages = false;
  // At the stored sizes.
  double terms = 1;
  double scale = 1;
  double epsilon = 0;
  // MAXIMUM(..., epsilon) stands in place of the sum with it.
  bool clamps = false;
  // The variance has the square of a mean subtracted. `mean` is then that of the data, in any
  // shape.
  bool subtracts_squares = false;
  // Whether these fields tell the whole formula, so that the ops can be written anew.
  bool regular = true;
};

// Nothing unless the op is such a root.
std::optional<Norm> ReadNorm(const Node& root);

// Whether `mean` is that of each row of the data.
bool IsCentred(const Norm& norm);

// Whether d has been divided by its largest magnitude.
bool IsGuarded(const Norm& norm);

// Whether `value` is d, in any shape.
bool IsDeviation(Value value, const Norm& norm);

// `shape`, with a 1 for each reduced axis.
Dims RowsOf(const Norm& norm);

// For d times the inverse root, over the root, or over its own largest magnitude: the magnitude
// that the result cannot pass.
std::optional<double> NormalizedLimit(const Node& node);

}  // namespace litefit::analysis
