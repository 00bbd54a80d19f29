// A Flex op needs TensorFlow's kernels in the app, and fails the accelerator's whole model. Those
// that builtin ops can express are written in them.
//
//   FlexTan(x)  =>  DIV(SIN(x), COS(x))

#include <algorithm>

#include "core/ops/refine.h"
#include "core/passes/custom/custom_op.h"

namespace litefit::passes {
namespace {

const Lowering* FindLowering(const Op& op) {
  if (op.code != kCustom || op.opaque) return nullptr;
  for (const absl::Span<const Lowering> table :
       {MathLowerings(), ArrayLowerings(), absl::MakeConstSpan(&kDetectionLowering, 1)}) {
    const auto* found = std::ranges::find(table, op.custom_name, &Lowering::name);
    if (found != table.end()) return found;
  }
  return nullptr;
}

engine::Candidate Lower(const Node& node, const Lowering& lowering, const v1::Options& asked,
                        Graph& graph, Builder& b) {
  if (asked.exact_only()) return Decline("it changes rounding, which --exact-only forbids");
  const Values inputs = node.inputs();
  const auto is_plain = [](Value x) {
    return x && !x.tensor().unranked && !x.tensor().is_variable;
  };
  if (inputs.size() != lowering.operands || !std::ranges::all_of(inputs, is_plain))
    return Decline("its operands are not understood");
  ASSIGN_OR_RETURN(const Attributes options, ReadCustomOptions(node.op()));
  engine::Candidate lowered = lowering.lower(inputs, options, b);
  RETURN_IF_ERROR(b.status());
  RETURN_IF_ERROR(lowered.status());
  if (!lowering.costly.empty() && !asked.require_full_gpu())
    return Decline(absl::StrCat(lowering.costly, "; --require-full-gpu allows that"),
                   kNeedsCostlyForms);
  const Values& results = lowered->values;
  // Old files record no shape for what a custom op returns.
  const auto is_unrecorded = [](Value old) { return old.rank() == 0; };
  const auto fits = [&](Value old, Value result) {
    return old && old.type() == result.type() && SameQuantization(old, result) &&
           (is_unrecorded(old) || ir::Compatible(old.shape(), result.shape()));
  };
  if (!std::ranges::equal(node.outputs(), results, fits))
    return Decline("its results do not fit it");
  for (size_t slot = 0; slot < results.size(); ++slot) {
    if (!is_unrecorded(node.output(slot))) continue;
    Tensor& record = graph.mutable_tensor(node.output(slot).id());
    record.set_shape(results[slot].shape());
    record.declared = nullptr;
  }
  return lowered;
}

absl::Status LowerCustomOps(ir::Model& model, Job& job) {
  for (Graph& graph : model.graphs) {
    const int64_t earlier = job.journal.changes();
    for (const Node custom : LiveNodes(graph)) {
      const OpId id = custom.id();
      if (job.journal.changes() > earlier) ops::RefineResults(graph, id);
      const Lowering* lowering = FindLowering(graph.op(id));
      if (lowering == nullptr || job.request.Disables(lowering->label->name) ||
          !job.request.HasFinding(graph, id))
        continue;
      RETURN_IF_ERROR(job.monitor.Poll());
      const auto form = [&](const Node& node, Builder& b, const Request& request) {
        return Lower(node, *lowering, request.options, graph, b);
      };
      engine::Apply(graph, id, *lowering->label, form, job).IgnoreError();
    }
    if (job.journal.changes() > earlier) graph.Renumber();
  }
  return absl::OkStatus();
}

}  // namespace

extern const Pass kLowerCustomOps = {
    {&kCustomAsBuiltin, &kUnrollDetections},
    LowerCustomOps,
    Trigger::kGain,
    targets::kListOf<rules::kUnresolvedCustomOp, rules::kMediaPipeOp>};

}  // namespace litefit::passes
