// Ops that a GPU runtime lacks, written with ops that it has. Each function is its own formula.

#include <cmath>
#include <utility>

#include "core/base/status.h"
#include "core/ir/constant.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

using enum OpCode;

// The CPU kernel never divides by a smaller norm.
constexpr double kSmallestNorm = 1e-6;

absl::Status NeedsFloats(const Node& node) {
  return node.input(0).type() == Type::kF32 ? absl::OkStatus() : Decline("its data is not float32");
}

Value OverLastAxis(Builder& b, OpCode reduction, Value x) {
  return b.Reduce(reduction, x, {x.rank() - 1}, /*keep_dims=*/true);
}

// Both give the first of equal elements. Dequantising keeps the order, and negating an integer
// might not.
Candidate ArgMin(const Node& node, Builder& b, const Request& /*request*/) {
  Value x = node.input(0);
  if (x.is_quantized() && !IsFloat(x.type())) x = b.EmitAs({.type = Type::kF32}, kDequantize, {x});
  if (x.type() != Type::kF32) return Decline("its data is not float32");
  return b.EmitAs(node.output().tensor(), kArgMax, {b.Emit(kNeg, {x}), node.input(1)},
                  node.attributes());
}

Candidate Relu0To1(const Node& node, Builder& b, const Request& /*request*/) {
  const ir::Tensor& result = node.output().tensor();
  const auto scaled = IsFloat(result.type) ? nullptr : result.quantization;
  if (scaled && (!scaled->per_tensor() || scaled->zero_points.size() != 1)) {
    return Decline("it has several scales");
  }
  const double stored_one =
      scaled ? std::round(1 / scaled->scales[0]) + static_cast<double>(scaled->zero_points[0]) : 1;
  ir::Tensor one = MakeNumbers(result.type, {}, {stored_one});
  one.quantization = scaled;
  return b.Emit(kMinimum, {b.EmitAs(result, kRelu, {node.input(0)}), b.Constant(std::move(one))});
}

Candidate L2Normalization(const Node& node, Builder& b, const Request& /*request*/) {
  RETURN_IF_ERROR(NeedsFloats(node));
  const Value x = node.input(0);
  const Value norm = b.Emit(kSqrt, {OverLastAxis(b, kSum, b.Emit(kMul, {x, x}))});
  return b.Emit(kDiv, {x, b.Emit(kMaximum, {norm, b.Scalar(Type::kF32, kSmallestNorm)})});
}

// LOG(SOFTMAX(x)) would be shorter, but gives -inf for unlikely classes.
Candidate LogSoftmax(const Node& node, Builder& b, const Request& /*request*/) {
  RETURN_IF_ERROR(NeedsFloats(node));
  const Value x = node.input(0);
  const Value shifted = b.Emit(kSub, {x, OverLastAxis(b, kReduceMax, x)});
  return b.Emit(kSub, {shifted, b.Emit(kLog, {OverLastAxis(b, kSum, b.Emit(kExp, {shifted}))})});
}

Candidate ScaledSoftmax(const Node& node, Builder& b, const Request& /*request*/) {
  RETURN_IF_ERROR(NeedsFloats(node));
  const double beta = node.attributes().Float("beta");
  if (beta == 1) return Decline("beta is 1 already");
  const Value scaled = b.Emit(kMul, {node.input(0), b.Scalar(Type::kF32, beta)});
  return b.Emit(kSoftmax, {scaled}, {{"beta", 1.0}});
}

// As a balanced tree, which no GPU kernel fuses into one long chain.
Value SumAll(Builder& b, absl::Span<const Value> terms) {
  if (terms.size() == 1) return terms.front();
  const Value first_half = SumAll(b, terms.first(terms.size() / 2));
  return b.Emit(kAdd, {first_half, SumAll(b, terms.subspan(terms.size() / 2))});
}

Candidate AddN(const Node& node, Builder& b, const Request& /*request*/) {
  return SumAll(b, node.inputs());
}

}  // namespace

extern const Rewrite kLowerArgMin = {
    {"arg-min-as-arg-max", "Writes ARG_MIN(x) as ARG_MAX(-x)."}, AnyOf<kArgMin>, ArgMin};

extern const Rewrite kLowerRelu0To1 = {
    {"clamp-as-minimum", "Writes RELU_0_TO_1(x) as MINIMUM(RELU(x), 1)."},
    AnyOf<kRelu0To1>,
    Relu0To1};

extern const Rewrite kLowerL2Normalization = {
    {"expand-l2-normalization", "Divides by the root of the sum of squares.", Fidelity::kRounding},
    AnyOf<kL2Normalization>,
    L2Normalization};

extern const Rewrite kLowerLogSoftmax = {
    {"expand-log-softmax", "Subtracts the logarithm of the sum of exponentials.",
     Fidelity::kRounding},
    AnyOf<kLogSoftmax>,
    LogSoftmax};

extern const Rewrite kLowerScaledSoftmax = {
    {"scale-before-softmax", "Multiplies by beta before SOFTMAX.", Fidelity::kRounding},
    AnyOf<kSoftmax>,
    ScaledSoftmax};

extern const Rewrite kLowerAddN = {
    {"expand-add-n", "Writes ADD_N as a tree of ADDs.", Fidelity::kRounding}, AnyOf<kAddN>, AddN};

}  // namespace litefit::rewrites
