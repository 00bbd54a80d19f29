#include "core/targets/target.h"

#include "absl/algorithm/container.h"
#include "core/ops/op_def.h"
#include "core/targets/assess.h"
#include "core/targets/rules.h"
#include "core/targets/runtime.h"

namespace litefit::targets {
namespace {

BrokenRules InspectOn(const Scene& scene, ir::OpId id) {
  const OpView op(scene, id);
  BrokenRules broken;
  scene.runtime.load_hazards.Find(op, broken);
  if (const Rule* refusal = Refusal(op)) {
    broken.push_back(refusal);
  } else if (!op.IsStranded()) {
    AddGpuHazards(op, broken);
  }
  return broken;
}

// One runtime, or the worse of it and a variant that accepts more. Then ops are placed as the
// first places them, and the variant adds the hazards that only it meets.
class TableTarget final : public Target {
 public:
  explicit TableTarget(const Runtime& runtime, const Runtime* variant = nullptr)
      : runtime_(runtime), variant_(variant) {}

  absl::string_view name() const override { return runtime_.name; }
  absl::string_view runtime_version() const override { return runtime_.version; }
  bool from_source() const override { return runtime_.from_source; }
  Limits limits() const override { return runtime_.limits; }

  BrokenRules Inspect(const ir::Graph& graph, ir::OpId id, const Settings& settings,
                      const Stranded* stranded) const override {
    BrokenRules broken = InspectOn({runtime_, graph, settings, stranded}, id);
    if (variant_ == nullptr || (stranded == nullptr && !Differs(graph, id, settings)))
      return broken;
    for (const Rule* rule : InspectOn({*variant_, graph, settings, stranded}, id)) {
      if (IsHazard(rule) && !absl::c_linear_search(broken, rule)) broken.push_back(rule);
    }
    return broken;
  }

  std::optional<int32_t> RefusedVersion(ir::OpCode code) const override {
    const AcceptedOp* row = (variant_ != nullptr ? *variant_ : runtime_).Row(code);
    const int32_t newest = ops::DefOf(code).newest_version;
    if (row == nullptr || row->max_version >= newest || newest == ops::OpDef::kNoLimit)
      return std::nullopt;
    return row->max_version + 1;
  }

  int32_t AcceptedVersion(ir::OpCode code) const override {
    const AcceptedOp* row = runtime_.Row(code);
    return row != nullptr ? row->max_version : kAnyVersion;
  }

  bool LacksKernel(ir::OpCode code) const override {
    return runtime_.lacks_kernel != nullptr && runtime_.lacks_kernel(code);
  }

  bool Miscopies(const ir::Tensor& tensor) const override {
    return runtime_.miscopies != nullptr && runtime_.miscopies(tensor);
  }

  bool NeedsWhole(const ir::Graph& graph, ir::OpId id) const override {
    const Runtime& runtime = variant_ != nullptr ? *variant_ : runtime_;
    const Settings settings;
    return runtime.needs_whole != nullptr &&
           runtime.needs_whole(OpView({runtime, graph, settings}, id));
  }

  Assessment Assess(const ir::Model& model, const Settings& settings) const override {
    Assessment first = AssessModel(runtime_, model, settings);
    const auto differs = [&](const Finding& finding) {
      return finding.op != ir::kNoOp && Differs(model.graphs[finding.graph], finding.op, settings);
    };
    if (variant_ != nullptr && absl::c_any_of(first.findings, differs)) {
      AddHazardsOf(AssessModel(*variant_, model, settings), first);
    }
    return first;
  }

 private:
  bool Differs(const ir::Graph& graph, ir::OpId id, const Settings& settings) const {
    const ir::OpCode code = graph.op(id).code;
    return variant_->Row(code) != runtime_.Row(code) &&
           Refusal(OpView({runtime_, graph, settings}, id)) !=
               Refusal(OpView({*variant_, graph, settings}, id));
  }

  const Runtime& runtime_;
  const Runtime* variant_;
};

}  // namespace

bool FollowsFromOthers(const Rule& rule) {
  return &rule == &rules::kOutsidePartition || &rule == &rules::kFloat16WeightsOnCpu;
}

double Assessment::GpuWorkShare() const {
  if (verdict == Verdict::kFails) return 0;
  if (cpu_work + gpu_work > 0) return gpu_work / (cpu_work + gpu_work);
  return gpu_ops == total_ops ? 1 : 0;
}

Stranded FindStranded(const Assessment& assessment, const ir::Graph& graph, int index) {
  Stranded stranded;
  for (const Finding& finding : assessment.findings) {
    if (finding.graph == index && finding.rule == &rules::kOutsidePartition) {
      stranded.insert(graph.op(finding.op).output());
    }
  }
  for (const Finding& finding : assessment.findings) {
    if (finding.graph == index && finding.op != ir::kNoOp && IsHazard(finding.rule))
      stranded.erase(graph.op(finding.op).output());
  }
  return stranded;
}

absl::Span<const Target* const> AllTargets() {
  static const Target* const kTargets[] = {new TableTarget(Mldrift(), &MldriftNative()),
                                           new TableTarget(Classic()),
                                           new TableTarget(MldriftNative()),
                                           new TableTarget(MldriftWeb()),
                                           new TableTarget(ClassicOpenGl()),
                                           new TableTarget(ClassicMetal())};
  return kTargets;
}

absl::Span<const Target* const> DefaultTargets() { return AllTargets().first(2); }

absl::Span<const Target* const> DistinctTargets() {
  static const Target* const kTargets[] = {AllTargets()[0], AllTargets()[1], AllTargets()[4],
                                           AllTargets()[5]};
  return kTargets;
}

}  // namespace litefit::targets
