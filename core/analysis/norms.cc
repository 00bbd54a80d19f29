#include "core/analysis/norms.h"

#include <cmath>
#include <vector>

#include "core/analysis/match.h"
#include "core/analysis/patterns.h"
#include "core/analysis/range.h"
#include "core/ops/parameters.h"

namespace litefit::analysis {
namespace {

// Of each stretch of the formula.
constexpr int kMaxSteps = 8;

bool IsSum(const Node& node) { return node.Is(kSum, kMean); }

// The op that makes the value, past any copies.
Node Maker(Value value, Norm& norm) {
  const Value source = SkipCopies(value);
  norm.regular &= source == SkipViews(value);
  return source.producer();
}

Node Before(const Node& node, Value operand, Norm& norm) {
  norm.regular &= operand.is_static() ? operand.element_count() == node.output().element_count()
                                      : operand.shape() == node.output().shape();
  return Maker(operand, norm);
}

// Reads back from the root over the epsilon and the factors.
Node ReadEpsilon(Norm& norm) {
  Node node = Maker(norm.root.input(0), norm);
  for (int step = 0; step < kMaxSteps; ++step) {
    if (const Value lifted = node.code() == kRelu ? node.input(0) : LiftedOperand(node)) {
      node = Before(node, lifted, norm);
      continue;
    }
    const std::optional<WithNumber> scaling = ReadScaling(node);
    const std::optional<WithNumber> with = scaling ? scaling : ReadWithNumber(node);
    if (!with || !node.Is(kMul, kDiv, kAdd, kMaximum)) return node;
    if (with->number < 0 || !std::isfinite(with->number)) return {};
    if (scaling) {
      norm.scale *= with->number;
    } else if (with->number > 0) {
      if (norm.epsilon > 0) return {};
      norm.epsilon = with->number * norm.scale;
      norm.clamps = node.code() == kMaximum;
    }
    node = Before(node, with->x, norm);
  }
  return {};
}

// Reads a run of reductions, and gives what they reduce.
Value ReadReductions(Node node, Norm& norm) {
  // By axis of the tensor that has been reached.
  std::vector<bool> reduced(node.output().rank(), false);
  for (int step = 0; step < kMaxSteps; ++step) {
    const absl::StatusOr<std::vector<bool>> own = ops::ReadReducedAxes(node);
    if (!own.ok()) return {};
    const Value x = node.input(0);
    const bool keeps = node.output().rank() == x.rank();
    std::vector<bool> all = *own;
    for (size_t axis = 0, later = 0; axis < all.size(); ++axis) {
      if ((!keeps && (*own)[axis]) || later == reduced.size()) continue;
      all[axis] = all[axis] || reduced[later];
      ++later;
    }
    reduced = std::move(all);
    if (step == 0) norm.averages = node.code() == kMean;
    norm.terms *= TermsOf(node);
    norm.regular &= norm.averages == (node.code() == kMean);
    node = SkipCopies(x).producer();
    if (!IsSum(node)) {
      norm.shape = x.shape();
      for (int axis = 0; axis < x.rank(); ++axis) {
        if (reduced[axis] && x.dim(axis) != 1) norm.axes.push_back(axis);
      }
      return x;
    }
    norm.regular &= node == x.producer();
  }
  return {};
}

// What `mean` is the mean of, if that is over the norm's rows.
Value Averaged(Value mean, const Norm& norm) {
  const Node reduction = SkipViews(mean).producer();
  Norm own;
  const Value x = reduction.code() == kMean ? ReadReductions(reduction, own) : Value();
  return own.regular && own.shape == norm.shape && own.axes == norm.axes ? x : Value();
}

// The mean of the data, if MEAN(d * d) - m * m is its variance. That holds for m = MEAN(d), whether
// d is the data or the data less its mean.
Value MeanOfDifference(const Node& difference, const Norm& squares) {
  const Value m = SkipViews(SquaredOperand(SkipViews(difference.input(1)).producer()));
  const Value d = Averaged(m, squares);
  if (!d || !squares.averages || !IsDeviation(d, squares)) return {};
  return squares.mean ? (IsCentred(squares) ? squares.mean : Value()) : m;
}

// A product of each row with itself, as einsum writes it.
bool ReadDotProduct(const Node& product, Norm& norm) {
  const Value x = product.input(0);
  if (x.rank() < 2 || SkipViews(x) != SkipViews(product.input(1)) ||
      product.output().dim(-1) != 1 || product.output().dim(-2) != 1)
    return false;
  norm.data = x;
  norm.shape = x.shape();
  norm.axes = {x.dim(-1) == 1 ? x.rank() - 2 : x.rank() - 1};
  norm.terms = TermsOf(product);
  norm.regular &= x.is_static() && x.shape()[norm.axes[0]] == static_cast<int64_t>(norm.terms);
  return true;
}

bool ReadSquares(const Node& sum, Norm& norm) {
  if (sum.code() == kBatchMatmul) return ReadDotProduct(sum, norm);
  if (!IsSum(sum)) return false;
  Node square = Maker(ReadReductions(sum, norm), norm);
  if (const std::optional<WithNumber> scaling = ReadScaling(square);
      scaling && scaling->number > 0) {
    norm.scale *= scaling->number;
    square = Before(square, scaling->x, norm);
  }
  norm.data = SquaredOperand(square);
  Node difference = norm.data ? SkipViews(norm.data).producer() : square;
  if (!norm.data && square.code() != kSquaredDifference) return false;
  const int64_t count = difference.output().element_count();
  if (norm.data && (!IsPlain(difference, kSub) || difference.input(0).element_count() != count))
    return true;
  // The order of a squared difference does not matter.
  const int whole = difference.input(0).element_count() == count ? 0 : 1;
  norm.data = difference.input(whole);
  norm.mean = difference.input(1 - whole);
  return true;
}

std::optional<Norm> ReadKnownForm(Norm norm) {
  norm.regular = norm.root.input(0).shape() == norm.root.output().shape();
  const Node top = ReadEpsilon(norm);
  const bool subtracts =
      IsPlain(top, kSub) || (top.code() == kSub && top.activation() == ir::Activation::kRelu);
  const double outer_scale = norm.scale;
  const Node sum = subtracts ? Before(top, top.input(0), norm) : top;
  if (!ReadSquares(sum, norm) || norm.scale <= 0) return std::nullopt;
  if (subtracts) {
    norm.mean = MeanOfDifference(top, norm);
    if (!norm.mean || norm.scale != outer_scale) return std::nullopt;
    norm.regular &= top.input(0).shape() == top.input(1).shape();
    norm.subtracts_squares = true;
  }
  norm.regular &= !norm.axes.empty();
  return norm;
}

// A form that is not known still gets its finding.
std::optional<Norm> FindAnySquares(Value value, const Norm& start, int& ops_left) {
  const Node maker = SkipCopies(value).producer();
  if (--ops_left < 0) return std::nullopt;
  if (Norm norm = start; ReadSquares(maker, norm)) {
    norm.regular = false;
    return norm;
  }
  if (!maker.Is(kAbs, kAdd, kDiv, kMaximum, kMinimum, kMul, kRelu, kSub)) return std::nullopt;
  for (const int slot : {0, 1}) {
    if (std::optional<Norm> norm = FindAnySquares(maker.input(slot), start, ops_left)) return norm;
  }
  return std::nullopt;
}

// d / MAXIMUM(REDUCE_MAX(|d|), a number above 0)
bool IsOverItsLargest(const Node& node) {
  const Value d = node.input(0);
  const auto largest = [&](Value value) {
    const Value own = SkipViews(value);
    const auto is_size = [&](Value size) {
      return MadeBy<kAbs>(Same(d))(size) || (size == d && d.producer().Is(kAbs));
    };
    return MadeBy<kReduceMax>(is_size)(own) && own.producer().input(0).shape() == d.shape() &&
           own.shape() == WithRank(node.input(1).shape(), d.rank());
  };
  return node.code() == kDiv && MadeBy<kMaximum>(largest, Number(kSmallestHalf))(node.input(1));
}

// Of an element and the root of its row.
double LargestQuotient(const Norm& norm) {
  return std::sqrt((norm.averages ? norm.terms : 1) / norm.scale);
}

// d / MAXIMUM(anything, |m * SQRT(MEAN((|d| / m)^2))|) is at most the root of the number of terms.
// The two d may be equal differences.
std::optional<double> LimitOverScaledRoot(const Node& node) {
  const Node larger = node.input(1).producer();
  if (!IsPlain(node, kDiv) || !IsPlain(larger, kMaximum)) return std::nullopt;
  const Node product = larger.input(1).producer().input(0).producer();
  if (!larger.input(1).producer().Is(kAbs) || !IsPlain(product, kMul)) return std::nullopt;
  const std::optional<Norm> norm = ReadNorm(product.input(1).producer());
  if (!norm || !norm->regular || norm->inverse || norm->mean) return std::nullopt;
  const Node quotient = norm->data.producer();
  const Node size = quotient.input(0).producer();
  const Node own = node.input(0).producer();
  const Node other = size.input(0).producer();
  const bool is_same =
      node.input(0) == size.input(0) ||
      (IsPlain(own, kSub) && IsPlain(other, kSub) && own.inputs() == other.inputs());
  if (!IsPlain(quotient, kDiv) || quotient.input(1) != product.input(0) || !size.Is(kAbs) ||
      !is_same || node.input(0).shape() != norm->shape || node.input(1).shape() != RowsOf(*norm))
    return std::nullopt;
  return LargestQuotient(*norm);
}

}  // namespace

bool Norm::has_dense_rows() const {
  return !axes.empty() && IsStatic(shape) && ElementCount(shape) > 0 &&
         static_cast<double>(ElementCount(DimSpan(shape).subspan(axes.front()))) == terms;
}

std::optional<Norm> ReadNorm(const Node& root) {
  const double power = root.code() == kPow ? UniformValue(root.input(1)).value_or(0) : 0;
  if (!root.Is(kSqrt, kRsqrt) && std::abs(power) != 0.5) return std::nullopt;
  const Norm start{.root = root, .inverse = root.code() == kRsqrt || power < 0};
  if (std::optional<Norm> norm = ReadKnownForm(start)) return norm;
  int ops_left = 2 * kMaxSteps;
  return FindAnySquares(root.input(0), start, ops_left);
}

bool IsCentred(const Norm& norm) {
  // Data that is itself a mean would pass for the first step of a longer one.
  if (const Node mean = SkipViews(norm.mean).producer();
      mean.Is(kMean) && mean.input(0) == norm.data && norm.data.shape() == norm.shape) {
    const absl::StatusOr<std::vector<bool>> reduced = ops::ReadReducedAxes(mean);
    Dims rows = norm.shape;
    for (size_t axis = 0; reduced.ok() && axis < rows.size(); ++axis)
      rows[axis] = (*reduced)[axis] ? 1 : rows[axis];
    return reduced.ok() && rows == RowsOf(norm);
  }
  const Value x = Averaged(norm.mean, norm);
  return x && SkipViews(x) == SkipViews(norm.data);
}

bool IsGuarded(const Norm& norm) {
  Node quotient = SkipCopies(norm.data).producer();
  if (const std::optional<WithNumber> scaling = ReadScaling(quotient))
    quotient = SkipCopies(scaling->x).producer();
  if (norm.mean || quotient.code() != kDiv) return false;
  Node largest = SkipCopies(quotient.input(1)).producer();
  if (const std::optional<WithNumber> floor = ReadWithNumber(largest))
    largest = SkipCopies(floor->x).producer();
  constexpr auto kFindsLargest = AnyOf<kMaxPool2D, kReduceMax>;
  if (!kFindsLargest(largest.code())) return false;
  for (int step = 0; step < kMaxSteps && kFindsLargest(largest.code()); ++step)
    largest = SkipCopies(largest.input(0)).producer();
  const Value d = SkipCopies(quotient.input(0));
  return largest.code() == kAbs && (SkipCopies(largest.input(0)) == d || largest.output() == d);
}

bool IsDeviation(Value value, const Norm& norm) {
  const Value source = SkipViews(value);
  if (!norm.mean) return source == SkipViews(norm.data);
  const Node difference = source.producer();
  return IsPlain(difference, kSub) && difference.input(0) == norm.data &&
         difference.input(1) == norm.mean;
}

Dims RowsOf(const Norm& norm) {
  Dims rows = norm.shape;
  for (const int64_t axis : norm.axes) rows[axis] = 1;
  return rows;
}

std::optional<double> NormalizedLimit(const Node& node) {
  if (IsOverItsLargest(node)) return 1;
  if (const std::optional<double> limit = LimitOverScaledRoot(node)) return limit;
  for (const int slot : {1, 0}) {
    if (node.code() != kMul && (node.code() != kDiv || slot == 0)) break;
    const Value factor = node.input(slot);
    const Value d = node.input(1 - slot);
    const std::optional<Norm> norm = ReadNorm(SkipViews(factor).producer());
    if (norm && norm->regular && !norm->subtracts_squares &&
        norm->inverse == (node.code() == kMul) && norm->epsilon > 0 && d.is_static() &&
        d.shape() == norm->shape && WithRank(factor.shape(), d.rank()) == RowsOf(*norm) &&
        IsDeviation(d, *norm)) {
      return LargestQuotient(*norm);
    }
  }
  return std::nullopt;
}

}  // namespace litefit::analysis
