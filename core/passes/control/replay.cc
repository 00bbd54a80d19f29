#include "core/passes/control/replay.h"

#include <algorithm>

#include "core/eval/fold.h"

namespace litefit::passes {
namespace {

// Anything larger is data, and is left to the passes that weigh its cost.
constexpr int64_t kMaxCounterBytes = 512;

bool CanMove(const Tensor& constant) {
  return !constant.is_variable && !(constant.quantization && constant.quantization->opaque);
}

bool DoesNothing(const Node& node, Value operand) {
  return node.code() == kCast && operand.type() == node.output().type() &&
         SameQuantization(operand, node.output());
}

void FoldCounters(Values& results, Builder& b) {
  const Node node = results.front().producer();
  if (node.code() == kDequantize || eval::FoldSupport(node) != ops::Support::kExact ||
      eval::FoldedBytes(node) > kMaxCounterBytes)
    return;
  absl::StatusOr<std::vector<Tensor>> constants = eval::Fold(node);
  for (size_t slot = 0; constants.ok() && slot < results.size(); ++slot)
    results[slot] = b.Constant(std::move((*constants)[slot]));
}

// Whether a window of this start and size spans all but the first axis of `shape`.
bool SpansRows(DimSpan shape, DimSpan begin, DimSpan size) {
  if (begin.size() != shape.size() || size.size() != shape.size()) return false;
  for (size_t axis = 1; axis < shape.size(); ++axis) {
    if (begin[axis] != 0 || (size[axis] != -1 && size[axis] != shape[axis])) return false;
  }
  return true;
}

}  // namespace

Value Destination::Read(Traced& traced) {
  if (traced.value || !traced.rows) return traced.value;
  if (absl::Status spent = Spend(traced.rows->run_count() / 4); !spent.ok())
    return builder().Fail(std::move(spent));
  return traced.value = traced.rows->Emit(builder());
}

Replay::Replay(const Graph& source, Destination& destination)
    : source_(source),
      destination_(destination),
      b_(destination.builder()),
      schedule_(source.Schedule()),
      traced_(source.tensor_count()) {}

std::vector<bool> Replay::Restrict(const std::vector<bool>& outputs) {
  std::vector<bool> needed(source_.tensor_count());
  for (size_t slot = 0; slot < outputs.size(); ++slot) {
    if (outputs[slot]) needed[source_.outputs()[slot]] = true;
  }
  const auto is_needed = [&](TensorId id) { return id != kNoTensor && needed[id]; };
  const std::vector<OpId> all = source_.Schedule();
  schedule_.clear();
  for (auto id = all.rbegin(); id != all.rend(); ++id) {
    const Op& op = source_.op(*id);
    if (std::ranges::none_of(op.outputs, is_needed)) continue;
    schedule_.push_back(*id);
    for (const TensorId input : op.inputs) {
      if (input != kNoTensor) needed[input] = true;
    }
  }
  std::ranges::reverse(schedule_);
  std::vector<bool> inputs;
  for (const TensorId id : source_.inputs()) inputs.push_back(needed[id]);
  return inputs;
}

Value Replay::Read(Value inner) {
  if (!inner) return {};
  Traced& traced = traced_[inner.id()];
  if (!traced.value && inner.is_constant() && CanMove(inner.tensor()))
    traced.value = b_.Constant(inner.tensor());
  const Value outer = destination_.Read(traced);
  return outer ? outer : b_.Fail(Decline("it reads a tensor that cannot stand in another graph"));
}

// Whether it is the same in every step: a weight, or an input that each step passes on.
bool Replay::IsFixed(Value inner) const {
  if (inner.producer().code() == kDequantize) inner = inner.producer().input(0);
  if (!inner || inner.is_constant()) return true;
  const auto slot = std::ranges::find(source_.inputs(), inner.id()) - source_.inputs().begin();
  return inner.is_graph_input() && source_.outputs()[slot] == inner.id();
}

std::optional<RowList> Replay::RowsOf(Value inner) {
  if (!inner) return std::nullopt;
  if (traced_[inner.id()].rows) return traced_[inner.id()].rows;
  const Value whole = Read(inner);
  // A short list of integers is a shape, and is better folded.
  const bool is_shape = whole.rank() == 1 && IsInteger(whole.type());
  if (!whole || whole.rank() == 0 || is_shape || !whole.is_static()) return std::nullopt;
  return RowList(whole);
}

// The ops that converters write for setting an item of a list.
std::optional<RowList> Replay::AsListOp(const Node& node) {
  const auto is_list = [this](Value inner) { return inner && traced_[inner.id()].rows; };
  const auto numbers = [this](Value inner) {
    return ReadDims(Read(inner).tensor()).value_or(Dims());
  };
  if (node.op().opaque || node.op().outputs.size() != 1) return std::nullopt;
  const Value data = node.input(0);
  if (node.code() == kCast && is_list(data) && DoesNothing(node, data)) return RowsOf(data);

  if (node.code() == kConcatenation && std::ranges::any_of(node.inputs(), is_list) &&
      node.option(opt::kAxis) == 0 && !node.has_activation() &&
      SameQuantization(data, node.output())) {
    std::optional<RowList> all = RowsOf(data);
    for (size_t slot = 1; all && slot < node.op().inputs.size(); ++slot) {
      const std::optional<RowList> more = RowsOf(node.input(slot));
      if (!more || !all->CanJoin(*more)) return std::nullopt;
      all->Append(*more);
    }
    return all;
  }

  if (!node.Is(kSlice, kDynamicUpdateSlice) || !(is_list(data) || data.is_graph_input()) ||
      !SameQuantization(data, node.output()))
    return std::nullopt;
  const std::optional<RowList> rows = RowsOf(data);
  if (!rows) return std::nullopt;
  const Dims shape = rows->shape();
  if (node.code() == kSlice) {
    const Dims begin = numbers(node.input(1));
    const Dims size = numbers(node.input(2));
    if (!SpansRows(shape, begin, size) || begin[0] < 0 || begin[0] > shape[0]) return std::nullopt;
    const int64_t count = size[0] == -1 ? shape[0] - begin[0] : size[0];
    if (count < 0 || count > shape[0] - begin[0]) return std::nullopt;
    return rows->Cut(begin[0], count);
  }
  const std::optional<RowList> update = RowsOf(node.input(1));
  const Dims begin = numbers(node.input(2));
  if (!update || !rows->CanJoin(*update) || begin.size() != shape.size()) return std::nullopt;
  const int64_t count = update->shape()[0];
  if (count > shape[0]) return std::nullopt;
  const int64_t first = std::clamp<int64_t>(begin[0], 0, shape[0] - count);
  RowList all = rows->Cut(0, first);
  all.Append(*update);
  all.Append(rows->Cut(first + count, shape[0] - first - count));
  return all;
}

//   FULLY_CONNECTED(GATHER(x[T,B,I], t), w)  =>  SLICE(FULLY_CONNECTED(x[T*B,I], w), t*B)
Value Replay::FromHoisted(const Node& node) {
  const Node gather = node.input(0).producer();
  if (steps_ < 2 || node.code() != kFullyConnected || gather.code() != kGather ||
      gather.option(opt::kAxis) != 0 || gather.option(opt::kBatchDims) != 0 ||
      node.output().type() != Type::kF32 || !gather.input(0).is_graph_input() ||
      !IsFixed(gather.input(0)) || !IsFixed(node.input(1)) || !IsFixed(node.input(2)))
    return {};
  const Value sequence = Read(gather.input(0));
  const Value step = Read(gather.input(1));
  const Dims at = ReadDims(step.tensor()).value_or(Dims());
  if (sequence.rank() != 3 || sequence.dim(0) > steps_ || step.rank() != 0 || at.size() != 1 ||
      at[0] < 0 || at[0] >= sequence.dim(0) || Read(node.input(1)).dim(-1) != sequence.dim(2))
    return {};
  const int64_t batch = sequence.dim(1);
  if (!hoisted_.contains(node.id())) {
    Values operands = {b_.Reshape(sequence, {sequence.dim(0) * batch, sequence.dim(2)})};
    for (size_t slot = 1; slot < node.op().inputs.size(); ++slot)
      operands.push_back(Read(node.input(slot)));
    hoisted_[node.id()] = b_.Rebuild(node, operands);
  }
  return b_.SliceAxis(hoisted_[node.id()], 0, at[0] * batch, batch);
}

absl::Status Replay::Write(const Node& node) {
  const Op& op = node.op();
  const bool is_call = AnyOf<kWhile, kIf>(op.code);
  if (op.opaque || !op.intermediates.empty() || op.outputs.empty() ||
      std::ranges::count(op.outputs, kNoTensor) > 0 || (!is_call && source_.HasSideEffects(op)))
    return Decline(absl::StrCat("it holds ", DisplayName(op), ", which may have side effects"));
  if (std::optional<RowList> rows = AsListOp(node)) {
    traced_[op.output()] = {.rows = std::move(rows)};
    return b_.status();
  }
  if (const Value slice = FromHoisted(node)) {
    traced_[op.output()] = {slice};
    return b_.status();
  }
  Values operands;
  for (const Value inner : node.inputs()) operands.push_back(Read(inner));
  RETURN_IF_ERROR(b_.status());
  LastRun& last = last_runs_[node.id()];
  if (last.results.empty() || last.operands != operands) {
    last.operands = operands;
    if (is_call) {
      ASSIGN_OR_RETURN(last.results, destination_.Expand(node, operands));
    } else if (operands.size() == 1 && DoesNothing(node, operands[0])) {
      last.results = operands;
    } else {
      last.results = b_.RebuildAll(node, operands);
      RETURN_IF_ERROR(b_.status());
      FoldCounters(last.results, b_);
    }
    if (last.results.size() != op.outputs.size() ||
        !std::ranges::all_of(last.results, &Value::is_static))
      return Decline(absl::StrCat("the size of its ", DisplayName(op), " depends on data"));
  }
  for (size_t slot = 0; slot < op.outputs.size(); ++slot)
    traced_[op.outputs[slot]] = {last.results[slot]};
  return absl::OkStatus();
}

absl::StatusOr<Trace> Replay::Run(Trace inputs) {
  if (inputs.size() != source_.inputs().size())
    return Decline("its subgraph has another number of inputs");
  RETURN_IF_ERROR(destination_.Spend(std::ssize(schedule_) + std::ssize(inputs) / 8 + 1));
  for (size_t slot = 0; slot < inputs.size(); ++slot)
    traced_[source_.inputs()[slot]] = std::move(inputs[slot]);
  for (const OpId op : schedule_) RETURN_IF_ERROR(Write({source_, op}));
  Trace outputs;
  for (const TensorId id : source_.outputs()) {
    if (source_.tensor(id).constant) Read({source_, id});
    outputs.push_back(traced_[id]);
  }
  RETURN_IF_ERROR(b_.status());
  return outputs;
}

}  // namespace litefit::passes
