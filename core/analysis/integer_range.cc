#include "core/analysis/integer_range.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/ir/names.h"
#include "core/ops/infer.h"
#include "core/ops/traits.h"

namespace litefit::analysis {
namespace {

// How many ops to look back over.
constexpr int kMaxDepth = 64;

Range OfType(Type type) {
  if (type == Type::kBool) return {0, 1};
  const double infinity = std::numeric_limits<double>::infinity();
  if (!ir::IsInteger(type)) return {-infinity, infinity};
  const double count = std::ldexp(1, BitWidth(type));
  const bool is_signed = Name(type).front() == 'i';
  return is_signed ? Range{-count / 2, count / 2 - 1} : Range{0, count - 1};
}

Range Spanning(std::initializer_list<double> values) {
  return {std::min(values), std::max(values)};
}

Range PositionsIn(int64_t size) { return {0, size == ir::kUnknown ? INT32_MAX : size - 1.0}; }

std::optional<Range> OfBinary(OpCode code, Range a, Range b) {
  const double largest = std::max(std::abs(a.least), std::abs(a.most));
  switch (code) {
    case kAdd:
      return Range{a.least + b.least, a.most + b.most};
    case kSub:
      return Range{a.least - b.most, a.most - b.least};
    case kMul:
      return Spanning({a.least * b.least, a.least * b.most, a.most * b.least, a.most * b.most});
    case kMinimum:
      return Range{std::min(a.least, b.least), std::min(a.most, b.most)};
    case kMaximum:
      return Range{std::max(a.least, b.least), std::max(a.most, b.most)};
    case kDiv:
    case kFloorDiv:
      if (b.least < 1) return Range{-largest, largest};
      return Range{std::min(std::floor(a.least / b.least), 0.0), std::max(a.most / b.least, 0.0)};
    case kFloorMod:
      return Range{std::min(b.least + 1, 0.0), std::max(b.most - 1, 0.0)};
    default:
      return std::nullopt;
  }
}

}  // namespace

Values MovedOperands(const Node& node) {
  const OpCode code = node.code();
  if (AnyOf<kConcatenation, kPack>(code)) return node.inputs();
  if (AnyOf<kSelect, kSelectV2>(code)) return {node.input(1), node.input(2)};
  if (code == kSplit) return {node.input(1)};
  if (ops::IsReshape(code) ||
      AnyOf<kTranspose, kSlice, kStridedSlice, kTile, kBroadcastTo, kReverseV2, kGather, kGatherNd,
            kUnpack, kSplitV, kMirrorPad>(code)) {
    return {node.input(0)};
  }
  return {};
}

Range Ranges::Of(Value value, int depth) {
  if (const auto found = known_.find(value.id()); found != known_.end()) return found->second;
  Range range = OfType(value.type());
  if (const auto values = ir::ReadInts(value.tensor()); values && value.type() != Type::kU64) {
    const auto [least, most] = std::ranges::minmax_element(*values);
    range = values->empty() ? Range{} : Spanning({1.0 * *least, 1.0 * *most});
  } else if (const auto& given = value.tensor().bounds;
             given && value.is_graph_input() && !value.is_quantized()) {
    range = {std::max<double>(range.least, given->least),
             std::min<double>(range.most, given->most)};
  } else if (ir::IsInteger(value.type()) && !value.is_quantized() && depth < kMaxDepth) {
    const std::optional<Range> made = FromProducer(value, depth + 1);
    // A result that may have wrapped around can be anything.
    if (made && made->least >= range.least && made->most <= range.most) range = *made;
  }
  return known_[value.id()] = range;
}

std::optional<Range> Ranges::FromProducer(Value value, int depth) {
  const Node node = value.producer();
  if (!ops::IsUnderstood(node)) return std::nullopt;
  const auto operand = [&](int slot) { return Of(node.input(slot), depth); };
  if (const Values moved = MovedOperands(node); !moved.empty()) {
    Range all = Of(moved[0], depth);
    for (const Value& part : moved) {
      const Range range = Of(part, depth);
      all = Spanning({all.least, all.most, range.least, range.most});
    }
    return all;
  }
  if (ops::IsBinaryElementwise(node.code())) {
    if (FusedActivation(node.attributes()) != ir::Activation::kNone) return std::nullopt;
    return OfBinary(node.code(), operand(0), operand(1));
  }
  switch (node.code()) {
    case kCast:
    case kReduceMax:
    case kReduceMin:
      return node.input(0).element_count() == 0 ? std::nullopt : std::optional(operand(0));
    case kNeg:
      return Range{-operand(0).most, -operand(0).least};
    case kAbs:
      return Range{0, std::max(-operand(0).least, operand(0).most)};
    case kCumsum:
    case kSum: {
      const auto terms = static_cast<double>(node.input(0).element_count());
      if (terms < 0) return std::nullopt;
      return Spanning({0, operand(0).least * terms, operand(0).most * terms});
    }
    case kArgMax:
    case kArgMin: {
      const std::optional<Dims> axis = ir::ReadDims(node.input(1).tensor());
      return PositionsIn(axis && axis->size() == 1 ? node.input(0).dim(axis->front())
                                                   : ir::kUnknown);
    }
    case kTopkV2:
      return value == node.output(1) ? PositionsIn(node.input(0).dim(-1)) : operand(0);
    default:
      return std::nullopt;
  }
}

}  // namespace litefit::analysis
