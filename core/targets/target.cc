#include "core/targets/target.h"

#include "core/targets/assess.h"
#include "core/targets/interpreter.h"
#include "core/targets/rules.h"
#include "core/targets/runtime.h"

namespace litefit::targets {
namespace {

class TableTarget final : public Target {
 public:
  explicit TableTarget(const Runtime& runtime) : runtime_(runtime) {}

  absl::string_view name() const override { return runtime_.name; }
  absl::string_view runtime_version() const override { return runtime_.version; }

  BrokenRules Inspect(const ir::Graph& graph, ir::OpId id, const Settings& settings,
                      const Stranded* stranded) const override {
    const Scene scene{runtime_, graph, settings, stranded};
    const OpView op(scene, id);
    BrokenRules broken;
    AddHazards(runtime_.load_hazards, op, broken);
    if (const Rule* refusal = Refusal(op)) {
      broken.push_back(refusal);
    } else if (!op.IsStranded()) {
      AddGpuHazards(op, broken);
    }
    return broken;
  }

  std::optional<int32_t> RefusedVersion(ir::OpCode code) const override {
    const auto* row = std::ranges::find(runtime_.ops, code, &AcceptedOp::code);
    if (row == runtime_.ops.end() || row->max_version >= NewestVersion(code) ||
        NewestVersion(code) == kAnyVersion)
      return std::nullopt;
    return row->max_version + 1;
  }

  bool Miscopies(const ir::Tensor& tensor) const override {
    return runtime_.miscopies != nullptr && runtime_.miscopies(tensor);
  }

  Assessment Assess(const ir::Model& model, const Settings& settings) const override {
    return AssessModel(runtime_, model, settings);
  }

 private:
  const Runtime& runtime_;
};

}  // namespace

Stranded FindStranded(const Assessment& assessment, const ir::Graph& graph, int index) {
  Stranded stranded;
  for (const Finding& finding : assessment.findings) {
    if (finding.graph == index && finding.rule == &rules::kOutsidePartition) {
      stranded.insert(graph.op(finding.op).output());
    }
  }
  return stranded;
}

absl::Span<const Target* const> AllTargets() {
  static const Target* const kTargets[] = {new TableTarget(Mldrift()), new TableTarget(Classic())};
  return kTargets;
}

}  // namespace litefit::targets
