// Ops whose every element follows from the elements of their inputs in the same place.

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "core/eval/families.h"

namespace litefit::eval {
namespace {

using enum ir::OpCode;
using ir::Node;
using ir::Value;

constexpr int kMaxOperands = 3;
using Operands = std::array<double, kMaxOperands>;

struct Formula {
  ir::OpCode code;
  double (*apply)(const Operands&);
  // Computing in double and rounding once gives what the float kernel gives.
  Support on_floats = Support::kExact;
};

double Truth(bool holds) { return holds ? 1 : 0; }

// Integer results are truncated by Represent, which also catches a division by zero.
// clang-format off
constexpr Formula kFormulas[] = {
    {kAbs, [](const Operands& x) { return std::abs(x[0]); }},
    {kAdd, [](const Operands& x) { return x[0] + x[1]; }},
    {kCast, [](const Operands& x) { return x[0]; }},
    {kCeil, [](const Operands& x) { return std::ceil(x[0]); }},
    {kCos, [](const Operands& x) { return std::cos(x[0]); }, Support::kRounding},
    {kDiv, [](const Operands& x) { return x[0] / x[1]; }},
    {kEqual, [](const Operands& x) { return Truth(x[0] == x[1]); }},
    {kExp, [](const Operands& x) { return std::exp(x[0]); }, Support::kRounding},
    {kFloor, [](const Operands& x) { return std::floor(x[0]); }},
    {kFloorDiv, [](const Operands& x) { return std::floor(x[0] / x[1]); }, Support::kRounding},
    {kFloorMod, [](const Operands& x) { return x[0] - x[1] * std::floor(x[0] / x[1]); }, Support::kRounding},
    {kGreater, [](const Operands& x) { return Truth(x[0] > x[1]); }},
    {kGreaterEqual, [](const Operands& x) { return Truth(x[0] >= x[1]); }},
    {kLess, [](const Operands& x) { return Truth(x[0] < x[1]); }},
    {kLessEqual, [](const Operands& x) { return Truth(x[0] <= x[1]); }},
    {kLog, [](const Operands& x) { return std::log(x[0]); }, Support::kRounding},
    {kLogicalAnd, [](const Operands& x) { return Truth(x[0] != 0 && x[1] != 0); }},
    {kLogicalNot, [](const Operands& x) { return Truth(x[0] == 0); }},
    {kLogicalOr, [](const Operands& x) { return Truth(x[0] != 0 || x[1] != 0); }},
    {kLogistic, [](const Operands& x) { return 1 / (1 + std::exp(-x[0])); }, Support::kRounding},
    {kMaximum, [](const Operands& x) { return std::max(x[0], x[1]); }},
    {kMinimum, [](const Operands& x) { return std::min(x[0], x[1]); }},
    {kMul, [](const Operands& x) { return x[0] * x[1]; }},
    {kNeg, [](const Operands& x) { return -x[0]; }},
    {kNotEqual, [](const Operands& x) { return Truth(x[0] != x[1]); }},
    {kPow, [](const Operands& x) { return std::pow(x[0], x[1]); }, Support::kRounding},
    {kRelu, [](const Operands& x) { return std::max(x[0], 0.0); }},
    {kRelu0To1, [](const Operands& x) { return std::clamp(x[0], 0.0, 1.0); }},
    {kRelu6, [](const Operands& x) { return std::clamp(x[0], 0.0, 6.0); }},
    {kReluN1To1, [](const Operands& x) { return std::clamp(x[0], -1.0, 1.0); }},
    {kRound, [](const Operands& x) { return std::nearbyint(x[0]); }},
    {kRsqrt, [](const Operands& x) { return 1 / std::sqrt(x[0]); }, Support::kRounding},
    {kSelect, [](const Operands& x) { return x[0] != 0 ? x[1] : x[2]; }},
    {kSelectV2, [](const Operands& x) { return x[0] != 0 ? x[1] : x[2]; }},
    {kSign, [](const Operands& x) { return Truth(x[0] > 0) - Truth(x[0] < 0); }},
    {kSin, [](const Operands& x) { return std::sin(x[0]); }, Support::kRounding},
    {kSqrt, [](const Operands& x) { return std::sqrt(x[0]); }},
    {kSquare, [](const Operands& x) { return x[0] * x[0]; }},
    {kSquaredDifference, [](const Operands& x) { return (x[0] - x[1]) * (x[0] - x[1]); }, Support::kRounding},
    {kSub, [](const Operands& x) { return x[0] - x[1]; }},
    {kTanh, [](const Operands& x) { return std::tanh(x[0]); }, Support::kRounding},
};
// clang-format on

const Formula* FindFormula(ir::OpCode code) {
  const Formula* found = std::ranges::find(kFormulas, code, &Formula::code);
  return found == std::end(kFormulas) ? nullptr : found;
}

// SELECT lines a 1-D condition up with the first axis.
ir::Dims BroadcastShape(const Node& node, int slot) {
  ir::Dims shape = SizesOf(node.input(slot));
  const size_t rank = SizesOf(node.output()).size();
  if (node.code() == kSelect && slot == 0 && shape.size() == 1 && rank > 1) shape.resize(rank, 1);
  return shape;
}

Support DequantizeSupport(const ir::Tensor& stored) {
  if (stored.type == ir::Type::kF16) return Support::kExact;
  const ir::Quantization* quantization = stored.quantization.get();
  if (quantization == nullptr || quantization->opaque ||
      quantization->zero_points.size() != quantization->scales.size()) {
    return Support::kNone;
  }
  const std::optional<int> axis = ir::NormalAxis(quantization->axis, stored.rank());
  if (!quantization->per_tensor() &&
      (!axis || std::ssize(quantization->scales) != stored.stored_shape[*axis])) {
    return Support::kNone;
  }
  // Vector kernels scale the zero point apart from the value.
  const auto is_zero = [](int64_t zero_point) { return zero_point == 0; };
  return std::ranges::all_of(quantization->zero_points, is_zero) ? Support::kExact
                                                                 : Support::kRounding;
}

Reader Dequantize(const ir::Tensor& stored, const Reader& source) {
  const auto quantization = stored.type == ir::Type::kF16 ? nullptr : stored.quantization;
  AroundAxis channels({1}, 0);
  if (quantization && !quantization->per_tensor()) {
    channels = {stored.stored_shape, *ir::NormalAxis(quantization->axis, stored.rank())};
  }
  return {[&source, quantization, channels](int64_t index) {
            const Element value = source.at(index);
            if (!value || !quantization) return value;
            const int64_t channel = channels.Along(index);
            const double shifted = *value - static_cast<double>(quantization->zero_points[channel]);
            return Represent(ir::Type::kF32, shifted * quantization->scales[channel]);
          },
          MoreWork(source.work, 1)};
}

}  // namespace

Support ElementwiseSupport(const Node& node) {
  if (node.code() == kDequantize) return DequantizeSupport(node.input(0).tensor());
  const Formula* formula = FindFormula(node.code());
  if (formula == nullptr || node.op().inputs.size() > kMaxOperands ||
      !std::ranges::all_of(node.inputs(), IsUnscaled) || !IsUnscaled(node.output())) {
    return Support::kNone;
  }
  for (size_t slot = 0; slot < node.op().inputs.size(); ++slot) {
    const ir::Dims& shape = SizesOf(node.output());
    if (!node.input(slot) || ir::Broadcast(BroadcastShape(node, slot), shape) != shape) {
      return Support::kNone;
    }
  }
  return IsFloat(node.output().type()) ? formula->on_floats : Support::kExact;
}

Reader CompileElementwise(const Node& node, int /*slot*/, const Inputs& inputs) {
  if (node.code() == kDequantize) return Dequantize(node.input(0).tensor(), inputs(node.input(0)));
  std::vector<Reader> operands;
  int64_t work = 1;
  for (int slot = 0; const Value& input : node.inputs()) {
    operands.push_back(
        Broadcast(inputs(input), BroadcastShape(node, slot++), SizesOf(node.output())));
    work = MoreWork(work, operands.back().work);
  }
  return {[node, operands = std::move(operands),
           apply = FindFormula(node.code())->apply](int64_t index) -> Element {
            Operands values{};
            for (size_t slot = 0; slot < operands.size(); ++slot) {
              const Element value = operands[slot].at(index);
              if (!value) return std::nullopt;
              values[slot] = *value;
            }
            return Finish(node, apply(values));
          },
          work};
}

}  // namespace litefit::eval
