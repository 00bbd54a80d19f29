// Squares overflow fp16 from 256 and vanish below 2e-4. The runtimes compute one spelling of a
// layer norm in float32, so that one costs nothing:
//
//   d = x - MEAN(x),  d * RSQRT(MEAN(d * d) + epsilon)
//
// A row beside its own negative has a mean of 0, so that kernel also serves a norm with no mean:
//
//   x * RSQRT(MEAN(x * x) + epsilon)  =>  the first half of the layer norm of [x, -x]
//
// Any other norm first divides each row by m, its largest magnitude:
//
//   d * RSQRT(SUM(d * d) + epsilon)  =>  u * RSQRT(SUM(u * u) + epsilon / m^2), with u = d / m

#include "core/analysis/norms.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/analysis/flat_rows.h"
#include "core/analysis/range.h"
#include "core/rewrites/layout.h"
#include "core/rewrites/precision/formula.h"
#include "core/rewrites/precision/normalized.h"
#include "core/rewrites/taps.h"

namespace litefit::rewrites {
namespace {

using analysis::Norm;

// A sum of no more squares of at most 1 fits.
constexpr double kMaxSummedTerms = 32768;
constexpr double kMaxScaleExponent = 28;
constexpr double kFloatRounding = 0x1p-23;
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

bool IsFused(const Norm& norm) {
  const Node mean = norm.root.input(0).producer().input(0).producer();
  const Value d = analysis::SquaredOperand(mean.input(0).producer());
  return norm.root.Is(kRsqrt) && mean.Is(kMean) && d.producer().Is(kSub) &&
         d.producer().input(1).producer().Is(kMean) && mean.output().rank() == d.rank() &&
         norm.axes == Dims{d.rank() - 1} &&
         absl::c_linear_search(d.users(), norm.root.output().sole_user());
}

Value Centred(Value x, Builder& b) { return b.Emit(x - b.Reduce(kMean, x, {x.rank() - 1})); }

// The norm's data, with each row along the last axis.
Value AsRows(const Norm& norm, Builder& b) {
  if (norm.terms != norm.shape.back()) {
    const auto terms = static_cast<int64_t>(norm.terms);
    return b.Reshape(norm.data, {1, ElementCount(norm.shape) / terms, 1, terms});
  }
  // Converters flatten the rows for a norm, which its kernel does not need.
  const Value source = analysis::SkipViews(norm.data);
  const bool has_rows = source.is_static() && source.dim(-1) == norm.shape.back() &&
                        source.rank() >= std::max(ir::Rank(norm.shape), 2) &&
                        source.rank() <= kGpuRank;
  return has_rows ? source : b.Reshape(norm.data, WithRank(norm.shape, 2));
}

Value BesideItsNegative(Value x, Builder& b) {
  std::vector<double> signs(x.dim(-1), 1);
  signs.resize(2 * signs.size(), -1);
  Dims twice(x.rank(), 1);
  twice.back() = 2;
  return b.Emit(b.Tile(x, twice) * b.Floats({std::ssize(signs)}, signs));
}

template <bool kMirrors>
Candidate FuseNorm(const Node& root, Builder& b, const Request& /*request*/) {
  ASSIGN_OR_RETURN(const Norm norm, ReadRegularNorm(root));
  const int last = ir::Rank(norm.shape) - 1;
  const bool suits =
      kMirrors ? !norm.mean && norm.terms <= kMaxSummedTerms : analysis::IsCentred(norm);
  const bool is_by_rows =
      (absl::c_linear_search(norm.axes, last) && norm.terms == norm.shape.back()) ||
      (!kMirrors && norm.has_dense_rows() && norm.terms <= kMaxSummedTerms);
  if (!is_by_rows || !suits || norm.clamps || !HasFixedTerms(norm))
    return Decline("it is no layer norm or RMS norm over the last axes");
  if (IsFused(norm)) return Decline("it has this form already");
  std::optional<Normalized> found = FindNormalized(norm);
  if (!found) return Decline("its root has other uses");
  const double scale = norm.factor_of_mean();
  Value x = AsRows(norm, b);
  if (kMirrors) x = BesideItsNegative(x, b);
  // The kernel subtracts squares, so a flat row's variance could come out below 0.
  if (!kMirrors && analysis::MayBeFlat(norm.data, x.dim(-1))) x = Centred(x, b);
  const Value d = Centred(x, b);
  const Value variance =
      b.Emit(b.Reduce(kMean, b.Emit(d * d), {d.rank() - 1}) + (norm.epsilon / scale));
  found->factor /= std::sqrt(scale);
  Value unit = b.Emit(d * Rsqrt(variance));
  if (kMirrors) unit = b.SliceAxis(unit, -1, 0, norm.shape.back());
  ReplaceNormalized(*found, b.Reshape(unit, norm.shape), b);
  return NewOutputs();
}

Candidate CentreRows(const Node& mean, Builder& b, const Request& /*request*/) {
  const Node difference = mean.output().sole_user();
  if (!analysis::IsPlain(difference, kSub) ||
      difference.inputs() != Values{mean.input(0), mean.output()} ||
      mean.output().rank() != mean.input(0).rank())
    return Decline("it is not subtracted from its own operand");
  b.Replace(difference.output(), Centred(Centred(mean.input(0), b), b));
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
  ScaledRows rows{.scale = norm.factor_of_mean() / (averages ? 1 : norm.terms)};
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

// SQRT(s * s + f * f), as ops of s alone, which all join the kernel that makes s. From 4000 f on
// it is s, to float32's last digit. The runtimes merge the two branches only if each has an op.
Value Hypotenuse(Value s, double f, Builder& b) {
  constexpr double kUnits = 16;
  constexpr double kLargestRoot = 250;
  const Value small = Times(b, b.Emit(Min(s, kLargestRoot * kUnits * f)), 1 / (kUnits * f));
  const Value root = b.Emit(Sqrt(Square(small) + 1 / (kUnits * kUnits)));
  return b.Emit(kMaximum, {Times(b, root, kUnits * f), b.Emit(Abs(s))});
}

// The same guard in fewer kernels: no tensor of the data's size is read by two ops but |d|.
// OpenGL's shaders pool but do not reduce, and broadcast a factor rightly but not a divisor.
template <bool kForShaders>
Candidate ScaleNormOnce(const Node& root, Builder& b, const Request& request) {
  if (kForShaders && !request.LacksKernel(kReduceMax)) return Decline("the targets reduce");
  ASSIGN_OR_RETURN(const Norm norm, ReadRegularNorm(root));
  const double scale = norm.factor_of_mean();
  const double floor = std::sqrt(norm.epsilon);
  if (norm.clamps || !HasFixedTerms(norm) || floor < kSmallestNormalHalf || floor > 1 ||
      std::abs(scale - 1) > kFloatRounding)
    return Decline("it is no mean of squares with an epsilon whose root fp16 holds");
  const Value x = b.Reshape(norm.data, norm.shape);
  const Value mean = norm.subtracts_squares ? b.Reduce(kMean, x, norm.axes) : Value();
  const auto deviation = [&] {
    return mean ? b.Emit(x - mean) : (norm.mean ? Deviation(norm, b) : x);
  };
  const Value size = b.Emit(Abs(deviation()));
  const bool pools = kForShaders && size.rank() == kGpuRank && norm.axes == Dims{1, 2};
  const Value m = b.Emit(
      Max(pools ? Pool(kMaxPool2D, size, size.dim(1), b) : b.Reduce(kReduceMax, size, norm.axes),
          floor));
  const Value spread = b.Emit(Sqrt(b.Reduce(kMean, b.Emit(Square(size / m)), norm.axes)));
  const Value divisor = Hypotenuse(b.Emit(m * spread), floor, b);
  std::optional<Normalized> found = FindNormalized(norm);
  const auto inverse = [&] { return b.Emit(Square(Rsqrt(divisor))); };
  if (!found) return b.Reshape(norm.inverse ? inverse() : divisor, root.output().shape());
  ReplaceNormalized(
      *found, kForShaders ? b.Emit(kMul, {deviation(), inverse()}) : b.Emit(deviation() / divisor),
      b);
  return NewOutputs();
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
constexpr Label kScaleLabel = {
    "scale-norm",
    "Divides each row of a norm by its largest magnitude, so that its squares fit fp16.",
    Fidelity::kRounding};
constexpr Purpose kPurpose = Guards<rules::kSquaresUnguarded, rules::kEpsilonVanishes>();

}  // namespace

extern const Rewrite kFuseLayerNorm = {
    .label = {"fuse-layer-norm",
              "Writes a layer norm in the form that the runtimes compute in float32.",
              Fidelity::kRounding},
    .matches = kIsRoot,
    .apply = FuseNorm<false>,
    .purpose = kPurpose,
    .shortens = true};

extern const Rewrite kMirrorNorm = {
    {"mirror-norm",
     "Writes a norm with no mean as the layer norm of each row beside its negative, which the "
     "runtimes compute in float32.",
     Fidelity::kRounding},
    kIsRoot,
    FuseNorm<true>,
    kPurpose};

extern const Rewrite kCentreRows = {
    {"centre-rows", "Subtracts each row's mean once more, before a layer norm's fused kernel.",
     Fidelity::kRounding},
    AnyOf<kMean>,
    CentreRows,
    Guards<rules::kNormFlatRows>()};

extern const Rewrite kScaleNormOnce = {kScaleLabel, kIsRoot, ScaleNormOnce<false>, kPurpose};
extern const Rewrite kScaleNormForShaders = {kScaleLabel, kIsRoot, ScaleNormOnce<true>, kPurpose};
extern const Rewrite kScaleNorm = {kScaleLabel, kIsRoot, ScaleNorm, kPurpose};

}  // namespace litefit::rewrites
