#include "core/analysis/overwrites.h"

#include <algorithm>

#include "core/ops/traits.h"

namespace litefit::analysis {
namespace {

// The interpreter does not bother to share this little.
constexpr int64_t kScalarBytes = 4;

bool IsView(const Node& node) { return ops::IsReshape(node.code()) || node.code() == kBitcast; }

bool HasOneReader(const Graph& graph, Value value) {
  const absl::Span<const OpId> readers = graph.consumers(value.id());
  return !value.is_graph_output() && readers.size() == 1 &&
         std::ranges::count(graph.op(readers.front()).inputs, value.id()) == 1;
}

bool MayShare(const Node& node, int slot) {
  const Value operand = node.input(slot);
  return operand && !operand.is_constant() && !operand.is_graph_input() &&
         !node.output().is_graph_output();
}

bool MayWorkInPlace(const Node& node, int slot) {
  const OpCode code = node.code();
  const bool binary = code == kAdd || code == kSub || code == kMul || code == kDiv;
  const bool unary = code == kSoftmax || code == kDynamicUpdateSlice;
  const bool may_write_there = binary || (unary && slot == 0);
  if (!may_write_there || !MayShare(node, slot)) return false;
  const Value operand = node.input(slot);
  const int64_t bytes = StoredBytes(node.output().tensor());
  const bool fits = StoredBytes(operand.tensor()) == bytes && bytes > kScalarBytes;
  return (fits || !operand.is_static() || !node.output().is_static()) &&
         HasOneReader(node.graph(), operand);
}

}  // namespace

bool MayOverwrite(const Node& node, int slot) {
  if (!MayWorkInPlace(node, slot)) return false;
  for (Node view = node.input(slot).producer(); IsView(view) && MayShare(view, 0);) {
    const Value viewed = view.input(0);
    const Node maker = viewed.producer();
    if (!HasOneReader(node.graph(), viewed)) {
      // The readers of a tensor that owns its memory are counted.
      return IsView(maker) ? MayShare(maker, 0)
                           : MayWorkInPlace(maker, 0) || MayWorkInPlace(maker, 1);
    }
    view = maker;
  }
  return false;
}

}  // namespace litefit::analysis
