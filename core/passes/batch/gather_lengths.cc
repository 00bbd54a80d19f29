// --lengths: the rows of a padded batch are of no use without their lengths.
//
//   picked = GATHER(values, ids)  =>  and also  picked_lengths = GATHER(lengths, ids)

#include <algorithm>
#include <string>
#include <vector>

#include "core/analysis/data_flow.h"
#include "core/base/text.h"
#include "core/passes/batch/row_orders.h"
#include "core/passes/pass.h"
#include "core/passes/ports.h"

namespace litefit::passes {
namespace {

constexpr absl::string_view kFlag = "--lengths";
constexpr Label kLabel = {"gather-lengths",
                          "Gathers the sequence lengths wherever the batch is gathered."};

// A values input and its lengths input, in one graph.
struct Pair {
  Port values;
  Port lengths;
};

// The first axis, or the second for a time-major batch.
absl::StatusOr<int> BatchAxis(const Graph& graph, const Pair& pair) {
  const Value values(graph, pair.values.tensor);
  const Value lengths(graph, pair.lengths.tensor);
  if (values == lengths) return BadInput(kFlag, " needs two different inputs");
  if (!IsInteger(lengths.type()) || lengths.rank() == 0 ||
      ElementCount(DimSpan(lengths.shape()).subspan(1)) != 1) {
    return BadInput(kFlag, ": ", Quoted(pair.lengths.name), " is ", TypeAndShape(lengths.tensor()),
                    ", but must hold one integer for each row");
  }
  for (int axis = 0; axis < std::min(values.rank(), 2); ++axis) {
    if (ir::Compatible({values.dim(axis)}, {lengths.dim(0)})) return axis;
  }
  return BadInput(kFlag, ": ", Quoted(pair.values.name), " is ", TypeAndShape(values.tensor()),
                  ", which does not have the ", lengths.dim(0), " rows of ",
                  Quoted(pair.lengths.name));
}

// Does to the lengths, whose rows are on their first axis, what `order` does to the batch.
Value PickLengths(const Graph& graph, const RowOrder& order, Value lengths, Builder& b) {
  const Node pick(graph, order.pick);
  if (pick.code() == kGather) return b.Gather(lengths, pick.input(1), 0);
  if (pick.code() == kGatherNd) return b.Emit(pick.code(), {lengths, pick.input(1)});
  if (pick.code() == kReverseV2) return b.Emit(pick.code(), {lengths, b.Ints({0})});
  const absl::StatusOr<ops::SliceSpec> spec = ops::ReadSlice(pick);
  if (!spec.ok()) return b.Fail(spec.status());
  Dims begin(lengths.rank(), 0);
  Dims stride(lengths.rank(), 1);
  Dims count = lengths.shape();
  if (count.empty()) return b.Fail(Bug("the lengths have no rows"));
  begin[0] = spec->begin[order.axis];
  stride[0] = spec->stride[order.axis];
  count[0] = spec->count[order.axis];
  return b.StridedSlice(lengths, begin, stride, count);
}

// New ops, the last of which makes the lengths for `output`.
Value LengthsOf(const Graph& graph, const RowOrders& found, Value lengths, TensorId output,
                Builder& b) {
  const OrderedRows& rows = found.tensors.at(output);
  std::vector<RowOrder> chain;
  for (int order = rows.order; order > 0; order = found.orders[order].parent) {
    chain.insert(chain.begin(), found.orders[order]);
  }
  const int rank = lengths.rank();
  for (const RowOrder& order : chain) {
    lengths = PickLengths(graph, order, lengths, b);
    // Indices such as a mask's have spare axes of size 1, which only the gather's own result keeps.
    const bool makes_output = graph.op(order.pick).output() == output;
    if (lengths.rank() > rank && found.tensors.at(graph.op(order.pick).output()).rows &&
        !makes_output) {
      Dims shape(rank, 1);
      shape[0] = lengths.element_count();
      lengths = b.Copy(lengths, shape);
    }
  }
  return lengths;
}

// Whether the op's result is the same in whatever order the rows come.
bool ForgetsOrder(const Node& node, const RowOrders& found) {
  if (node.Is(kShape, kRank)) return true;
  return ops::IsReduction(node.code()) && !found.tensors.contains(node.output().id());
}

void WarnOfStaleLengths(const Graph& graph, const Pair& pair, const std::vector<bool>& reordered,
                        Journal& journal) {
  const RowOrders lengths = FollowOrders(graph, pair.lengths.tensor, 0);
  const auto is_stale = [&](const Value& input) {
    const auto found = lengths.tensors.find(input.id());
    return found != lengths.tensors.end() && found->second.order == 0 && !reordered[input.id()];
  };
  const auto is_reordered = [&](const Value& input) { return input && reordered[input.id()]; };
  for (const Node& node : ScheduledNodes(graph)) {
    if (std::ranges::none_of(node.inputs(), is_stale) ||
        std::ranges::none_of(node.inputs(), is_reordered)) {
      continue;
    }
    journal.Warn(absl::StrCat(
        "At ", DisplayName(node.op()), " ", Quoted(node.output().tensor().name),
        ", reordered rows of ", Quoted(pair.values.name), " meet lengths from ",
        Quoted(pair.lengths.name), " that were not reordered. litefit left that as it is."));
  }
}

void WarnOfMasks(const Graph& graph, const RowOrders& found, Journal& journal) {
  std::vector<TensorId> positions;
  for (const Node& node : ScheduledNodes(graph)) {
    if (node.code() == kWhere && node.output()) positions.push_back(node.output().id());
  }
  const std::vector<bool> masked = analysis::Downstream(graph, positions);
  for (const RowOrder& order : absl::MakeConstSpan(found.orders).subspan(1)) {
    const Node pick(graph, order.pick);
    if (!masked[pick.input(1).id()]) continue;
    journal.Warn(absl::StrCat(Name(pick.code()), " ", Quoted(pick.output().tensor().name),
                              " picks rows by a boolean mask. Their number depends on the data, so "
                              "the model stays off the GPU."));
  }
}

absl::Status AddLengthsOutput(const Pair& pair, const RowOrders& found, const Port& output,
                              ir::Model& model, Job& job) {
  Graph& graph = model.graphs[output.graph];
  const std::string name = absl::StrCat(output.name, "_lengths");
  for (const Port& other : AllOutputs(model)) {
    if (other.graph == output.graph && other.name == name) return absl::OkStatus();
  }
  const OpId pick = found.orders[found.tensors.at(output.tensor).order].pick;
  // The new ops stem from no op of the file, so the loop keeps or undoes their repairs on their
  // own.
  Builder b(graph, kNoOp, job.budget);
  Value lengths = LengthsOf(graph, found, Value(graph, pair.lengths.tensor), output.tensor, b);
  if (lengths.is_graph_input()) lengths = b.Copy(lengths, lengths.shape());
  if (!b.status().ok()) {
    return BadInput(kFlag, " cannot make ", Quoted(name), ": ", b.status().message());
  }
  graph.mutable_tensor(lengths.id()).name = name;
  AppendOutput(model, output.graph, lengths.id());
  job.journal.Applied(kLabel, SiteOf(graph, pick), CostOf(lengths.producer()));
  job.journal.InterfaceChanged(
      kFlag, name, "", TypeAndShape(lengths.tensor()),
      absl::StrCat("An output with the lengths of the rows of ", Quoted(output.name), "."));
  return absl::OkStatus();
}

absl::Status Tie(const Pair& pair, ir::Model& model, Job& job) {
  const Graph& graph = model.graphs[pair.values.graph];
  ASSIGN_OR_RETURN(const int axis, BatchAxis(graph, pair));
  const RowOrders found = FollowOrders(graph, pair.values.tensor, axis);
  if (found.orders.size() == 1) {
    job.journal.Skipped(
        kLabel, Decline(absl::StrCat("no op picks among the rows of ", Quoted(pair.values.name))));
    return absl::OkStatus();
  }
  std::vector<TensorId> picked;
  for (const auto& [id, rows] : found.tensors) {
    if (rows.order > 0) picked.push_back(id);
  }
  const std::vector<bool> reordered = analysis::Downstream(
      graph, picked, [&](const Node& node) { return ForgetsOrder(node, found); });
  WarnOfStaleLengths(graph, pair, reordered, job.journal);
  WarnOfMasks(graph, found, job.journal);
  for (const Port& output : AllOutputs(model)) {
    if (output.graph != pair.values.graph || output.tensor >= std::ssize(reordered)) continue;
    const auto rows = found.tensors.find(output.tensor);
    if (rows != found.tensors.end() && rows->second.order > 0) {
      RETURN_IF_ERROR(AddLengthsOutput(pair, found, output, model, job));
    } else if (reordered[output.tensor]) {
      job.journal.Skipped(kLabel,
                          Decline(absl::StrCat("the reordered rows cannot be followed as far as ",
                                               Quoted(output.name))));
    }
  }
  return absl::OkStatus();
}

absl::Status GatherLengths(ir::Model& model, Job& job) {
  for (const v1::Lengths& names : job.request.options.lengths()) {
    ASSIGN_OR_RETURN(const std::vector<Port> all_values, FindInputs(model, names.values()));
    ASSIGN_OR_RETURN(const std::vector<Port> all_lengths, FindInputs(model, names.lengths()));
    bool tied = false;
    for (const Port& values : all_values) {
      const auto lengths = std::ranges::find(all_lengths, values.graph, &Port::graph);
      if (lengths == all_lengths.end()) continue;
      RETURN_IF_ERROR(job.monitor.Poll());
      RETURN_IF_ERROR(Tie({values, *lengths}, model, job));
      tied = true;
    }
    if (!tied) {
      return BadInput(kFlag, ": no signature has both ", Quoted(names.values()), " and ",
                      Quoted(names.lengths()));
    }
  }
  return absl::OkStatus();
}

}  // namespace

extern const Pass kGatherLengths = {{&kLabel}, GatherLengths};

}  // namespace litefit::passes
