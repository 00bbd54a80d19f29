// --max-batch: runs the batch in chunks, to bound the size of intermediate tensors.

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "core/analysis/call_graph.h"
#include "core/analysis/data_flow.h"
#include "core/base/text.h"
#include "core/ops/refine.h"
#include "core/passes/batch/chunks.h"
#include "core/passes/batch/find_batch.h"
#include "core/passes/batch/peak_memory.h"
#include "core/passes/pass.h"
#include "core/passes/ports.h"

namespace litefit::passes {
namespace {

constexpr Label kLabel = {"split-batch", "Runs the batch in chunks, and joins their results."};

// A loop's savings are reported for a batch of so many chunks.
constexpr int64_t kExampleChunks = 16;

bool ReordersFloats(const Graph& graph, const BatchPlan& plan) {
  return std::ranges::any_of(plan.results, [&](TensorId id) {
    const Value result(graph, id);
    return !plan.rows.contains(id) && IsFloat(result.type()) &&
           !result.producer().Is(kReduceMax, kReduceMin);
  });
}

// Converters record FILL(SHAPE(x[?,1])) as [?,?], and rows cannot be followed through such sizes.
void SharpenShapes(Graph& graph) {
  SizeLists lists;
  for (const Node& node : ScheduledNodes(graph)) {
    ops::RefineResults(graph, node.id());
    if (lists.Add(node) || !ops::IsUnderstood(node)) continue;
    const Dims& input = node.input(0).shape();
    if (node.code() == kShape && !IsStatic(input)) {
      lists.AddShape(node, std::ranges::find(input, kUnknown) - input.begin(), 1);
    }
    if (!node.Is(kFill, kBroadcastTo, kReshape)) continue;
    const SizeList sizes = node.code() == kReshape
                               ? ReshapeTarget(node, lists)
                               : lists.Of(node.input(node.code() == kFill ? 0 : 1));
    Tensor& result = graph.mutable_tensor(node.output().id());
    if (std::ssize(sizes) != result.rank()) continue;
    for (int axis = 0; axis < result.rank(); ++axis) {
      const int64_t size = sizes[axis].counts_rows ? 0 : sizes[axis].factor.value_or(0);
      if (result.shape[axis] == kUnknown && size > 0 && std::in_range<int32_t>(size)) {
        result.shape[axis] = result.stored_shape[axis] = size;
      }
    }
  }
}

// Splits the batches of one entry graph.
class Splitter {
 public:
  Splitter(ir::Model& model, int graph, Job& job)
      : model_(model), index_(graph), job_(job), max_rows_(job.request.options.max_batch()) {}

  // The first input that holds a batch sets its size. Another input of that size whose rows never
  // meet the first's has a batch of its own.
  absl::Status Run() {
    SharpenShapes(graph());
    std::optional<int64_t> size;
    for (const TensorId input : BatchCandidates(graph())) {
      RETURN_IF_ERROR(job_.monitor.Poll());
      if (IsHandled(input) || (size && size != graph().tensor(input).shape[0])) continue;
      const absl::StatusOr<FoundBatch> batch =
          FindBatch(model_, index_, input, max_rows_, job_.request.options.exact_only());
      if (absl::IsFailedPrecondition(batch.status())) {
        job_.journal.Warn(absl::StrCat("--max-batch leaves the input ", Quoted(NameOf(input)),
                                       " whole: it holds the weights or the table of ",
                                       batch.status().message(), "."));
        continue;
      }
      if (size && ServesEarlierBatch(input, batch)) continue;
      if (!batch.ok()) return Refusal(input, batch.status());
      size = batch->size;
      handled_.push_back(input);
      if (batch->plan) RETURN_IF_ERROR(Refusal(input, Split(*batch->plan)));
    }
    return absl::OkStatus();
  }

 private:
  // Adding a loop moves the graphs.
  Graph& graph() { return model_.graphs[index_]; }

  bool IsHandled(TensorId input) const { return std::ranges::count(handled_, input) > 0; }

  std::string NameOf(TensorId input) const {
    for (const Port& port : AllInputs(model_)) {
      if (port.graph == index_ && port.tensor == input) return port.name;
    }
    return "";
  }

  absl::Status Refusal(TensorId input, const absl::Status& why) const {
    if (!absl::IsInvalidArgument(why)) return why;
    return BadInput("--max-batch cannot split the batch of ", Quoted(NameOf(input)), ": ",
                    why.message());
  }

  // Whether the input is shared by an earlier batch's rows, and only happens to be of its size.
  bool ServesEarlierBatch(TensorId input, const absl::StatusOr<FoundBatch>& batch) {
    const std::vector<bool> theirs = analysis::Downstream(graph(), handled_);
    const auto is_theirs = [&](TensorId id) { return id != kNoTensor && theirs[id]; };
    if (!batch.ok())
      return !std::ranges::equal(analysis::Downstream(graph(), {input}), theirs,
                                 [](bool own, bool other) { return !own || !other; });
    return batch->plan && std::ranges::any_of(batch->plan->steps, [&](const BatchPlan::Step& step) {
             return std::ranges::any_of(graph().op(step.op).inputs, is_theirs);
           });
  }

  absl::Status Split(const BatchPlan& plan) {
    for (const BatchInput& input : plan.inputs) handled_.push_back(input.tensor);
    if (plan.results.empty()) return absl::OkStatus();
    Label label = kLabel;
    if (ReordersFloats(graph(), plan)) label.fidelity = Fidelity::kRounding;
    const Site site = SiteOf(graph(), plan.steps.front().op);
    const Cost before = CostSince(graph(), {});
    job_.journal.Record(
        [entry = Describe(plan)](v1::Report& report) { *report.add_batch_splits() = entry; });
    RETURN_IF_ERROR(plan.is_dynamic() ? LoopOverChunks(plan, max_rows_, model_, index_, job_)
                                      : UnrollChunks(plan, max_rows_, graph(), job_));
    Cost cost = CostSince(graph(), {});
    if (plan.is_dynamic()) cost += CostSince(model_.graphs.back(), {});
    cost -= before;
    job_.journal.Applied(label, site, cost);
    Explain(plan);
    return absl::OkStatus();
  }

  v1::BatchSplit Describe(const BatchPlan& plan) {
    v1::BatchSplit entry;
    entry.set_subgraph(index_);
    for (const BatchInput& input : plan.inputs) entry.add_inputs(Printable(NameOf(input.tensor)));
    entry.set_loop(plan.is_dynamic());
    entry.set_rows(plan.is_dynamic() ? kExampleChunks * max_rows_ : plan.size);
    entry.set_peak_activation_bytes_before(
        plan.is_dynamic() ? PeakActivationBytes(graph(), plan, entry.rows(), /*sliced=*/false)
                          : PeakActivationBytes(graph()));
    if (plan.is_dynamic()) {
      entry.set_peak_activation_bytes_after(
          PeakActivationBytes(graph(), plan, max_rows_, /*sliced=*/true));
    }
    return entry;
  }

  void Explain(const BatchPlan& plan) {
    for (const OpId id : plan.finale) {
      const Op& op = graph().op(id);
      if (!ops::IsReduction(op.code) || !plan.rows.contains(op.input(0))) continue;
      job_.journal.Note(kLabel, absl::StrCat(Name(op.code),
                                             " runs on the whole batch: to merge it "
                                             "from parts would change its values."));
    }
    if (!plan.is_dynamic()) return;
    job_.journal.Warn(
        "The batch is dynamic, so --max-batch made a WHILE loop, which keeps part of the model on "
        "the CPU. "
        "--input-shape fixes the batch's size, and the chunks then need no loop.",
        engine::Journal::Entry::kDetail);
    if (!plan.inputs_all_meet) {
      job_.journal.Warn(
          "The inputs that --max-batch slices must have the same number of rows: one row is no "
          "longer broadcast rightly.",
          engine::Journal::Entry::kDetail);
    }
  }

  ir::Model& model_;
  const int index_;
  Job& job_;
  const int64_t max_rows_;
  std::vector<TensorId> handled_;
};

absl::Status SplitBatch(ir::Model& model, Job& job) {
  const int max_rows = job.request.options.max_batch();
  if (max_rows < 0) return BadInput("--max-batch must be positive, not ", max_rows);
  if (max_rows == 0) return absl::OkStatus();
  // The rewrites that follow a split can make its chunks impossible to recognise.
  std::string& note = model.notes["max_batch"];
  if (int earlier = 0; absl::SimpleAtoi(note, &earlier) && earlier <= max_rows)
    return absl::OkStatus();
  if (const auto& placeholders = model.graphs.front().placeholders; !placeholders.empty()) {
    return BadInput("--max-batch cannot split this model: LiteRT-LM takes its size ",
                    placeholders.front(),
                    " for a placeholder, which it does not patch inside a loop");
  }
  note = absl::StrCat(max_rows);
  for (const int graph : analysis::EntryGraphs(model))
    RETURN_IF_ERROR(Splitter(model, graph, job).Run());
  return absl::OkStatus();
}

}  // namespace

absl::Status MeasureSplits(const ir::Model& model, Job& job) {
  if (job.request.options.max_batch() == 0) return absl::OkStatus();
  auto splits = job.journal.Report().batch_splits();
  for (v1::BatchSplit& split : splits) {
    if (!split.loop()) {
      split.set_peak_activation_bytes_after(PeakActivationBytes(model.graphs[split.subgraph()]));
    }
    job.journal.Note(kLabel,
                     absl::StrCat("For a batch of ", split.rows(), ", activations peak at ",
                                  split.peak_activation_bytes_before(), " bytes before and ",
                                  split.peak_activation_bytes_after(), " after."));
  }
  job.journal.Record([splits](v1::Report& report) { *report.mutable_batch_splits() = splits; });
  return absl::OkStatus();
}

extern const Pass kSplitBatch = {{&kLabel}, SplitBatch};

}  // namespace litefit::passes
