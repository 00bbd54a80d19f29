// A loop over a dynamic batch. GPU runtimes give up on a model in which any size is unknown at
// start-up, so the loop takes only whole chunks of N rows, and its values never change size.
//
//   y = f(x[?])  =>  start = the last multiple of N below the size
//                    last = f(x[start:])
//                    ring = zeros, for the rows before start and one more
//                    for (i = 0; i < start; i += N) ring = CONCATENATION(ring, f(x[i:i+N]))[N:]
//                    y = CONCATENATION(ring, last)[1:]
//
// The extra row keeps the ring from being empty. All sizes come from the few ops that the
// interpreter evaluates at start-up, which is why the length of a RANGE stands for a difference.
//
// The loop carries i, start, the inputs, the other runtime values that f reads, and the results so
// far.

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "core/ops/refine.h"
#include "core/passes/batch/chunks.h"
#include "core/passes/batch/find_batch.h"
#include "core/passes/state/copies.h"

namespace litefit::passes {
namespace {

constexpr size_t kCounter = 0;
constexpr size_t kLimit = 1;
constexpr size_t kFirstInput = 2;

// For a result whose shape inference cannot see, since its parameters are runtime values: that of
// `like`, but starting at `size` along `axis`.
Value Shaped(Value value, Value like, int axis, int64_t size, Graph& graph) {
  if (!value) return value;
  Tensor& tensor = graph.mutable_tensor(value.id());
  tensor.shape = like.shape();
  tensor.stored_shape = like.sizes();
  tensor.shape[axis] = kUnknown;
  tensor.stored_shape[axis] = size;
  return value;
}

int64_t StoredSize(Value x, int axis) { return x ? x.sizes()[axis] : 0; }

Value ShapeOf(Value x, Builder& b) { return b.Emit(kShape, {x}, {opt::kOutType(Type::kI32)}); }

// A list that is 1 at `axis` alone.
Value Marker(Value x, int axis, Builder& b) {
  Dims list(x.rank(), 0);
  if (axis < x.rank()) list[axis] = 1;
  return b.Ints(list);
}

// Each size is one number of this shape, so that no GPU runtime claims the ops that compute it.
constexpr std::array<int64_t, 5> kSizeShape = {1, 1, 1, 1, 1};

Value Size(int64_t size, Builder& b) { return b.Ints(kSizeShape, {size}); }

Value AsSizes(Value list, Builder& b) {
  return b.Reshape(list, {list.element_count(), 1, 1, 1, 1});
}

Value SizeOf(Value x, int axis, Builder& b) { return b.Gather(ShapeOf(x, b), Size(axis, b), 0); }

// A list for the axes of x, with `size` at `axis` and zeros elsewhere.
Value OnAxis(Value size, Value x, int axis, Builder& b) {
  return b.Flatten(b.Emit(AsSizes(Marker(x, axis, b), b) * size));
}

// The numbers from `first` towards `limit`. There are `count` at the stored sizes.
Value Range(Value first, Value limit, Value step, int64_t count, Graph& graph, Builder& b) {
  const Value list =
      b.Emit(kRange, {b.Reshape(first, {}), b.Reshape(limit, {}), b.Reshape(step, {})});
  return Shaped(list, list, 0, count, graph);
}

// x without the first rows along `axis`: as many as that entry of `begin` says.
Value DropRows(Value x, int axis, Value begin, Builder& b) {
  const int64_t all = (int64_t{1} << std::min(x.rank(), 31)) - 1;
  return b.Emit(kStridedSlice, {x, begin, b.Ints(Dims(x.rank(), 0)), b.Ints(Dims(x.rank(), 1))},
                {opt::kBeginMask(all & ~(int64_t{1} << std::min(axis, 31))), opt::kEndMask(all)});
}

// The sizes that the main graph works out, each with its value at the stored shapes.
struct Sizes {
  Value rows;
  Value start;
  Value last_rows;
  int64_t stored_start = 0;
  int64_t stored_last_rows = 0;
};

Sizes FindSizes(const BatchPlan& plan, int64_t max_rows, Graph& graph, Builder& b) {
  Values sizes;
  int64_t stored = 1;
  for (const auto& [id, axis] : plan.inputs) {
    sizes.push_back(b.Flatten(SizeOf({graph, id}, axis, b)));
    stored = std::max(stored, StoredSize({graph, id}, axis));
  }
  for (size_t pair = 0; pair + 1 < sizes.size(); pair += 2) {
    sizes.push_back(b.Emit(kBroadcastArgs, {sizes[pair], sizes[pair + 1]}));
  }
  // An empty batch counts as one row, so that it gives what f gives.
  const Value downward = AsSizes(Range(sizes.back(), Size(0, b), Size(-1, b), stored, graph, b), b);
  const Value rows = b.Gather(b.Concat({downward, Size(1, b)}, 0), b.Ints({0}), 0);

  const int64_t stored_start = (stored - 1) / max_rows * max_rows;
  const Value starts =
      Range(Size(0, b), rows, Size(max_rows, b), stored_start / max_rows + 1, graph, b);
  const Value start =
      b.Reshape(DropRows(AsSizes(starts, b), 0, b.Ints({-1, 0, 0, 0, 0}), b), kSizeShape);
  const Value last_rows =
      SizeOf(Range(start, rows, Size(1, b), stored - stored_start, graph, b), 0, b);
  return {rows, start, last_rows, stored_start, stored - stored_start};
}

// An input of one row is broadcast, and stays whole.
Value LastRows(Value x, int axis, const Sizes& sizes, Graph& graph, Builder& b) {
  const Value from_end = b.Emit(sizes.last_rows * Size(-1, b));
  const Value part = DropRows(x, axis, OnAxis(from_end, x, axis, b), b);
  return Shaped(part, x, axis, std::min(StoredSize(x, axis), sizes.stored_last_rows), graph);
}

// Zeros for the rows of a result that come before those of `last`, and one more.
Value Ring(Value last, const Rows& rows, const Sizes& sizes, Graph& graph, Builder& b) {
  const int64_t stored_per_row = StoredSize(last, rows.axis) / sizes.stored_last_rows;
  const Value per_row = rows.per_row() != kUnknown
                            ? Size(rows.per_row(), b)
                            : SizeOf(Range(Size(0, b), SizeOf(last, rows.axis, b), sizes.last_rows,
                                           stored_per_row, graph, b),
                                     0, b);
  const int64_t stored_length = sizes.stored_start * stored_per_row + 1;
  const Value earlier = b.Emit(sizes.start * per_row);
  Values shape;
  for (int axis = 0; axis < last.rank(); ++axis) {
    shape.push_back(last.dim(axis) == kUnknown ? SizeOf(last, axis, b) : Size(last.dim(axis), b));
  }
  shape[rows.axis] = SizeOf(Range(Size(-1, b), earlier, Size(1, b), stored_length, graph, b), 0, b);
  Tensor zero = MakeNumbers(last.type(), {}, {0});
  zero.quantization = last.tensor().quantization;
  const Value ring =
      b.Emit(kBroadcastTo, {b.Constant(std::move(zero)), b.Flatten(b.Concat(shape, 0))});
  return Shaped(ring, last, rows.axis, stored_length, graph);
}

// Appends a chunk's result to the ring, and drops as many rows from its front.
Value Turn(Value ring, Value part, int axis, Graph& graph, Builder& b) {
  const Value begin = OnAxis(
      part.dim(axis) == kUnknown ? SizeOf(part, axis, b) : Size(part.dim(axis), b), part, axis, b);
  return Shaped(DropRows(b.Concat({ring, part}, axis), axis, begin, b), ring, axis,
                StoredSize(ring, axis), graph);
}

// A mean of `rows` rows becomes their sum.
Value Weighted(Value partial, OpCode reduction, Value rows, Builder& b) {
  return reduction == kMean ? b.Emit(partial * b.Reshape(b.Cast(rows, Type::kF32), {})) : partial;
}

// Adds the steps for a chunk whose inputs are in `map`.
void AddSteps(const Graph& from, const BatchPlan& plan, absl::string_view suffix,
              absl::FunctionRef<Value(Value operand, int axis)> outside, Graph& to,
              TensorMap& map) {
  const OpId first = to.op_id_limit();
  CopySteps(from, plan, kUnknown, suffix, outside, to, map);
  for (const OpId id : OpsFrom(to, first)) ops::RefineResults(to, id);
}

// The runtime values that the steps read whole.
Values SharedValues(const Graph& graph, const BatchPlan& plan) {
  absl::flat_hash_set<TensorId> known = {kNoTensor};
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
TensorId CopyConstant(Value constant, Graph& to) {
  const TensorId stored = to.AddTensor(StoredConstant(constant).tensor());
  if (constant.is_constant()) return stored;
  Op dequantize = constant.producer().op();
  dequantize.inputs = {stored};
  dequantize.intermediates.clear();
  dequantize.outputs = {to.AddTensor(TensorLike(constant.tensor(), constant.tensor().name))};
  return to.op(to.AddOp(std::move(dequantize))).output();
}

Graph GraphOf(const std::vector<Tensor>& parameters, std::string name) {
  Graph graph;
  graph.name = std::move(name);
  std::vector<TensorId> inputs;
  inputs.reserve(parameters.size());
  for (const Tensor& parameter : parameters) inputs.push_back(graph.AddTensor(parameter));
  graph.set_inputs(std::move(inputs));
  return graph;
}

absl::Status FillCondition(Graph& condition, ir::ConstantBudget& budget) {
  Builder b(condition, kNoOp, budget);
  const Value more = b.Emit(kLess, {Value(condition, condition.inputs()[kCounter]),
                                    Value(condition, condition.inputs()[kLimit])});
  RETURN_IF_ERROR(b.status());
  condition.set_outputs({more.id()});
  return absl::OkStatus();
}

// `operands` are the loop's, in `graph`.
absl::Status FillBody(const Graph& graph, const BatchPlan& plan, const Values& operands,
                      int64_t max_rows, Graph& body, ir::ConstantBudget& budget) {
  Builder b(body, kNoOp, budget);
  std::vector<TensorId> next = body.inputs();
  const auto carried = [&](size_t slot) { return Value(body, body.inputs()[slot]); };
  next[kCounter] = b.Emit(carried(kCounter) + b.Ints({max_rows})).id();
  RETURN_IF_ERROR(b.Reserve(max_rows * ByteWidth(Type::kI32)));
  std::vector<int64_t> offsets(max_rows);
  std::iota(offsets.begin(), offsets.end(), 0);
  const Value wanted = b.Emit(b.Ints({max_rows}, offsets) + carried(kCounter));

  const size_t first_result = operands.size() - plan.results.size();
  TensorMap map;
  for (size_t slot = kFirstInput; slot < first_result; ++slot) {
    Value value = carried(slot);
    if (const size_t nth = slot - kFirstInput; nth < plan.inputs.size()) {
      const int axis = plan.inputs[nth].axis;
      const Value last = b.Emit(kSub, {b.Flatten(SizeOf(value, axis, b)), b.Ints({1})});
      value = b.Gather(value, b.Emit(Min(wanted, last)), axis);
    }
    map[operands[slot].id()] = value.id();
  }
  RETURN_IF_ERROR(b.status());
  const auto constant = [&](Value operand, int /*axis*/) {
    return Value(body, map[operand.id()] = CopyConstant(operand, body));
  };
  AddSteps(graph, plan, "/chunk", constant, body, map);

  for (size_t slot = first_result; slot < next.size(); ++slot) {
    const TensorId result = plan.results[slot - first_result];
    const Value part(body, map.at(result));
    const OpCode maker = part.producer().code();
    const auto along = plan.rows.find(result);
    next[slot] =
        (along != plan.rows.end()
             ? Turn(carried(slot), part, along->second.axis, body, b)
             : MergeParts(maker, carried(slot), Weighted(part, maker, b.Ints({max_rows}), b), b))
            .id();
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
  Graph& graph = model.graphs[index];
  const Graph::Mark start = graph.mark();
  Builder b(graph, plan.steps.front().op, job.budget);
  const Sizes sizes = FindSizes(plan, max_rows, graph, b);
  Values operands = {b.Ints({0}), b.Flatten(sizes.start)};
  TensorMap lasts;
  for (const auto& [id, axis] : plan.inputs) {
    operands.emplace_back(graph, id);
    lasts[id] = LastRows(operands.back(), axis, sizes, graph, b).id();
  }
  RETURN_IF_ERROR(b.status());
  for (const Value& shared : SharedValues(graph, plan)) operands.push_back(shared);
  AddSteps(
      graph, plan, "/last_chunk", [](Value operand, int /*axis*/) { return operand; }, graph,
      lasts);
  for (const TensorId result : plan.results) {
    const Value last(graph, lasts.at(result));
    const auto along = plan.rows.find(result);
    operands.push_back(along != plan.rows.end()
                           ? Ring(last, along->second, sizes, graph, b)
                           : Weighted(last, last.producer().code(), sizes.last_rows, b));
  }
  RETURN_IF_ERROR(b.status());
  std::vector<Tensor> parameters;
  for (const Value& operand : operands)
    parameters.push_back(TensorLike(operand.tensor(), operand.tensor().name));

  Graph condition = GraphOf(parameters, "litefit_batch_condition");
  RETURN_IF_ERROR(FillCondition(condition, job.budget));
  Graph body = GraphOf(parameters, LoopBodyName(max_rows));
  RETURN_IF_ERROR(FillBody(graph, plan, operands, max_rows, body, job.budget));

  Op loop = {.code = kWhile,
             .attributes = {opt::kCondSubgraphIndex(std::ssize(model.graphs)),
                            opt::kBodySubgraphIndex(std::ssize(model.graphs) + 1)}};
  for (size_t slot = 0; slot < operands.size(); ++slot) {
    parameters[slot].name += "/after_loop";
    loop.inputs.push_back(operands[slot].id());
    loop.outputs.push_back(graph.AddTensor(parameters[slot]));
  }
  const Values outputs = Node(graph, graph.AddOp(std::move(loop))).outputs();
  Values wholes(outputs.end() - std::ssize(plan.results), outputs.end());
  for (size_t i = 0; i < wholes.size(); ++i) {
    const Value result(graph, plan.results[i]);
    if (const auto along = plan.rows.find(result.id()); along != plan.rows.end()) {
      const int axis = along->second.axis;
      const Value all = b.Concat({wholes[i], Value(graph, lasts.at(result.id()))}, axis);
      wholes[i] = DropRows(all, axis, Marker(all, axis, b), b);
    } else if (result.producer().code() == kMean) {
      wholes[i] = b.Emit(wholes[i] / b.Reshape(b.Cast(sizes.rows, Type::kF32), {}));
    }
  }
  RETURN_IF_ERROR(b.status());
  ReplaceSteps(plan, wholes, start, graph);
  model.graphs.push_back(std::move(condition));
  model.graphs.push_back(std::move(body));
  return absl::OkStatus();
}

}  // namespace litefit::passes
