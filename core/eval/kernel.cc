#include "core/eval/kernel.h"

#include <algorithm>
#include <cmath>

#include "core/eval/families.h"
#include "core/ir/constant.h"
#include "core/ir/infer.h"
#include "core/ir/op_traits.h"

namespace litefit::eval {
namespace {

using ir::Node;
using ir::Type;
using ir::Value;

// Up to here a double holds every integer.
constexpr double kLargestExactInteger = 9007199254740991.0;

struct Family {
  Support (*support)(const Node&);
  Reader (*compile)(const Node&, int, const Inputs&);
};

constexpr Family kFamilies[] = {
    {MovementSupport, CompileMovement},       {GatherSupport, CompileGather},
    {ElementwiseSupport, CompileElementwise}, {ReductionSupport, CompileReduction},
    {GeneratorSupport, CompileGenerator},
};

// Kernels index by the stored shapes, so those must be the true ones.
bool HasTrueSizes(const Node& node) {
  if (IsReshape(node.code()))
    return ir::ElementCount(SizesOf(node.input(0))) == ir::ElementCount(SizesOf(node.output()));
  const absl::StatusOr<ir::InferredOutputs> sizes =
      Infer(node.graph(), node.op(), ir::Sizes::kStored);
  const auto agrees = [](const ir::Inferred& inferred, Value output) {
    return inferred.shape == SizesOf(output);
  };
  return sizes.ok() && std::ranges::equal(*sizes, node.outputs(), agrees);
}

bool IsReadable(Value value) {
  return !value || (IsNumeric(value.type()) && ir::ElementCount(SizesOf(value)) < ir::kHuge);
}

}  // namespace

Support SupportFor(const Node& node) {
  if (!node.IsUnderstood() || !std::ranges::all_of(node.inputs(), IsReadable) ||
      !std::ranges::all_of(node.outputs(), IsReadable) || !HasTrueSizes(node)) {
    return Support::kNone;
  }
  for (const Family& family : kFamilies) {
    if (const Support support = family.support(node); support != Support::kNone) return support;
  }
  return Support::kNone;
}

Reader Compile(const Node& node, int slot, const Inputs& inputs) {
  for (const Family& family : kFamilies) {
    if (family.support(node) != Support::kNone) return family.compile(node, slot, inputs);
  }
  return {[](int64_t /*index*/) { return Element(); }};
}

std::optional<Reader> ReadConstant(const ir::Tensor& tensor) {
  if (!HasPlainData(tensor) || !IsNumeric(tensor.type)) return std::nullopt;
  return Reader{[type = tensor.type, data = tensor.data.data(),
                 count = ir::ElementCount(tensor.shape)](int64_t index) -> Element {
    if (index < 0 || index >= count) return std::nullopt;
    const double value = LoadNumber(type, data, index);
    if (IsInteger(type) && std::abs(value) > kLargestExactInteger) return std::nullopt;
    return value;
  }};
}

Element Represent(Type type, double value) {
  if (type == Type::kF32) return static_cast<float>(value);
  char bytes[sizeof(double)] = {};
  StoreNumber(type, value, bytes, 0);
  const double stored = LoadNumber(type, bytes, 0);
  if (IsInteger(type) && (stored != std::trunc(value) || std::abs(value) > kLargestExactInteger)) {
    return std::nullopt;
  }
  return stored;
}

Reader Broadcast(const Reader& source, ir::DimSpan from, ir::DimSpan to) {
  if (ir::ElementCount(from) == ir::ElementCount(to)) {
    return {[&source](int64_t index) { return source.at(index); }, source.work};
  }
  const ir::Dims lifted = ir::WithRank(from, ir::Rank(to));
  ir::Dims strides = ir::Strides(lifted);
  for (int axis = 0; axis < ir::Rank(to); ++axis) {
    if (lifted[axis] == 1) strides[axis] = 0;
  }
  return {[&source, strides, shape = ir::Dims(to.begin(), to.end())](int64_t index) {
            return source.at(
                MapIndex(shape, index, [&](int axis, int64_t at) { return at * strides[axis]; }));
          },
          source.work};
}

Element Finish(const Node& node, double value) {
  const Type type = node.output().type();
  switch (FusedActivation(node.attributes())) {
    case ir::Activation::kNone:
      return Represent(type, value);
    case ir::Activation::kRelu:
      return Represent(type, std::max(value, 0.0));
    case ir::Activation::kReluN1To1:
      return Represent(type, std::clamp(value, -1.0, 1.0));
    case ir::Activation::kRelu6:
      return Represent(type, std::clamp(value, 0.0, 6.0));
    default:  // The kernels ignore the others.
      return Represent(type, value);
  }
}

bool KeepsScale(const Node& node) {
  for (const Value& output : node.outputs()) {
    if (IsFloat(output.type())) continue;
    if (output.is_quantized() && !output.tensor().quantization->per_tensor()) return false;
    for (const Value& input : node.inputs()) {
      const bool is_data = input && input.type() == output.type();
      if (is_data && !SameQuantization(input.tensor(), output.tensor())) return false;
    }
  }
  return true;
}

}  // namespace litefit::eval
