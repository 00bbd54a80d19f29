// Ops that a GPU runtime lacks, written with ops that it has. Each function is its own formula.

#include <cmath>
#include <utility>

#include "core/analysis/range.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

// The CPU kernel never divides by a smaller norm.
constexpr double kSmallestNorm = 1e-6;
// Half of what fp16 holds.
constexpr double kLargestSum = 32768;
// Its exponential is far below the rounding of a sum that is at least 1.
constexpr double kVanishingLogit = -80;

absl::Status NeedsFloats(const Node& node) {
  return node.input(0).type() == Type::kF32 ? absl::OkStatus() : Decline("its data is not float32");
}

Value OverLastAxis(Builder& b, OpCode reduction, Value x) {
  return b.Reduce(reduction, x, {x.rank() - 1});
}

// Both give the first of equal elements. Dequantising keeps the order, and negating an integer
// might not.
Candidate ArgMin(const Node& node, Builder& b, const Request& /*request*/) {
  Value x = node.input(0);
  const Quantization* quantization = IsFloat(x.type()) ? nullptr : x.tensor().quantization.get();
  if (quantization != nullptr && !quantization->per_tensor())
    return Decline("it has several scales");
  if (quantization != nullptr) x = b.EmitAs({.type = Type::kF32}, kDequantize, {x});
  if (x.type() != Type::kF32) return Decline("its data is not float32");
  // With a zero point, DEQUANTIZE rounds by an element's place, and so parts equal values.
  const bool uneven = quantization != nullptr && quantization->zero_points.front() != 0;
  const Value negated =
      uneven ? b.Emit(kRound, {b.Emit(x * (-1 / quantization->scales[0]))}) : b.Emit(-x);
  return b.EmitAs(node.output().tensor(), kArgMax, {negated, node.input(1)}, node.attributes());
}

Candidate Relu0To1(const Node& node, Builder& b, const Request& /*request*/) {
  const Tensor& result = node.output().tensor();
  const auto scaled = IsFloat(result.type) ? nullptr : result.quantization;
  if (scaled && (!scaled->per_tensor() || scaled->zero_points.size() != 1)) {
    return Decline("it has several scales");
  }
  const double stored_one =
      scaled ? std::round(1 / scaled->scales[0]) + static_cast<double>(scaled->zero_points[0]) : 1;
  Tensor one = MakeNumbers(result.type, {}, {stored_one});
  one.quantization = scaled;
  return b.Emit(kMinimum, {b.EmitAs(result, kRelu, {node.input(0)}), b.Constant(std::move(one))});
}

// The power of two by which terms of at most 1 must be scaled for their sum over the last axis to
// fit.
double SumScale(Value x, const Request& request) {
  const auto terms = static_cast<double>(x.sizes().back());
  return request.settings.fp16
             ? std::exp2(-std::max(std::ceil(std::log2(terms / kLargestSum)), 0.0))
             : 1;
}

// In fp16 the squares overflow from 256 and vanish below 2e-4, so each row is first divided by its
// largest magnitude. Its norm is then at least 1, unless that magnitude was itself too small to
// use.
Candidate L2Normalization(const Node& node, Builder& b, const Request& request) {
  RETURN_IF_ERROR(NeedsFloats(node));
  Value x = node.input(0);
  double smallest_norm = kSmallestNorm;
  if (request.settings.fp16) {
    const double scale = SumScale(x, request);
    const Value largest = OverLastAxis(b, kReduceMax, b.Emit(Abs(x)));
    x = b.Emit(x / Max(largest, kSmallestNormalHalf));
    if (scale < 1) x = b.Emit(x * scale);
    smallest_norm *= scale / kSmallestNormalHalf;
  }
  const Value norm = b.Emit(Sqrt(OverLastAxis(b, kSum, b.Emit(x * x))));
  return b.Emit(x / Max(norm, smallest_norm));
}

// LOG(SOFTMAX(x)) would be shorter, but gives -inf for unlikely classes.
Candidate LogSoftmax(const Node& node, Builder& b, const Request& request) {
  RETURN_IF_ERROR(NeedsFloats(node));
  const Value x = node.input(0);
  Value shifted = b.Emit(x - OverLastAxis(b, kReduceMax, x));
  if (const double scale = SumScale(x, request); scale < 1) {
    shifted = b.Emit(shifted + std::log(scale));
  }
  return b.Emit(shifted - Log(OverLastAxis(b, kSum, b.Emit(Exp(shifted)))));
}

// The CPU subtracts the largest logit before it multiplies, so a large beta overflows nothing
// there.
Candidate ScaledSoftmax(const Node& node, Builder& b, const Request& request) {
  RETURN_IF_ERROR(NeedsFloats(node));
  const double beta = node.option(opt::kBeta);
  if (beta == 1) return Decline("beta is 1 already");
  if (beta < 0) return Decline("beta is negative");
  Value x = node.input(0);
  if (beta > 1 && request.settings.fp16) {
    x = b.Emit(Max(x - OverLastAxis(b, kReduceMax, x), kVanishingLogit / beta));
  }
  return b.Emit(kSoftmax, {b.Emit(x * beta)}, {opt::kBeta(1.0)});
}

// As a balanced tree, which no GPU kernel fuses into one long chain.
Value SumAll(Builder& b, absl::Span<const Value> terms) {
  if (terms.size() == 1) return terms.front();
  const Value first_half = SumAll(b, terms.first(terms.size() / 2));
  return b.Emit(first_half + SumAll(b, terms.subspan(terms.size() / 2)));
}

Candidate AddN(const Node& node, Builder& b, const Request& /*request*/) {
  return SumAll(b, node.inputs());
}

}  // namespace

extern const Rewrite kArgMinAsArgMax = {{"arg-min-as-arg-max", "Writes ARG_MIN(x) as ARG_MAX(-x)."},
                                        AnyOf<kArgMin>,
                                        ArgMin,
                                        Repairs<rules::kUnsupportedOp>(IsGeneral)};

extern const Rewrite kClampAsMinimum = {
    {"clamp-as-minimum", "Writes RELU_0_TO_1(x) as MINIMUM(RELU(x), 1)."},
    AnyOf<kRelu0To1>,
    Relu0To1,
    Repairs<rules::kUnsupportedOp>(IsGeneral)};

extern const Rewrite kExpandL2Normalization = {
    {"expand-l2-normalization", "Divides by the root of the sum of squares.", Fidelity::kRounding},
    AnyOf<kL2Normalization>,
    L2Normalization,
    Repairs<rules::kUnsupportedOp>(IsGeneral)};

extern const Rewrite kExpandLogSoftmax = {
    {"expand-log-softmax", "Subtracts the logarithm of the sum of exponentials.",
     Fidelity::kRounding},
    AnyOf<kLogSoftmax>,
    LogSoftmax,
    Repairs<rules::kUnsupportedOp>(IsGeneral)};

extern const Rewrite kScaleBeforeSoftmax = {
    {"scale-before-softmax", "Multiplies by beta before SOFTMAX.", Fidelity::kRounding},
    AnyOf<kSoftmax>,
    ScaledSoftmax,
    Repairs<rules::kOpOption>(IsGeneral)};

extern const Rewrite kExpandAddN = {
    {"expand-add-n", "Writes ADD_N as a tree of ADDs.", Fidelity::kRounding},
    AnyOf<kAddN>,
    AddN,
    Repairs<rules::kOperandShape>(AnyRule)};

}  // namespace litefit::rewrites
