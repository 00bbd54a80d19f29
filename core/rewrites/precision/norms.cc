// Squares overflow fp16 from 256 and vanish below 2e-4. The runtimes compute one spelling of a
// layer norm in float32, so that one costs nothing:
//
//   d = x - MEAN(x),  d * RSQRT(MEAN(d * d) + epsilon)
//
// Any other norm first divides each row by m, its largest magnitude:
//
//   d * RSQRT(SUM(d * d) + epsilon)  =>  u * RSQRT(SUM(u * u) + epsilon / m^2), with u = d / m

#include "core/analysis/norms.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/range.h"
#include "core/rewrites/precision/formula.h"
#include "core/rewrites/precision/normalized.h"

namespace litefit::rewrites {
namespace {

using analysis::Norm;

// A sum of no more squares of at most 1 fits.
constexpr double kMaxSummedTerms = 32768;
constexpr double kMaxScaleExponent = 28;
// Its square is a float32.
constexpr double kSmallestFloor = 1e-18;
// Times this, a root whose inverse would overflow becomes 0.
constexpr double kFlushesTinyRoots = 0x1p-10;

absl::StatusOr<Norm> ReadRegularNorm(const Node& root) {
  const std::optional<Norm> norm = analysis::ReadNorm(root);
  if (!norm || norm->data.type() != Type::kF32 || analysis::IsGuarded(*norm))
    return Decline("it is no root of plain squares");
  if (!norm->regular) return Decline("its squares are combined in an unknown way");
  if (std::abs(std::log2(norm->scale)) > kMaxScaleExponent) return Decline("its factor is extreme");
  return *norm;
}

bool HasFixedTerms(const Norm& norm) {
  return std::ranges::all_of(norm.axes, [&](int64_t axis) { return norm.shape[axis] > 0; });
}

Candidate FuseLayerNorm(const Node& root, Builder& b, const Request& /*request*/) {
  ASSIGN_OR_RETURN(const Norm norm, ReadRegularNorm(root));
  const int last = ir::Rank(norm.shape) - 1;
  if (norm.axes != Dims{last} || !analysis::IsCentred(norm) || norm.clamps || !HasFixedTerms(norm))
    return Decline("it is no layer norm over the last axis");
  std::optional<Normalized> found = FindNormalized(norm);
  if (!found) return Decline("its root has other uses");
  const double scale = norm.scale * (norm.averages ? 1 : norm.terms);
  const auto mean = [&](Value x) { return b.Reduce(kMean, x, {x.rank() - 1}); };
  const Value x = b.Reshape(norm.data, WithRank(norm.shape, 2));
  const Value d = b.Emit(x - mean(x));
  const Value variance = b.Emit(mean(b.Emit(d * d)) + (norm.epsilon / scale));
  found->factor /= std::sqrt(scale);
  ReplaceNormalized(*found, b.Reshape(b.Emit(d * Rsqrt(variance)), norm.shape), b);
  return NewOutputs();
}

Value Deviation(const Norm& norm, Builder& b) {
  if (norm.subtracts_squares) {
    const Value x = b.Reshape(norm.data, norm.shape);
    return b.Emit(x - b.Reduce(kMean, x, norm.axes));
  }
  return b.Reshape(norm.mean ? b.Emit(norm.data - norm.mean) : norm.data, norm.shape);
}

// The norm's root is m * sqrt(scale * total).
struct ScaledRows {
  Value m;
  Value u;
  Value total;
  double scale = 1;
};

ScaledRows ScaleRows(const Norm& norm, const Request& request, Builder& b) {
  const bool averages = HasFixedTerms(norm) ? norm.terms > kMaxSummedTerms : norm.averages;
  ScaledRows rows{.scale =
                      norm.scale * (norm.averages ? 1 : norm.terms) / (averages ? 1 : norm.terms)};
  // An element of this size counts as much as the epsilon.
  const double equal = std::sqrt(norm.epsilon / rows.scale);
  const double floor = std::max(equal, kSmallestNormalHalf);
  const Value d = Deviation(norm, b);
  rows.m = b.Emit(Max(b.Reduce(kReduceMax, b.Emit(Abs(d)), norm.axes), floor));
  rows.u = b.Emit(d / rows.m);
  rows.total = b.Reduce(averages ? kMean : kSum, b.Emit(rows.u * rows.u), norm.axes);
  if (norm.epsilon == 0) return rows;

  const double weight = std::pow(equal / floor, 2);
  Value epsilon = b.Emit(Square(floor / rows.m));
  const int exponent = weight < kSmallestNormalHalf ? std::ilogb(weight) : 0;
  epsilon = TimesPowerOfTwo(b, Times(b, epsilon, std::ldexp(weight, -exponent)), exponent);
  rows.total = b.Emit(norm.clamps ? kMaximum : kAdd, {rows.total, epsilon});
  if (exponent != 0) {
    rows.total =
        b.Emit(rows.total + IsZero(b, rows.total, /*may_be_negative=*/false, /*stored=*/true));
  } else if (request.settings.has_ranges && HasFixedTerms(norm)) {
    // It changes nothing, and shows the analysis of ranges that the total is not 0.
    rows.total = b.Emit(Max(rows.total, std::min(weight, averages ? 1 / norm.terms : 1) / 2));
  }
  return rows;
}

// MAXIMUM(SQRT(s), c) is SQRT(MAXIMUM(s, c * c)).
void TakeInFloor(Norm& norm) {
  const Node next = analysis::SoleReader(norm.root.output());
  const std::optional<analysis::WithNumber> floor =
      next.code() == kMaximum ? analysis::ReadWithNumber(next) : std::nullopt;
  if (!floor || floor->number < kSmallestFloor || norm.inverse || norm.epsilon > 0 ||
      floor->x.shape() != next.output().shape())
    return;
  norm.root = next;
  norm.epsilon = floor->number * floor->number;
  norm.clamps = true;
}

Candidate ScaleNorm(const Node& root, Builder& b, const Request& request) {
  ASSIGN_OR_RETURN(Norm norm, ReadRegularNorm(root));
  TakeInFloor(norm);
  const ScaledRows rows = ScaleRows(norm, request, b);
  if (std::optional<Normalized> found = FindNormalized(norm)) {
    const Value inverse = Times(b, b.Emit(Rsqrt(rows.total)),
                                std::exchange(found->factor, 1) / std::sqrt(rows.scale));
    ReplaceNormalized(*found, b.Emit(rows.u * inverse), b);
    return NewOutputs();
  }
  Value result = b.Emit(Times(b, b.Emit(Sqrt(rows.total)), std::sqrt(rows.scale)) * rows.m);
  if (norm.epsilon > 0 && 1 / std::sqrt(norm.epsilon) > kLargestHalf / 2) {
    // Only on the GPU, and only where the inverse would overflow: see lift_zero.cc.
    const Value tiny =
        IsZero(b, Times(b, result, kFlushesTinyRoots), /*may_be_negative=*/false, /*stored=*/true);
    if (norm.inverse || analysis::SoleReader(norm.root.output()).code() == kDiv)
      result = b.Emit(result + tiny);
  }
  if (norm.inverse) result = b.Emit(1 / result);
  b.Replace(norm.root.output(), b.Reshape(result, norm.root.output().shape()));
  return NewOutputs();
}

constexpr auto kIsRoot = AnyOf<kPow, kRsqrt, kSqrt>;
constexpr Purpose kPurpose = Guards<rules::kSquaresUnguarded, rules::kEpsilonVanishes>();

}  // namespace

extern const Rewrite kFuseLayerNorm = {
    {"fuse-layer-norm", "Writes a layer norm in the form that the runtimes compute in float32.",
     Fidelity::kRounding},
    kIsRoot,
    FuseLayerNorm,
    kPurpose};

extern const Rewrite kScaleNorm = {
    {"scale-norm",
     "Divides each row of a norm by its largest magnitude, so that its squares fit fp16.",
     Fidelity::kRounding},
    kIsRoot,
    ScaleNorm,
    kPurpose};

}  // namespace litefit::rewrites
