#include "core/targets/target.h"

#include <bit>

#include "absl/algorithm/container.h"
#include "core/ops/op_def.h"
#include "core/targets/assess.h"
#include "core/targets/estimate.h"
#include "core/targets/interpreter.h"
#include "core/targets/kernels.h"
#include "core/targets/layout.h"
#include "core/targets/rules.h"
#include "core/targets/runtime.h"

namespace litefit::targets {
namespace {

BrokenRules InspectOn(const Scene& scene, OpId id) {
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

bool IsDynamic(const Graph& graph, absl::Span<const TensorId> ids) {
  return absl::c_any_of(ids, [&](TensorId id) {
    const Tensor& tensor = Value(graph, id).tensor();
    return !IsStatic(tensor.shape) &&
           UnknownDims(tensor.shape) > std::popcount(tensor.placeholder_axes);
  });
}

bool IsResizable(const Graph& graph) { return IsDynamic(graph, graph.inputs()); }

void AddHazards(const BrokenRules& more, BrokenRules& broken) {
  for (const Rule* rule : more) {
    if (IsHazard(rule) && !absl::c_linear_search(broken, rule)) broken.push_back(rule);
  }
}

// One runtime, or the worse of it and a variant that accepts more. Then ops are placed as the
// first places them, and the variant adds the hazards that only it meets. So does another back end
// of a host, and a second size of the dynamic dimensions, if `resizes`.
class TableTarget final : public Target {
 public:
  explicit TableTarget(const Runtime& runtime, const Runtime* variant = nullptr)
      : runtime_(runtime), variant_(variant), resizes_(runtime.limits.takes_batches) {}
  TableTarget(const Runtime& runtime, bool resizes) : runtime_(runtime), resizes_(resizes) {}

  const Identity& identity() const override { return runtime_.identity; }
  Limits limits() const override { return runtime_.limits; }

  BrokenRules Inspect(const Graph& graph, OpId id, const Settings& settings,
                      const Stranded* stranded) const override {
    BrokenRules broken = InspectOn({runtime_, graph, settings, stranded}, id);
    if (variant_ != nullptr && (stranded != nullptr || IsHost() || Differs(graph, id, settings)))
      AddHazards(InspectOn({*variant_, graph, settings, stranded}, id), broken);
    const Op& op = graph.op(id);
    if (resizes_ && (IsDynamic(graph, op.inputs) || IsDynamic(graph, op.outputs)) &&
        IsResizable(graph)) {
      ResizedTensors resized;
      AddHazards(InspectOn({runtime_, graph, settings, stranded, &resized}, id), broken);
    }
    return broken;
  }

  std::optional<int32_t> RefusedVersion(OpCode code) const override {
    const AcceptedOp* row = (variant_ != nullptr ? *variant_ : runtime_).Row(code);
    const int32_t newest =
        ops::NewestVersion(code, std::max(ops::Interpreter::kWeb, runtime_.interpreter));
    if (row == nullptr || row->max_version >= newest) return std::nullopt;
    return row->max_version + 1;
  }

  bool KnowsVersions(const ir::Model& model) const override {
    return !AnyNode(
        model, [&](const Node& node) { return IsUnknownVersion(node.op(), runtime_.interpreter); });
  }

  int32_t AcceptedVersion(OpCode code) const override {
    const AcceptedOp* row = runtime_.Row(code);
    return row != nullptr ? row->max_version : kAnyVersion;
  }

  bool LacksKernel(OpCode code) const override {
    return runtime_.lacks_kernel != nullptr && runtime_.lacks_kernel(code);
  }

  bool Miscopies(const Tensor& tensor) const override {
    return runtime_.miscopies != nullptr && runtime_.miscopies(tensor);
  }

  bool NeedsWhole(const Graph& graph, OpId id) const override {
    const Runtime& runtime = variant_ != nullptr ? *variant_ : runtime_;
    const Settings settings;
    return runtime.needs_whole != nullptr &&
           runtime.needs_whole(OpView({runtime, graph, settings}, id));
  }

  Assessment Assess(const ir::Model& model, const Settings& settings) const override {
    Assessment first = AssessModel(runtime_, model, settings);
    if (settings.stops_at_failure && first.verdict == Verdict::kFails) return first;
    const auto differs = [&](const Finding& finding) {
      return finding.op != kNoOp && Differs(model.graphs[finding.graph], finding.op, settings);
    };
    if (variant_ != nullptr && (IsHost() || absl::c_any_of(first.findings, differs))) {
      AddHazardsOf(AssessModel(*variant_, model, settings), first);
    }
    if (resizes_ && absl::c_any_of(model.graphs, IsResizable))
      AddHazardsOf(AssessModel(runtime_, model, settings, /*resized=*/true), first);
    return first;
  }

  Estimate EstimateCost(const ir::Model& model, const Assessment& assessment,
                        const Settings& settings) const override {
    return EstimateModel(runtime_, model, assessment, settings);
  }

  double SecondsOnGpu(const Graph& graph, OpId id, const Settings& settings) const override {
    const Scene scene = {
        .runtime = runtime_, .graph = graph, .settings = settings, .all_on_gpu = true};
    const OpView op(scene, id);
    return GpuSeconds(WorkOnGpu(op, FusionOf(op)));
  }

 private:
  bool IsHost() const { return runtime_.identity.scope == Identity::kHost; }

  bool Differs(const Graph& graph, OpId id, const Settings& settings) const {
    const OpCode code = graph.op(id).code;
    return variant_->Row(code) != runtime_.Row(code) &&
           Refusal(OpView({runtime_, graph, settings}, id)) !=
               Refusal(OpView({*variant_, graph, settings}, id));
  }

  const Runtime& runtime_;
  const Runtime* variant_ = nullptr;
  bool resizes_;
};

}  // namespace

int64_t GpuBytes(const Tensor& tensor, bool as_weights, const Settings& settings) {
  if (as_weights && tensor.quantization != nullptr) return ir::StoredBytes(tensor);
  const bool is_real = IsFloat(tensor.type) || tensor.quantization != nullptr;
  const int64_t channels = RuntimeLayout(tensor.stored_shape)[kChannels];
  const int64_t pixels = ElementCount(tensor.stored_shape) / std::max<int64_t>(channels, 1);
  return ir::Times(pixels, (channels + 3) / 4 * (is_real && settings.fp16 ? 8 : 16));
}

double Assessment::GpuWorkShare() const {
  if (verdict == Verdict::kFails) return 0;
  if (cpu_work + gpu_work > 0) return gpu_work / (cpu_work + gpu_work);
  return gpu_ops == total_ops ? 1 : 0;
}

Stranded FindStranded(const Assessment& assessment, const Graph& graph, int index) {
  Stranded stranded;
  for (const Finding& finding : assessment.findings) {
    if (finding.graph == index && finding.rule == &rules::kOutsidePartition) {
      stranded.insert(graph.op(finding.op).output());
    }
  }
  for (const Finding& finding : assessment.findings) {
    if (finding.graph == index && finding.op != kNoOp && IsHazard(finding.rule))
      stranded.erase(graph.op(finding.op).output());
  }
  return stranded;
}

absl::Span<const Target* const> AllTargets() {
  static const Runtime kAndroid[] = {OnAndroid(Classic(), ClassicOpenGl(), "classic-android"),
                                     OnAndroid(OpenCl216(), OpenGl216(), "classic-android@2.16"),
                                     OnAndroid(OpenCl212(), OpenGl212(), "classic-android@2.12")};
  static const Target* const kTargets[] = {new TableTarget(Mldrift(), &MldriftNative()),
                                           new TableTarget(Classic()),
                                           new TableTarget(MldriftNative()),
                                           new TableTarget(MldriftWeb()),
                                           new TableTarget(MldriftNative21()),
                                           new TableTarget(LitertLm()),
                                           new TableTarget(kAndroid[0]),
                                           new TableTarget(kAndroid[1]),
                                           new TableTarget(kAndroid[2]),
                                           new TableTarget(ClassicOpenGl()),
                                           new TableTarget(ClassicMetal()),
                                           new TableTarget(OpenGl216()),
                                           new TableTarget(OpenCl216()),
                                           new TableTarget(OpenGl212()),
                                           new TableTarget(OpenCl212()),
                                           new TableTarget(MediaPipeAndroid(), &MediaPipeOpenGl()),
                                           new TableTarget(MediaPipeIos())};
  return kTargets;
}

const Target* FindTarget(absl::string_view name) {
  const absl::Span<const Target* const> all = AllTargets();
  const auto* found = std::ranges::find(all, name, &Target::name);
  return found == all.end() ? nullptr : *found;
}

// OpenGL takes no batch, so its verdict is that at the stored sizes. But a model that leaves it
// nothing runs at any size, and must go on doing so.
std::vector<const Target*> OtherRuntimes(const ir::Model& model) {
  static const Target* const kResized[] = {new TableTarget(ClassicOpenGl(), /*resizes=*/true),
                                           new TableTarget(OpenGl216(), /*resizes=*/true)};
  std::vector<const Target*> others;
  absl::c_copy_if(AllTargets(), std::back_inserter(others), [](const Target* target) {
    return target->identity().scope != Identity::kRuntime &&
           target->identity().scope != Identity::kApp;
  });
  if (absl::c_any_of(model.graphs, IsResizable)) absl::c_copy(kResized, std::back_inserter(others));
  return others;
}

}  // namespace litefit::targets
