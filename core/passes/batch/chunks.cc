#include "core/passes/batch/chunks.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "core/passes/state/copies.h"

namespace litefit::passes {
namespace {

Tensor ChunkOf(const Tensor& whole, const BatchPlan& plan, TensorId id, int64_t rows,
               absl::string_view suffix) {
  Tensor chunk = TensorLike(whole, absl::StrCat(whole.name, suffix));
  const auto found = plan.rows.find(id);
  if (found == plan.rows.end() || rows == kUnknown) return chunk;
  const int axis = found->second.axis;
  chunk.stored_shape[axis] = std::max<int64_t>(whole.stored_shape[axis] / plan.size, 1) * rows;
  if (chunk.shape[axis] != kUnknown) chunk.shape[axis] = chunk.stored_shape[axis];
  return chunk;
}

// A constant list of sizes that spells out the batch's must spell out the chunk's.
void ResizeParameter(const Node& node, const Alignment& alignment, int64_t size, Graph& to,
                     Op& copy) {
  const bool reshapes = node.code() == kReshape;
  const Value list = node.input(alignment.size_slot);
  const SizeList sizes = reshapes ? ReshapeTarget(node, {}) : SizeLists().Of(list);
  if (!std::ranges::all_of(sizes, [](const Size& entry) { return entry.factor.has_value(); }) ||
      alignment.size_entry >= std::ssize(sizes) || sizes[alignment.size_entry].factor <= 0) {
    return;
  }
  Dims values;
  for (const Size& entry : sizes) values.push_back(*entry.factor);
  values[alignment.size_entry] = size;
  Tensor constant = MakeInts(reshapes ? Type::kI32 : list.type(), {ir::Rank(values)}, values);
  constant.name = absl::StrCat(to.tensor(copy.output()).name, "/sizes");
  if (reshapes) {
    copy.inputs.resize(2);
    copy.attributes = copy.attributes.Without(opt::kNewShape);
  }
  copy.inputs[alignment.size_slot] = to.AddTensor(std::move(constant));
}

}  // namespace

void CopySteps(const Graph& from, const BatchPlan& plan, int64_t rows, absl::string_view suffix,
               absl::FunctionRef<Value(Value operand, int axis)> outside, Graph& to,
               TensorMap& map) {
  for (const auto& [id, alignment] : plan.steps) {
    const Node node(from, id);
    Op copy = node.op();
    for (size_t slot = 0; slot < copy.inputs.size(); ++slot) {
      TensorId& input = copy.inputs[slot];
      if (input == kNoTensor) continue;
      const int axis = alignment.input_axes.empty() ? kNoAxis : alignment.input_axes[slot];
      const auto mapped = map.find(input);
      input = mapped != map.end() ? mapped->second : outside(node.input(slot), axis).id();
    }
    for (TensorId& scales : copy.intermediates) {
      if (scales != kNoTensor) scales = to.AddTensor(from.tensor(scales));
    }
    for (TensorId& output : copy.outputs) {
      const TensorId whole = output;
      output = map[whole] = to.AddTensor(ChunkOf(from.tensor(whole), plan, whole, rows, suffix));
    }
    if (alignment.size_slot >= 0 && rows != kUnknown) {
      const int64_t per_row = plan.rows.at(node.output().id()).per_row();
      ResizeParameter(node, alignment, ir::Times(rows, per_row), to, copy);
    }
    to.AddOp(std::move(copy));
  }
}

Value MergeParts(OpCode reduction, Value a, Value b, Builder& builder) {
  constexpr std::pair<OpCode, OpCode> kMerges[] = {{kReduceMax, kMaximum},
                                                   {kReduceMin, kMinimum},
                                                   {kReduceProd, kMul},
                                                   {kReduceAny, kLogicalOr},
                                                   {kReduceAll, kLogicalAnd}};
  const auto* merge = std::ranges::find(kMerges, reduction, &std::pair<OpCode, OpCode>::first);
  return builder.Emit(merge != std::end(kMerges) ? merge->second : kAdd, {a, b});
}

std::vector<OpId> OpsFrom(const Graph& graph, OpId first) {
  std::vector<OpId> ops;
  for (const Node node : LiveNodes(graph, first)) ops.push_back(node.id());
  return ops;
}

void Resequence(const std::vector<OpId>& order, Graph& graph) {
  for (int32_t position = 0; const OpId id : order) {
    Op op = graph.op(id);
    op.position = position++;
    graph.ReplaceOp(id, std::move(op));
  }
}

void ReplaceSteps(const BatchPlan& plan, const Values& wholes, const Graph::Mark& start,
                  Graph& graph) {
  for (const BatchPlan::Step& step : plan.steps) graph.RemoveOp(step.op);
  const absl::flat_hash_set<OpId> waits(plan.finale.begin(), plan.finale.end());
  std::vector<OpId> order = graph.Schedule();
  std::erase_if(order, [&](OpId id) { return id >= start.ops || waits.contains(id); });
  for (const std::vector<OpId>& ops : {OpsFrom(graph, start.ops), plan.finale}) {
    order.insert(order.end(), ops.begin(), ops.end());
  }
  Resequence(order, graph);
  for (size_t i = 0; i < wholes.size(); ++i) Rename(graph, wholes[i].id(), plan.results[i]);
  RemoveOpsUnusedSince(graph, start);
}

}  // namespace litefit::passes
