#include "core/analysis/data_flow.h"

#include <bit>
#include <map>
#include <string>
#include <vector>

#include "core/analysis/patterns.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/ir/names.h"
#include "core/ops/op_def.h"
#include "core/ops/traits.h"

namespace litefit::analysis {
namespace {

// A bit for each of the first inputs, and the highest for a tensor that nothing writes.
using Sources = uint64_t;
constexpr int kMaxInputs = 63;
constexpr Sources kUnwritten = Sources{1} << kMaxInputs;

// What a tensor's elements are computed from: every one of them, at least one, and possibly any.
struct Flow {
  Sources every = 0;
  Sources some = 0;
  Sources any = 0;
};

using Ports = std::map<std::string, TensorId>;

struct Entry {
  const Graph* graph = nullptr;
  Ports inputs;
  Ports outputs;
};

// By signature. Without any, ports go by position, since a flag only appends to them.
std::map<std::string, Entry> EntriesOf(const ir::Model& model, bool by_position) {
  std::map<std::string, Entry> entries;
  if (by_position) {
    const auto numbered = [](const std::vector<TensorId>& ids) {
      Ports ports;
      for (const TensorId id : ids) ports.emplace(std::to_string(ports.size()), id);
      return ports;
    };
    const Graph& main = model.graphs.front();
    entries[""] = {&main, numbered(main.inputs()), numbered(main.outputs())};
    return entries;
  }
  for (const ir::Signature& signature : model.signatures) {
    Entry entry = {&model.graphs[signature.graph]};
    for (const auto& [name, id] : signature.inputs) entry.inputs.emplace(name, id);
    for (const auto& [name, id] : signature.outputs) entry.outputs.emplace(name, id);
    entries.emplace(signature.key, std::move(entry));
  }
  return entries;
}

// It claims no more than is sure, so an op that it does not know passes on nothing for sure.
Flow FlowThrough(const Node& node, const std::vector<Flow>& flows) {
  Flow all;
  Sources in_each = ~Sources{0};
  for (const Value& input : node.inputs()) {
    if (!input) continue;
    const Flow& flow = flows[input.id()];
    all = {all.every | flow.every, all.some | flow.some, all.any | flow.any};
    in_each &= flow.every;
  }
  const auto of = [&](int slot) {
    return node.input(slot) ? flows[node.input(slot).id()] : Flow();
  };
  const auto only = [&](Sources every) { return Flow{every, every, all.any}; };
  const OpCode code = node.code();
  if (node.op().opaque || node.output().element_count() == 0) return only(0);
  if (code == kMul && (UniformValue(node.input(0)) == 0 || UniformValue(node.input(1)) == 0))
    return only(0);
  if (ops::IsUnaryElementwise(code) || ops::IsBinaryElementwise(code) ||
      AnyOf<kAddN, kBatchMatmul, kFullyConnected>(code))
    return all;
  if (ops::IsReshape(code) || ops::IsReduction(code) ||
      AnyOf<kArgMax, kArgMin, kBroadcastTo, kL2Normalization, kLogSoftmax, kSoftmax, kTile,
            kTranspose>(code))
    return {of(0).every, of(0).some, all.any};
  if (AnyOf<kConcatenation, kPack>(code)) return {in_each, all.some, all.any};
  if (AnyOf<kPad, kPadv2>(code)) return {0, of(0).some, all.any};
  if (AnyOf<kSelect, kSelectV2>(code)) return only(of(1).every & of(2).every);
  if (AnyOf<kEmbeddingLookup, kGather, kGatherNd>(code)) {
    // A table of ids may hold the same one throughout.
    const Value table = node.input(code == kEmbeddingLookup ? 1 : 0);
    const bool holds_ids = IsInteger(table.type()) && !table.is_quantized();
    return only(holds_ids && UniformValue(table) ? 0 : all.every);
  }
  if (AnyOf<kAveragePool2D, kConv2D, kDepthwiseConv2D, kMaxPool2D, kResizeBilinear,
            kResizeNearestNeighbor, kReverseV2, kSlice, kSplit, kSplitV, kStridedSlice, kUnpack>(
          code))
    return only(of(code == kSplit ? 1 : 0).every);
  return only(0);
}

// `names` gives the inputs their bits.
std::vector<Flow> FlowsIn(const Entry& entry, const std::vector<std::string>& names) {
  const Graph& graph = *entry.graph;
  std::vector<Flow> flows(graph.tensor_count());
  for (TensorId id = 0; id < graph.tensor_count(); ++id) {
    const Tensor& tensor = graph.tensor(id);
    if (!tensor.constant && !tensor.is_variable && !graph.IsInput(id)) flows[id].any = kUnwritten;
  }
  for (Sources bit = 1; const std::string& name : names) {
    const TensorId id = entry.inputs.at(name);
    // A damaged signature may name a constant, which no caller can feed.
    const Tensor& input = graph.tensor(id);
    const Sources sure = input.constant || ElementCount(input.shape) == 0 ? 0 : bit;
    flows[id] = {flows[id].every | sure, flows[id].some | sure, flows[id].any | bit};
    bit <<= 1;
  }
  for (const OpId op : graph.Schedule()) {
    const Flow flow = FlowThrough({graph, op}, flows);
    for (const TensorId id : graph.op(op).outputs) {
      if (id != kNoTensor) flows[id] = flow;
    }
  }
  return flows;
}

absl::Status CheckEntry(const Entry& original, const Entry& result) {
  std::vector<std::string> shared;
  for (const auto& [name, id] : original.inputs) {
    if (shared.size() < kMaxInputs && result.inputs.contains(name)) shared.push_back(name);
  }
  const std::vector<Flow> before = FlowsIn(original, shared);
  const std::vector<Flow> after = FlowsIn(result, shared);
  for (const auto& [name, id] : original.outputs) {
    if (!result.outputs.contains(name)) return Bug("output ", Quoted(name), " is gone");
    const Sources now = after[result.outputs.at(name)].any;
    if ((now & ~before[id].any & kUnwritten) != 0)
      return Bug("nothing writes output ", Quoted(name), ", or a tensor that it is made from");
    if (const Sources lost = before[id].some & ~now; lost != 0) {
      return Bug("output ", Quoted(name), " no longer depends on input ",
                 Quoted(shared[std::countr_zero(lost)]));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckDataFlow(const ir::Model& original, const ir::Model& result) {
  const bool by_position = original.signatures.empty();
  const std::map<std::string, Entry> before = EntriesOf(original, by_position);
  for (const auto& [key, entry] : EntriesOf(result, by_position)) {
    if (before.contains(key)) RETURN_IF_ERROR(CheckEntry(before.at(key), entry));
  }
  return absl::OkStatus();
}

std::vector<bool> Downstream(const Graph& graph, absl::Span<const TensorId> sources,
                             const std::function<bool(const Node&)>& stops) {
  std::vector<bool> reached(graph.tensor_count());
  for (const TensorId id : sources) reached[id] = true;
  const auto is_reached = [&](const Value& input) { return input && reached[input.id()]; };
  for (const Node& node : ScheduledNodes(graph)) {
    if (std::ranges::none_of(node.inputs(), is_reached) || (stops && stops(node))) continue;
    for (const Value& output : node.outputs()) {
      if (output) reached[output.id()] = true;
    }
  }
  return reached;
}

}  // namespace litefit::analysis
