#include "core/analysis/start_up.h"

#include <algorithm>

#include "core/ops/op_def.h"
#include "core/ops/options.h"

namespace litefit::analysis {
namespace {

// Shape arithmetic is short. The caps keep a rule local, whatever the graph.
constexpr int kMaxShapeDepth = 64;
constexpr int kMaxShapeOps = 2048;

bool EvaluatesEarly(const Graph& graph, const Op& op) {
  constexpr int64_t kMaxEarlyProducts = 8;
  if (!ops::DefOf(op.code).runs_at_start_up || op.output() == kNoTensor) return false;
  return op.code != kReduceProd ||
         ElementCount(graph.tensor(op.output()).stored_shape) <= kMaxEarlyProducts;
}

bool KnownWithin(const Graph& graph, TensorId id, int& budget, int depth = 0) {
  if (id == kNoTensor) return true;
  if (graph.tensor(id).constant) return !graph.tensor(id).lacks_buffer;
  if (graph.producer(id) == kNoOp || --budget < 0 || depth > kMaxShapeDepth) return false;
  const Op& op = graph.op(graph.producer(id));
  if (op.code == kShape || op.code == kRank) return true;
  return EvaluatesEarly(graph, op) && std::ranges::all_of(op.inputs, [&](TensorId input) {
           return KnownWithin(graph, input, budget, depth + 1);
         });
}

bool IsFullyDeclared(const Tensor& tensor) {
  return !tensor.is_declared_dynamic() &&
         !(tensor.declared ? tensor.declared->shape : tensor.shape).empty();
}

using Slots = absl::InlinedVector<int, 3>;

// The operands whose values decide the size of the op's result.
Slots SizeSlots(const Graph& graph, const Op& op) {
  if (op.code == kSlice && IsFullyDeclared(Value(graph, op.output()).tensor())) return {};
  if (op.code == kStridedSlice && op.attributes.Get(opt::kOffset)) return {3};
  Slots slots;
  for (int slot = 0, bits = ops::DefOf(op.code).sized_by; bits != 0; ++slot, bits >>= 1) {
    if ((bits & 1) != 0) slots.push_back(slot);
  }
  return slots;
}

// Whether some op sizes its result by the tensor, or by what ops that pass `follows` make of it.
bool DecidesASize(const Graph& graph, TensorId id, bool (*follows)(const Node&), int& budget) {
  for (const OpId reader : graph.consumers(id)) {
    if (--budget < 0) return false;
    const Op& op = graph.op(reader);
    const auto is_it = [&](int slot) { return op.input(slot) == id; };
    if (std::ranges::any_of(SizeSlots(graph, op), is_it)) return true;
    if (follows({graph, reader}) && DecidesASize(graph, op.output(), follows, budget)) return true;
  }
  return false;
}

bool IsEarlyArithmetic(const Node& node) {
  return IsInteger(node.output().type()) && EvaluatesEarly(node.graph(), node.op());
}

bool RunsAtStartUp(const Node& node) {
  return IsEarlyArithmetic(node) && KnownAtStartUp(node.graph(), node.op().output());
}

bool MayRunAtStartUp(const Node& node) {
  return IsEarlyArithmetic(node) || (node.code() == kCast && node.output());
}

}  // namespace

bool KnownAtStartUp(const Graph& graph, TensorId id) {
  int budget = kMaxShapeOps;
  return KnownWithin(graph, id, budget);
}

bool IsSizedAtRunTime(const Node& node) {
  const OpCode code = node.code();
  if (code == kUnique || code == kHashtable || node.output().type() == Type::kString) return true;
  const Slots slots = SizeSlots(node.graph(), node.op());
  if ((code == kSlice || code == kTopkV2) && !slots.empty() &&
      node.input(0).tensor().is_declared_dynamic())
    return true;
  return std::ranges::any_of(
      slots, [&](int slot) { return !KnownAtStartUp(node.graph(), node.op().input(slot)); });
}

bool IsSizedByArithmetic(const Node& node) {
  return std::ranges::any_of(SizeSlots(node.graph(), node.op()), [&](int slot) {
    const Value size = node.input(slot);
    return size && !size.is_constant() && !(node.Is(kReshape) && size.producer().Is(kShape));
  });
}

bool ComputesASize(const Node& node) {
  int budget = kMaxShapeOps;
  return RunsAtStartUp(node) &&
         DecidesASize(node.graph(), node.op().output(), RunsAtStartUp, budget);
}

bool FeedsASize(const Node& node) {
  int budget = kMaxShapeOps;
  return IsEarlyArithmetic(node) &&
         node.graph().consumers(node.op().output()).size() <= ir::kMaxFanOut &&
         DecidesASize(node.graph(), node.op().output(), MayRunAtStartUp, budget);
}

}  // namespace litefit::analysis
