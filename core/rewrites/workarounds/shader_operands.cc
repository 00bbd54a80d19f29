// Operands that OpenGL's shaders do not take as they are. Each function is its own formula.

#include <algorithm>
#include <cmath>

#include "core/analysis/range.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

constexpr size_t kPartsAtOnce = 12;
// Within these, a number and its reciprocal are both normal in fp16.
constexpr double kMostOctaves = 14;
constexpr int kHighestPower = 64;

Candidate JoinInGroups(const Node& node, Builder& b, const Request& /*request*/) {
  const Values parts = node.inputs();
  const auto scales_alike = [&](Value part) { return SameQuantization(part, node.output()); };
  if (parts.size() <= kPartsAtOnce || !std::ranges::all_of(parts, scales_alike))
    return Decline("it has few parts, or rescales them");
  return b.Rebuild(node, b.Grouped(parts, static_cast<int>(node.option(opt::kAxis)), kPartsAtOnce));
}

//   CONCATENATION(a[R,A], b[R,B])  =>  CONCATENATION(a[1,R,A,1], b[1,R,B,1])
Candidate JoinAsPixels(const Node& node, Builder& b, const Request& /*request*/) {
  const Value whole = node.output();
  if (!whole.is_static() || whole.element_count() == 0 ||
      ops::ReadPartsAxis(node) != whole.rank() - 1)
    return Decline("it does not join channels of a fixed number");
  Values parts = node.inputs();
  for (Value& part : parts)
    part = b.Reshape(part, {1, whole.element_count() / whole.dim(-1), part.dim(-1), 1});
  return b.Reshape(b.Rebuild(node, parts, node.attributes().With(opt::kAxis(2))), whole.shape());
}

//   CONCATENATION(c, x)  =>  ADD(PAD(x), PAD(c))
Candidate JoinByAdding(const Node& node, Builder& b, const Request& /*request*/) {
  const Value whole = node.output();
  const std::optional<int> axis = ops::ReadPartsAxis(node);
  if (!axis || whole.type() != Type::kF32 || !whole.is_static() || ir::IsWide(node.op()) ||
      node.has_activation())
    return Decline("it is no plain join of floats");
  Value sums[2];
  int64_t before = 0;
  for (const Value part : node.inputs()) {
    Value& sum = sums[StoredConstant(part) ? 1 : 0];
    const Value spread =
        b.PadAxis(part, *axis, before, whole.dim(*axis) - before - part.dim(*axis));
    sum = sum ? b.Emit(sum + spread) : spread;
    before += part.dim(*axis);
  }
  if (!sums[0] || !sums[1]) return Decline("it does not join constants with computed parts");
  return b.Emit(sums[0] + sums[1]);
}

//   PADV2(x, v)  =>  ADD(PAD(x), PADV2(zeros, v))
Candidate PadByAdding(const Node& node, Builder& b, const Request& /*request*/) {
  const Value x = node.input(0);
  if (x.type() != Type::kF32 || !x.is_static() || !node.input(2).is_constant())
    return Decline("it does not pad floats with a constant");
  const Value zeros = b.BroadcastTo(b.Scalar(Type::kF32, 0), x.shape());
  return b.Emit(kAdd, {b.Emit(kPad, {x, node.input(1)}),
                       b.Rebuild(node, {zeros, node.input(1), node.input(2)})});
}

// Only ADD and MUL take a constant that varies over the pixels.
Candidate AddNegated(const Node& node, Builder& b, const Request& /*request*/) {
  if (node.output().type() != Type::kF32 ||
      !(StoredConstant(node.input(0)) || StoredConstant(node.input(1))))
    return Decline("it has no float constant");
  const Value negated = b.Emit(-node.input(1));
  if (node.code() == kSquaredDifference) return b.Emit(Square(node.input(0) + negated));
  return b.Emit(kAdd, {node.input(0), negated}, {opt::kActivation(node.activation())});
}

//   DIV(c, x)  =>  DIV(TANH(x) * 0 + c, x)
Candidate FirstByAdding(const Node& node, Builder& b, const Request& /*request*/) {
  const Value x = node.input(1);
  if (x.type() != Type::kF32 || !StoredConstant(node.input(0)) || StoredConstant(x))
    return Decline("its first operand is no float constant");
  return b.Rebuild(node, {b.Emit(Tanh(x) * 0.0 + node.input(0)), x});
}

Candidate TimesReciprocal(const Node& node, Builder& b, const Request& /*request*/) {
  const Value divisor = node.input(1);
  const std::optional<Interval> range = analysis::RealInterval(StoredConstant(divisor).tensor());
  const auto is_moderate = [](double end) {
    return std::abs(std::log2(std::abs(end))) < kMostOctaves;
  };
  if (divisor.type() != Type::kF32 || !range || range->Has(0) || !is_moderate(range->least) ||
      !is_moderate(range->most))
    return Decline("it does not divide by floats of a moderate size");
  return b.Emit(kMul, {node.input(0), b.Emit(1 / divisor)}, {opt::kActivation(node.activation())});
}

Candidate PowerAsProduct(const Node& node, Builder& b, const Request& /*request*/) {
  const Value x = node.input(0);
  const double exponent = analysis::UniformValue(node.input(1)).value_or(0);
  if (x.type() != Type::kF32 || x.shape() != node.output().shape() || exponent == 0 ||
      exponent != std::round(exponent) || std::abs(exponent) > kHighestPower)
    return Decline("its exponent is no small whole number");
  Value product;
  Value square = x;
  for (auto left = static_cast<int>(std::abs(exponent)); left > 0; left /= 2) {
    if (left % 2 == 1) product = product ? b.Emit(product * square) : square;
    square = b.Emit(Square(square));
  }
  return exponent > 0 ? product : b.Emit(1 / product);
}

// A row goes into a buffer. It has at least two channels, or it is a scalar again.
Candidate ScalarAsRow(const Node& node, Builder& b, const Request& /*request*/) {
  const Value result = node.output();
  Values inputs = node.inputs();
  const int slot = inputs[0].is_constant() ? 0 : 1;
  if (result.type() != Type::kF32 || !result.is_static() || result.rank() == 0 ||
      !inputs[slot].is_constant() || inputs[slot].element_count() != 1)
    return Decline("it has no float scalar");
  Dims wide = result.shape();
  wide.back() = std::max<int64_t>(wide.back(), 2);
  inputs[slot] = b.BroadcastTo(b.Reshape(inputs[slot], {1}), {wide.back()});
  inputs[1 - slot] = b.BroadcastTo(inputs[1 - slot], wide);
  return b.SliceAxis(b.Rebuild(node, inputs), result.rank() - 1, 0, result.dim(-1));
}

constexpr Label kByAdding = {"constant-by-adding",
                             "Brings a constant in with ADD, which alone takes it.",
                             Fidelity::kRounding};

}  // namespace

extern const Rewrite kJoinInGroups = {
    {"join-in-groups", "Concatenates many tensors a few at a time."},
    AnyOf<kConcatenation>,
    JoinInGroups,
    Repairs<rules::kTooManyBuffers>()};

extern const Rewrite kJoinAsPixels = {
    {"join-as-pixels", "Concatenates very many channels as columns."},
    AnyOf<kConcatenation>,
    JoinAsPixels,
    Repairs<rules::kShaderTooLong>()};

extern const Rewrite kJoinByAdding = {kByAdding, AnyOf<kConcatenation>, JoinByAdding,
                                      Repairs<rules::kNoShader>()};

extern const Rewrite kPadByAdding = {kByAdding, AnyOf<kPadv2>, PadByAdding,
                                     Repairs<rules::kPadValueIgnored>()};

extern const Rewrite kAddNegated = {kByAdding, AnyOf<kSub, kSquaredDifference>, AddNegated,
                                    Repairs<rules::kShaderBroadcast, rules::kConstantFirst>()};

extern const Rewrite kFirstByAdding = {kByAdding, AnyOf<kDiv, kPow>, FirstByAdding,
                                       Repairs<rules::kConstantFirst>()};

extern const Rewrite kTimesReciprocal = {
    {"times-reciprocal", "Divides by a constant with MUL, which takes more shapes.",
     Fidelity::kRounding},
    AnyOf<kDiv>,
    TimesReciprocal,
    Repairs<rules::kShaderBroadcast>()};
extern const Rewrite kPowerAsProduct = {
    {"power-as-product", "Writes a whole power as a product.", Fidelity::kRounding},
    AnyOf<kPow>,
    PowerAsProduct,
    Repairs<rules::kNegativeBase>()};

extern const Rewrite kScalarAsRow = {
    {"scalar-as-row", "Repeats a scalar for each channel, so that it keeps its value."},
    ops::IsBinaryElementwise,
    ScalarAsRow,
    Repairs<rules::kScalarInfinite, rules::kScalarRounded>()};

}  // namespace litefit::rewrites
