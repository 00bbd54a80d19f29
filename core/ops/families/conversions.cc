// Ops that give each element another type or another form of storage.

#include <algorithm>

#include "core/ops/family.h"

namespace litefit::ops {
namespace {

Outputs ConvertedShape(const Inputs& in) { return One(in.OutputType(in.type(0)), in.shape(0)); }

Outputs DequantizeShape(const Inputs& in) { return One(Type::kF32, in.shape(0)); }

Outputs PartOfComplexShape(const Inputs& in) {
  return One(in.type(0) == Type::kComplex128 ? Type::kF64 : Type::kF32, in.shape(0));
}

Outputs BucketizeShape(const Inputs& in) { return One(Type::kI32, in.shape(0)); }

Outputs BitcastShape(const Inputs& in) {
  const Type type = in.OutputType(in.type(0));
  const int from = ByteWidth(in.type(0));
  const int to = ByteWidth(type);
  if (from == 0 || to == 0) return in.Reject("the types have no size in bytes");
  Dims shape = in.shape(0);
  if (from > to) shape.push_back(from / to);
  if (from < to) {
    if (shape.empty() || !MayEqual(shape.back(), to / from)) {
      return in.Reject("the last axis of ", ToString(shape), " does not make one ", Name(type));
    }
    shape.pop_back();
  }
  return One(type, shape);
}

Version CastVersion(const Operands& op) { return DefOf(kCast).versions.For(op.out().type); }

Version QuantizeVersion(const Operands& op) {
  const Tensor& from = op.in(0);
  const Tensor& to = op.out();
  if (!IsNarrow(to) || !to.quantization || to.quantization->opaque) return std::nullopt;
  if (HasScalePerChannel(to)) return If(from.type == Type::kF32, 3);
  if (from.type == Type::kF32) return to.type == Type::kI16 ? 2 : 1;
  if (!HasOneScale(from)) return std::nullopt;
  if (to.type == Type::kI16) return If(from.type == Type::kI16, 2);
  return If(from.type != Type::kI16 || to.type == Type::kI8);
}

Version DequantizeVersion(const Operands& op) {
  const Tensor& from = op.in(0);
  if (from.type == Type::kF16) return 1;
  if (HasScalePerChannel(from)) return If(from.type != Type::kI16, 5);
  return If(HasOneScale(from));
}

Version FakeQuantVersion(const Operands& op) { return If(!op.option(opt::kNarrowRange)); }

Support DequantizeSupport(const Node& node) {
  const Tensor& stored = node.input(0).tensor();
  if (stored.type == Type::kF16) return Support::kExact;
  const Quantization* quantization = stored.quantization.get();
  if (quantization == nullptr || quantization->opaque ||
      quantization->zero_points.size() != quantization->scales.size()) {
    return Support::kNone;
  }
  const std::optional<int> axis = NormalAxis(quantization->axis, stored.rank());
  if (!quantization->per_tensor() &&
      (!axis || std::ssize(quantization->scales) != stored.stored_shape[*axis])) {
    return Support::kNone;
  }
  // Vector kernels scale the zero point apart from the value.
  const auto is_zero = [](int64_t zero_point) { return zero_point == 0; };
  return std::ranges::all_of(quantization->zero_points, is_zero) ? Support::kExact
                                                                 : Support::kRounding;
}

Reader DequantizeReader(const Node& node, int /*slot*/, const Sources& inputs) {
  const Value x = node.input(0);
  const Reader reals =
      IsUnscaled(x) ? BroadcastReader(inputs(x), {}, {}) : RealReader(x, inputs(x));
  return {[at = reals.at](int64_t index) {
            const Element value = at(index);
            return value ? Represent(Type::kF32, *value) : value;
          },
          MoreWork(reals.work, 1)};
}

Reader QuantizeReader(const Node& node, int /*slot*/, const Sources& inputs) {
  return MapReader(node, inputs, std::identity());
}

// clang-format off
constexpr OpDef kDefs[] = {
    {.code = kBitcast, .shape = BitcastShape},
    {.code = kBucketize, .shape = BucketizeShape},
    {.code = kCast, .family = Family::kUnary, .shape = ConvertedShape,
     .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .boolean = 1, .u8 = 1, .i8 = 3, .i16 = 1, .f16 = 5},
     .version_by_operands = CastVersion, .formula = [](Numbers x) { return x[0]; },
     .range = [](const OperandRanges& x) { return x.a; }},
    {.code = kComplexAbs, .family = Family::kUnary, .shape = PartOfComplexShape},
    {.code = kDensify, .shape = LikeFirstInput, .versions = {.f32 = 1, .i8 = 1, .f16 = 1}},
    {.code = kDequantize, .family = Family::kUnary, .shape = DequantizeShape,
     .versions = {.u8 = 1, .i8 = 2, .i16 = 3, .f16 = 3}, .version_by_operands = DequantizeVersion,
     .evaluator = {DequantizeSupport, DequantizeReader},
     .range = [](const OperandRanges& x) { return x.a; }},
    {.code = kFakeQuant, .family = Family::kUnary, .shape = LikeFirstInput, .versions = {.f32 = 1},
     .version_by_operands = FakeQuantVersion},
    {.code = kImag, .family = Family::kUnary, .shape = PartOfComplexShape},
    {.code = kQuantize, .family = Family::kUnary, .shape = ConvertedShape,
     .versions = {.f32 = 1, .u8 = 1, .i8 = 1, .i16 = 1}, .version_by_operands = QuantizeVersion,
     .evaluator = {ModelSupport, QuantizeReader},
     .range = [](const OperandRanges& x) { return x.a; }},
    {.code = kReal, .family = Family::kUnary, .shape = PartOfComplexShape},
};
// clang-format on

}  // namespace

absl::Span<const OpDef> ConversionsOps() { return kDefs; }

}  // namespace litefit::ops
