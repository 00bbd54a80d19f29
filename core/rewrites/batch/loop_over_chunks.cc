//   y = f(x[?])  =>  y = []; for (i = 0; i < max(rows, 1); i += N) y = CONCATENATION(y,
//   f(x[i:i+N]))
//
// The loop carries i, its limit, the inputs, the other runtime values that f reads, and the results
// so far. An empty batch takes one turn, so that it gives what f gives.

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "core/base/status.h"
#include "core/ir/constant.h"
#include "core/ir/edit.h"
#include "core/rewrites/batch/chunks.h"
#include "core/rewrites/batch/find_batch.h"
#include "core/rewrites/state/copies.h"

namespace litefit::rewrites {
namespace {

constexpr size_t kCounter = 0;
constexpr size_t kLimit = 1;
constexpr size_t kFirstInput = 2;

// For a result whose shape inference cannot see, since its parameters are runtime values.
Value Shaped(Value value, const ir::Tensor& like, ir::Graph& graph) {
  if (value) {
    graph.mutable_tensor(value.id()).shape = like.shape;
    graph.mutable_tensor(value.id()).stored_shape = like.stored_shape;
  }
  return value;
}

// A list with `on` at `axis` and `off` elsewhere.
Value Marker(Value x, int axis, int64_t on, int64_t off, Builder& b) {
  Dims list(x.rank(), off);
  list[axis] = on;
  return b.Ints(list);
}

Value ShapeOf(Value x, Builder& b) {
  return b.Emit(OpCode::kShape, {x}, {{"out_type", static_cast<int64_t>(Type::kI32)}});
}

Value SizeOf(Value x, int axis, Builder& b) {
  return b.Reshape(b.SliceAxis(ShapeOf(x, b), 0, axis, 1), {});
}

// Rows [begin, end), cut short at the last. An input of one row is broadcast, so it stays whole.
Value SliceRows(Value x, int axis, Value begin, Value end, ir::Graph& graph, Builder& b) {
  const Value last = b.Emit(OpCode::kSub, {SizeOf(x, axis, b), b.Scalar(Type::kI32, 1)});
  const Value marker = Marker(x, axis, 1, 0, b);
  const int64_t others =
      ((int64_t{1} << std::min(x.rank(), 31)) - 1) & ~(int64_t{1} << std::min(axis, 31));
  const Value part =
      b.Emit(OpCode::kStridedSlice,
             {x, b.Emit(OpCode::kMul, {marker, b.Emit(OpCode::kMinimum, {begin, last})}),
              b.Emit(OpCode::kMul, {marker, end}), b.Ints(Dims(x.rank(), 1))},
             {{"begin_mask", others}, {"end_mask", others}});
  return Shaped(part, x.tensor(), graph);
}

Value Append(Value so_far, Value part, int axis, ir::Graph& graph, Builder& b) {
  if (so_far.unknown_dims() > 1) {
    // Only the first chunk tells how long the other axes of the empty start are.
    const Value rows = b.Emit(OpCode::kMul, {ShapeOf(so_far, b), Marker(part, axis, 1, 0, b)});
    const Value rest = b.Emit(OpCode::kMul, {ShapeOf(part, b), Marker(part, axis, 0, 1, b)});
    const Value shape = b.Emit(OpCode::kAdd, {rows, rest});
    so_far = Shaped(b.Emit(OpCode::kReshape, {so_far, shape}), so_far.tensor(), graph);
  }
  return b.Concat({so_far, part}, axis);
}

double Identity(OpCode reduction) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (reduction == OpCode::kReduceMax) return -kInfinity;
  if (reduction == OpCode::kReduceMin) return kInfinity;
  return reduction == OpCode::kReduceProd || reduction == OpCode::kReduceAll ? 1 : 0;
}

// A result before the first chunk: no rows, or one number that broadcasts.
ir::Tensor Start(const BatchPlan& plan, Value result) {
  ir::Tensor start;
  if (const auto rows = plan.rows.find(result.id()); rows != plan.rows.end()) {
    Dims shape = result.tensor().stored_shape;
    shape[rows->second.axis] = 0;
    start = ir::MakeConstant(result.type(), shape, {});
  } else {
    start = ir::MakeNumbers(result.type(), Dims(result.rank(), 1),
                            {Identity(result.producer().code())});
  }
  start.quantization = result.tensor().quantization;
  return start;
}

// A result as the loop carries it: each size that changes is dynamic.
ir::Tensor Carried(Value start, Value result) {
  ir::Tensor carried = TensorLike(start.tensor(), absl::StrCat(result.tensor().name, "/so_far"));
  for (int axis = 0; axis < carried.rank(); ++axis) {
    if (start.dim(axis) != result.dim(axis)) carried.shape[axis] = ir::kUnknown;
  }
  return carried;
}

// The runtime values that the steps read whole.
Values SharedValues(const ir::Graph& graph, const BatchPlan& plan) {
  absl::flat_hash_set<ir::TensorId> known = {ir::kNoTensor};
  for (const BatchInput& input : plan.inputs) known.insert(input.tensor);
  Values shared;
  for (const BatchPlan::Step& step : plan.steps) {
    const Node node(graph, step.op);
    for (const Value& input : node.inputs()) {
      if (known.insert(input.id()).second && !StoredConstant(input)) shared.push_back(input);
    }
    known.insert(node.op().outputs.begin(), node.op().outputs.end());
  }
  return shared;
}

// The copy shares its bytes with the original.
ir::TensorId CopyConstant(Value constant, ir::Graph& to) {
  const ir::TensorId stored = to.AddTensor(StoredConstant(constant).tensor());
  if (constant.is_constant()) return stored;
  ir::Op dequantize = constant.producer().op();
  dequantize.inputs = {stored};
  dequantize.intermediates.clear();
  dequantize.outputs = {to.AddTensor(TensorLike(constant.tensor(), constant.tensor().name))};
  return to.op(to.AddOp(std::move(dequantize))).output();
}

ir::Graph GraphOf(const std::vector<ir::Tensor>& parameters, std::string name) {
  ir::Graph graph;
  graph.name = std::move(name);
  std::vector<ir::TensorId> inputs;
  inputs.reserve(parameters.size());
  for (const ir::Tensor& parameter : parameters) inputs.push_back(graph.AddTensor(parameter));
  graph.set_inputs(std::move(inputs));
  return graph;
}

absl::Status FillCondition(ir::Graph& condition, ir::ConstantBudget& budget) {
  Builder b(condition, ir::kNoOp, budget);
  const Value more = b.Emit(OpCode::kLess, {Value(condition, condition.inputs()[kCounter]),
                                            Value(condition, condition.inputs()[kLimit])});
  RETURN_IF_ERROR(b.status());
  condition.set_outputs({more.id()});
  return absl::OkStatus();
}

// `operands` are the loop's, in `graph`.
absl::Status FillBody(const ir::Graph& graph, const BatchPlan& plan, const Values& operands,
                      int64_t max_rows, ir::Graph& body, ir::ConstantBudget& budget) {
  Builder b(body, ir::kNoOp, budget);
  std::vector<ir::TensorId> next = body.inputs();
  const auto carried = [&](size_t slot) { return Value(body, body.inputs()[slot]); };
  const Value left = b.Emit(OpCode::kSub, {carried(kLimit), carried(kCounter)});
  const Value rows = b.Emit(OpCode::kMinimum, {left, b.Scalar(Type::kI32, max_rows)});
  const Value end = b.Emit(OpCode::kAdd, {carried(kCounter), rows});
  next[kCounter] = end.id();

  const size_t first_result = operands.size() - plan.results.size();
  TensorMap map;
  for (size_t slot = kFirstInput; slot < first_result; ++slot) {
    Value value = carried(slot);
    if (const size_t nth = slot - kFirstInput; nth < plan.inputs.size()) {
      value = SliceRows(value, plan.inputs[nth].axis, carried(kCounter), end, body, b);
    }
    map[operands[slot].id()] = value.id();
  }
  RETURN_IF_ERROR(b.status());
  const auto constant = [&](Value operand, int /*axis*/) {
    return Value(body, map[operand.id()] = CopyConstant(operand, body));
  };
  CopySteps(graph, plan, ir::kUnknown, "/chunk", constant, body, map);

  for (size_t slot = first_result; slot < next.size(); ++slot) {
    const ir::TensorId result = plan.results[slot - first_result];
    Value part(body, map.at(result));
    const OpCode maker = part.producer().code();
    if (const auto along = plan.rows.find(result); along != plan.rows.end()) {
      next[slot] = Append(carried(slot), part, along->second.axis, body, b).id();
      continue;
    }
    if (maker == OpCode::kMean) part = b.Emit(OpCode::kMul, {part, b.Cast(rows, Type::kF32)});
    next[slot] = MergeParts(maker, carried(slot), part, b).id();
  }
  RETURN_IF_ERROR(b.status());
  body.set_outputs(std::move(next));
  RemoveUnusedOps(body);
  Resequence(OpsFrom(body, 0), body);
  return absl::OkStatus();
}

}  // namespace

absl::Status LoopOverChunks(const BatchPlan& plan, int64_t max_rows, ir::Model& model, int index,
                            Job& job) {
  ir::Graph& graph = model.graphs[index];
  const ir::Graph::Mark start = graph.mark();
  Builder b(graph, plan.steps.front().op, job.budget);
  Values operands = {b.Scalar(Type::kI32, 0), b.Scalar(Type::kI32, 1)};
  for (const auto& [id, axis] : plan.inputs) {
    operands.emplace_back(graph, id);
    operands[kLimit] =
        b.Emit(OpCode::kMaximum, {operands[kLimit], SizeOf(operands.back(), axis, b)});
  }
  for (const Value& shared : SharedValues(graph, plan)) operands.push_back(shared);
  std::vector<ir::Tensor> parameters;
  for (const Value& operand : operands) {
    parameters.push_back(TensorLike(operand.tensor(), operand.tensor().name));
  }
  for (const ir::TensorId result : plan.results) {
    operands.push_back(b.Constant(Start(plan, Value(graph, result))));
    parameters.push_back(Carried(operands.back(), Value(graph, result)));
  }
  RETURN_IF_ERROR(b.status());

  ir::Graph condition = GraphOf(parameters, "litefit_batch_condition");
  RETURN_IF_ERROR(FillCondition(condition, job.budget));
  ir::Graph body = GraphOf(parameters, LoopBodyName(max_rows));
  RETURN_IF_ERROR(FillBody(graph, plan, operands, max_rows, body, job.budget));

  ir::Op loop = {.code = OpCode::kWhile,
                 .attributes = {{"cond_subgraph_index", std::ssize(model.graphs)},
                                {"body_subgraph_index", std::ssize(model.graphs) + 1}}};
  for (size_t slot = 0; slot < operands.size(); ++slot) {
    parameters[slot].name += "/after_loop";
    loop.inputs.push_back(operands[slot].id());
    loop.outputs.push_back(graph.AddTensor(parameters[slot]));
  }
  const Values outputs = Node(graph, graph.AddOp(std::move(loop))).outputs();
  Values wholes(outputs.end() - std::ssize(plan.results), outputs.end());
  for (size_t i = 0; i < wholes.size(); ++i) {
    const Value result(graph, plan.results[i]);
    Shaped(wholes[i], result.tensor(), graph);
    if (result.producer().code() == OpCode::kMean && !plan.rows.contains(result.id())) {
      wholes[i] = b.Emit(OpCode::kDiv, {wholes[i], b.Cast(operands[kLimit], Type::kF32)});
    }
  }
  RETURN_IF_ERROR(b.status());
  ReplaceSteps(plan, wholes, start, graph);
  model.graphs.push_back(std::move(condition));
  model.graphs.push_back(std::move(body));
  return absl::OkStatus();
}

}  // namespace litefit::rewrites
