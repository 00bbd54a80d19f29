// Ops that make a tensor from a shape or from a few numbers.

#include <algorithm>

#include "core/eval/families.h"
#include "core/ir/constant.h"

namespace litefit::eval {
namespace {

using enum ir::OpCode;
using ir::Dims;
using ir::Node;

Reader List(Dims values) {
  return {[values = std::move(values)](int64_t index) -> Element {
    return static_cast<double>(values[index]);
  }};
}

std::optional<Dims> BroadcastArguments(const Node& node) {
  const std::optional<Dims> a = ReadDims(node.input(0).tensor());
  const std::optional<Dims> b = ReadDims(node.input(1).tensor());
  return a && b ? ir::Broadcast(*a, *b) : std::nullopt;
}

Reader Range(const Node& node, const Inputs& inputs) {
  const Element start = inputs(node.input(0)).at(0);
  const Element step = inputs(node.input(2)).at(0);
  return {[=](int64_t index) {
    return start && step ? Finish(node, *start + static_cast<double>(index) * *step) : std::nullopt;
  }};
}

Reader OneHot(const Node& node, const Inputs& inputs) {
  const AroundAxis hot(SizesOf(node.output()),
                       *ir::NormalAxis(node.attributes().Int("axis"), node.output().rank()));
  const Reader& ids = inputs(node.input(0));
  const Reader& on = inputs(node.input(2));
  const Reader& off = inputs(node.input(3));
  return {[hot, &ids, &on, &off](int64_t index) -> Element {
            const Element id = ids.at(hot.Outer(index) * hot.inner + index % hot.inner);
            if (!id) return std::nullopt;
            return (*id == static_cast<double>(hot.Along(index)) ? on : off).at(0);
          },
          MoreWork(ids.work, std::max(on.work, off.work))};
}

bool HasOneElement(const Node& node, std::initializer_list<int> slots) {
  return std::ranges::all_of(slots, [&](int slot) {
    return node.input(slot) && ir::ElementCount(SizesOf(node.input(slot))) == 1;
  });
}

bool IsKnown(const Node& node) {
  switch (node.code()) {
    case kRank:
    case kShape:
    case kZerosLike:
      return true;
    case kFill:
      return HasOneElement(node, {1}) && KeepsScale(node);
    case kRange:
      return HasOneElement(node, {0, 2});
    case kOneHot:
      return HasOneElement(node, {2, 3}) &&
             ir::NormalAxis(node.attributes().Int("axis"), node.output().rank());
    case kBroadcastArgs:
      return BroadcastArguments(node).has_value();
    default:
      return false;
  }
}

}  // namespace

Support GeneratorSupport(const Node& node) {
  if (!IsKnown(node)) return Support::kNone;
  // The kernel adds the step again and again.
  const bool drifts = node.code() == kRange && IsFloat(node.output().type());
  return drifts ? Support::kRounding : Support::kExact;
}

Reader CompileGenerator(const Node& node, int /*slot*/, const Inputs& inputs) {
  switch (node.code()) {
    case kRank:
      return List({node.input(0).rank()});
    case kShape:
      return List(SizesOf(node.input(0)));
    case kBroadcastArgs:
      return List(*BroadcastArguments(node));
    case kFill:
      return Broadcast(inputs(node.input(1)), {}, SizesOf(node.output()));
    case kRange:
      return Range(node, inputs);
    case kOneHot:
      return OneHot(node, inputs);
    default:
      return {[](int64_t /*index*/) -> Element { return 0.0; }};
  }
}

}  // namespace litefit::eval
