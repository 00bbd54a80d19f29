#include "core/passes/batch/plan.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "core/base/text.h"
#include "core/passes/pass.h"

namespace litefit::passes {
namespace {

std::string Describe(const Node& node) {
  std::string text = DisplayName(node.op());
  if (node.op().origin >= 0) text = absl::StrCat("op ", node.op().origin, ", ", text);
  if (node.output()) absl::StrAppend(&text, " ", Quoted(node.output().tensor().name));
  return text;
}

// The slot that an op with weights or a table reads its data from; -1 for other ops.
int DataSlot(OpCode code) {
  if (AnyOf<kGather, kGatherNd>(code)) return 1;
  if (code == kTransposeConv) return 2;
  return AnyOf<kBatchMatmul, kConv2D, kDepthwiseConv2D, kEmbeddingLookup, kFullyConnected>(code)
             ? 0
             : -1;
}

// Whether the reduction of the whole follows from those of its parts.
bool IsMergeable(const Node& reduction, bool exact) {
  if (reduction.Is(kReduceMax, kReduceMin, kReduceAny, kReduceAll)) return true;
  const Type type = reduction.output().type();
  if (type == Type::kF32) return !exact;
  return reduction.code() != kMean && (type == Type::kI32 || type == Type::kI64);
}

bool HasScalePerRow(Value value, int axis) {
  const auto& quantization = value.tensor().quantization;
  return quantization &&
         (quantization->opaque || (quantization->scales.size() > 1 && quantization->axis == axis));
}

// One walk over the graph, from a given set of inputs.
class Planner {
 public:
  Planner(const Graph& graph, std::vector<BatchInput> inputs, bool exact)
      : graph_(graph), exact_(exact) {
    plan_.size = graph.tensor(inputs.front().tensor).shape[inputs.front().axis];
    plan_.inputs = std::move(inputs);
    for (const BatchInput& input : plan_.inputs) {
      plan_.rows[input.tensor] = {input.axis};
      sources_[input.tensor] = {input.tensor};
    }
  }

  absl::StatusOr<BatchPlan> Run() {
    for (const Node& node : ScheduledNodes(graph_)) RETURN_IF_ERROR(Visit(node));
    for (const TensorId output : graph_.outputs()) RETURN_IF_ERROR(NeedWhole(At(output)));
    return std::move(plan_);
  }

  // More inputs whose rows met the batch's. If there are any, what Run gave means nothing.
  const std::vector<BatchInput>& found() const { return found_; }

 private:
  Value At(TensorId id) const { return {graph_, id}; }
  bool HasRows(Value value) const { return plan_.rows.contains(value.id()); }
  bool IsPerChunk(Value value) const { return sources_.contains(value.id()); }

  absl::Status Visit(const Node& node) {
    const Values inputs = node.inputs();
    Node cause = graph_.HasSideEffects(node.op()) ? waiting_effect_ : Node();
    for (const Value& input : inputs) {
      if (const auto whole = waits_for_.find(input.id()); whole != waits_for_.end()) {
        cause = whole->second;
      }
    }
    if (std::ranges::none_of(inputs, [this](Value input) { return IsPerChunk(input); })) {
      if (cause) Postpone(node, cause);
      return absl::OkStatus();
    }
    if (cause) {
      return BadInput(Describe(cause), " combines the rows, and ", Describe(node),
                      " brings its result back to them");
    }
    if (!IsWellFormed(node)) {
      return BadInput("litefit cannot tell whether ", Describe(node), " keeps the rows apart");
    }
    const auto carrier = std::ranges::find_if(inputs, [this](Value v) { return HasRows(v); });
    if (carrier != inputs.end()) return VisitRows(node, static_cast<int>(carrier - inputs.begin()));
    if (const std::optional<RowFlow> flow = MakeRows(node, lists_)) return AddFlow(node, *flow, {});
    if (!lists_.Add(node) &&
        std::ranges::any_of(inputs, [this](Value input) { return lists_.CountsRows(input); })) {
      return BadInput(Describe(node), " computes with the number of rows");
    }
    AddStep(node, {});
    return absl::OkStatus();
  }

  absl::Status VisitRows(const Node& node, int slot) {
    const Rows rows = plan_.rows.at(node.input(slot).id());
    if (node.code() == kShape) lists_.AddShape(node, rows.axis, rows.per_row());
    if (node.Is(kShape, kRank)) {
      AddStep(node, {});
      return absl::OkStatus();
    }
    const std::optional<RowFlow> flow = FollowRows(node, slot, rows, lists_);
    if (!flow) {
      if (IsParameter(node, slot)) return absl::FailedPreconditionError(Describe(node));
      const bool vague = node.code() == kReshape && node.input(0).unknown_dims() > 1;
      return BadInput(Describe(node), vague ? " may mix the rows; --input-shape would settle it"
                                            : " couples the rows");
    }
    if (flow->result || IsMergeable(node, exact_)) return AddFlow(node, *flow, rows);
    Postpone(node, node);
    return NeedWhole(node.input(slot));
  }

  bool IsParameter(const Node& node, int slot) const {
    const int data_slot = DataSlot(node.code());
    if (plan_.is_dynamic() || data_slot < 0) return false;
    Value source = node.input(slot);
    while (OnlyRearranges(source.producer().code())) source = source.producer().input(0);
    const Value data = node.input(data_slot);
    return source.is_graph_input() && !IsPerChunk(data) && !StoredConstant(data);
  }

  absl::Status AddFlow(const Node& node, const RowFlow& flow, const Rows& rows) {
    absl::Status status;
    for (int slot = 0; slot < std::ssize(node.op().inputs); ++slot) {
      status.Update(CheckOperand(node, slot, flow.alignment, rows));
    }
    RETURN_IF_ERROR(status);
    if (flow.result && !CountsTheseRows(node, flow)) {
      return BadInput(Describe(node), " takes a size that does not follow the rows");
    }
    AddStep(node, flow.alignment);
    plan_.meets_batch_axis |= flow.alignment.is_batch;
    for (const Value& output : node.outputs()) {
      if (!flow.result) {
        plan_.results.push_back(output.id());
        NoteSources(output);
        sources_.erase(output.id());
        waits_for_[output.id()] = node;
      } else if (HasScalePerRow(output, flow.result->axis) ||
                 !HoldsRows(output.dim(flow.result->axis), *flow.result)) {
        return BadInput(Describe(node), " is made for one number of rows");
      } else {
        plan_.rows[output.id()] = *flow.result;
      }
    }
    return absl::OkStatus();
  }

  // An axis of three elements for each row is not covered by a size of one for each.
  bool CountsTheseRows(const Node& node, const RowFlow& flow) const {
    if (flow.alignment.size_slot < 0) return true;
    return std::ranges::all_of(lists_.Of(node.input(flow.alignment.size_slot)), [&](Size size) {
      return !size.counts_rows || size.factor.value_or(kUnknown) == flow.result->per_row();
    });
  }

  bool HoldsRows(int64_t size, const Rows& rows) const {
    return size == kUnknown || size == ir::Times(plan_.size, rows.per_row());
  }

  absl::Status CheckOperand(const Node& node, int slot, const Alignment& alignment,
                            const Rows& rows) {
    const Value input = node.input(slot);
    const int axis = alignment.input_axes[slot];
    if (HasRows(input)) {
      const bool in_step = plan_.rows.at(input.id()) == Rows{axis, rows.outer, rows.inner};
      return in_step && !HasScalePerRow(input, axis)
                 ? absl::OkStatus()
                 : BadInput(Describe(node), " couples the rows");
    }
    if (slot == alignment.size_slot || lists_.CountsRows(input)) {
      return CheckSizes(node, slot, alignment);
    }
    if (axis == kNoAxis || input.dim(axis) == 1) return absl::OkStatus();
    // It has a row for each of the batch's, so it must be sliced too.
    FindInputs(input, axis);
    // Another walk will follow, so this one goes on only to find more inputs.
    if (!found_.empty()) return absl::OkStatus();
    const bool own_state =
        !input.tensor().is_variable || (input.users().size() == 1 && !input.is_graph_output());
    if (!plan_.is_dynamic() && input.dim(axis) > 0 && HoldsRows(input.dim(axis), rows) &&
        rows.outer == 1 && !IsPerChunk(input) && !HasScalePerRow(input, axis) && own_state) {
      return absl::OkStatus();
    }
    return BadInput(Describe(node), " pairs the rows with those of ", Quoted(input.tensor().name),
                    ", which cannot be sliced");
  }

  // A list of sizes must follow the size of each chunk, at the rows' place and nowhere else.
  absl::Status CheckSizes(const Node& node, int slot, const Alignment& alignment) const {
    const Value list = node.input(slot);
    const SizeList sizes = lists_.Of(list);
    bool follows = !list || list.is_constant();
    if (slot == alignment.size_slot && alignment.size_entry < std::ssize(sizes)) {
      const Size& size = sizes[alignment.size_entry];
      // The end of a STRIDED_SLICE is masked, or is cut short by the kernel.
      const bool open = size.factor == -1 || node.code() == kStridedSlice;
      follows |=
          RowEntries(sizes).size() == (size.counts_rows ? 1 : 0) && (size.counts_rows || open);
    }
    return follows ? absl::OkStatus()
                   : BadInput(Describe(node), " takes a size that does not follow the rows");
  }

  // Walks back from an axis that is parallel to the rows, to the inputs that it comes from.
  void FindInputs(Value start, int start_axis) {
    std::vector<std::pair<Value, int>> pending = {{start, start_axis}};
    while (!pending.empty()) {
      const auto [value, axis] = pending.back();
      pending.pop_back();
      if (IsPerChunk(value) || !traced_.insert({value.id(), axis}).second) continue;
      if (value.is_graph_input() && value.dim(axis) == plan_.size) {
        found_.push_back({value.id(), axis});
      }
      const Node maker = value.producer();
      if (!maker || !IsWellFormed(maker)) continue;
      for (int slot = 0; slot < std::ssize(maker.op().inputs); ++slot) {
        const Value input = maker.input(slot);
        for (int source = 0; source < input.rank() && !input.is_constant(); ++source) {
          if (input.dim(source) == 1) continue;
          const std::optional<RowFlow> flow = FollowRows(maker, slot, {source}, lists_);
          if (flow && flow->result && flow->result->axis == axis)
            pending.emplace_back(input, source);
        }
      }
    }
  }

  void AddStep(const Node& node, const Alignment& alignment) {
    plan_.steps.push_back({node.id(), alignment});
    std::set<TensorId> sources;
    for (const TensorId input : node.op().inputs) {
      const auto found = sources_.find(input);
      if (found != sources_.end()) sources.insert(found->second.begin(), found->second.end());
    }
    for (const TensorId output : node.op().outputs) sources_[output] = sources;
  }

  void Postpone(const Node& node, const Node& cause) {
    plan_.finale.push_back(node.id());
    if (graph_.HasSideEffects(node.op())) waiting_effect_ = cause;
    for (const TensorId output : node.op().outputs) {
      if (output != kNoTensor) waits_for_[output] = cause;
    }
  }

  void NoteSources(Value result) {
    plan_.inputs_all_meet &= sources_.at(result.id()).size() == plan_.inputs.size();
  }

  absl::Status NeedWhole(Value value) {
    if (!IsPerChunk(value) || value.is_graph_input() || !needed_.insert(value.id()).second) {
      return absl::OkStatus();
    }
    if (!HasRows(value)) return BadInput(Describe(value.producer()), " returns the batch's shape");
    if (plan_.rows.at(value.id()).outer != 1) {
      return BadInput(Describe(value.producer()), " interleaves the rows");
    }
    plan_.results.push_back(value.id());
    NoteSources(value);
    return absl::OkStatus();
  }

  const Graph& graph_;
  const bool exact_;
  BatchPlan plan_;
  SizeLists lists_;
  // For each tensor that exists once for each chunk, the inputs that it comes from.
  absl::flat_hash_map<TensorId, std::set<TensorId>> sources_;
  // For each tensor that exists only after the last chunk, the reduction that makes it so.
  absl::flat_hash_map<TensorId, Node> waits_for_;
  // The same for the latest op with side effects, since those keep their order.
  Node waiting_effect_;
  absl::flat_hash_set<TensorId> needed_;
  absl::flat_hash_set<std::pair<TensorId, int>> traced_;
  std::vector<BatchInput> found_;
};

}  // namespace

bool OnlyRearranges(OpCode code) {
  return ops::IsReshape(code) || AnyOf<kCast, kDequantize, kQuantize, kTranspose>(code);
}

absl::StatusOr<BatchPlan> PlanBatch(const Graph& graph, BatchInput first, bool exact) {
  // Each round takes in the inputs that the last one met.
  constexpr int kMaxRounds = 64;
  std::vector<BatchInput> inputs = {first};
  for (int round = 0; round < kMaxRounds; ++round) {
    Planner planner(graph, inputs, exact);
    absl::StatusOr<BatchPlan> plan = planner.Run();
    if (planner.found().empty()) return plan;
    for (const BatchInput& input : planner.found()) {
      const bool is_new = std::ranges::count(inputs, input.tensor, &BatchInput::tensor) == 0;
      if (is_new) inputs.push_back(input);
    }
  }
  return BadInput("its rows meet those of other inputs in a chain of more than ", kMaxRounds);
}

}  // namespace litefit::passes
