#include "core/targets/target.h"

#include "core/targets/assess.h"
#include "core/targets/runtime.h"

namespace litefit::targets {
namespace {

class TableTarget final : public Target {
 public:
  explicit TableTarget(const Runtime& runtime) : runtime_(runtime) {}

  absl::string_view name() const override { return runtime_.name; }
  absl::string_view runtime_version() const override { return runtime_.version; }

  BrokenRules Inspect(const ir::Graph& graph, ir::OpId id,
                      const Settings& settings) const override {
    const Scene scene{runtime_, graph, settings};
    const OpView op(scene, id);
    BrokenRules broken;
    AddHazards(runtime_.load_hazards, op, broken);
    if (const Rule* refusal = Refusal(op)) {
      broken.push_back(refusal);
    } else if (!op.IsFolded()) {
      AddHazards(runtime_.hazards, op, broken);
    }
    return broken;
  }

  Assessment Assess(const ir::Model& model, const Settings& settings) const override {
    return AssessModel(runtime_, model, settings);
  }

 private:
  const Runtime& runtime_;
};

}  // namespace

absl::Span<const Target* const> AllTargets() {
  static const Target* const kTargets[] = {new TableTarget(Mldrift()), new TableTarget(Classic())};
  return kTargets;
}

}  // namespace litefit::targets
