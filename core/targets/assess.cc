#include "core/targets/assess.h"

#include <algorithm>
#include <functional>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "core/analysis/call_graph.h"
#include "core/analysis/patterns.h"
#include "core/ops/cost.h"
#include "core/ops/refine.h"
#include "core/ops/traits.h"
#include "core/targets/interpreter.h"
#include "core/targets/partition.h"
#include "core/targets/rules.h"

namespace litefit::targets {
namespace {

struct GraphAssessment {
  Assessment::Placement placement;
  std::vector<Finding> findings;
  int gpu_ops = 0;
  double cpu_work = 0;
  double gpu_work = 0;
  bool loads = true;
};

bool IsQuantizedActivation(const Tensor& tensor) {
  return !tensor.constant && tensor.quantization != nullptr && BitWidth(tensor.type) == 8;
}

// Rounding aside, ops that only move or convert quantised values give the CPU's results.
bool ComputesOnQuantized(const OpView& op) {
  return IsQuantizedActivation(op.out()) &&
         !op.Is(kQuantize, kGather, kReshape, kTranspose, kSlice, kStridedSlice, kTile);
}

// Folded ops count as refused while partitioning, and as delegated if all the others are.
Assessment::Placement Place(const Scene& scene, absl::Span<const OpId> schedule,
                            const std::vector<const Rule*>& refusals) {
  const bool all_accepted = std::ranges::none_of(refusals, [](const Rule* rule) { return rule; });
  std::vector<bool> accepted(refusals.size(), false);
  for (const OpId id : schedule) {
    accepted[id] = all_accepted || (refusals[id] == nullptr && !OpView(scene, id).IsFolded());
  }
  return Partition(scene.graph, schedule, accepted);
}

std::vector<bool> ReadOnCpu(const Graph& graph, absl::Span<const OpId> schedule,
                            const std::vector<bool>& on_gpu) {
  std::vector<bool> read(graph.tensor_count(), false);
  for (const OpId id : schedule) {
    for (const TensorId input : graph.op(id).inputs) {
      if (!on_gpu[id] && input != kNoTensor) read[input] = true;
    }
  }
  return read;
}

GraphAssessment AssessGraph(Scene scene, const ir::Model& model, int index) {
  const std::vector<OpId> schedule = scene.graph.Schedule();
  std::vector<const Rule*> refusals(scene.graph.op_id_limit(), nullptr);
  for (const OpId id : schedule) refusals[id] = Refusal(OpView(scene, id));

  GraphAssessment result{.placement = Place(scene, schedule, refusals)};
  const std::vector<bool>& on_gpu = result.placement.on_gpu;
  result.placement.read_on_cpu = ReadOnCpu(scene.graph, schedule, on_gpu);
  scene.on_gpu = &on_gpu;
  scene.read_on_cpu = &result.placement.read_on_cpu;
  bool warned_of_quantized = false;
  bool warned_of_external = false;
  for (const OpId id : schedule) {
    const OpView op(scene, id);
    BrokenRules broken;
    scene.runtime.load_hazards.Find(op, broken);
    if (HasDynamicResults(op.op(), model)) broken.push_back(&rules::kDynamicTensor);
    if (refusals[id] != nullptr && IsRejected({scene.graph, id}, model))
      broken.push_back(&rules::kRejectedOperands);
    result.loads &= broken.empty();
    (on_gpu[id] ? result.gpu_work : result.cpu_work) += WorkOf({scene.graph, id});
    if (on_gpu[id]) {
      ++result.gpu_ops;
      AddGpuHazards(op, broken);
      if (ComputesOnQuantized(op) && !std::exchange(warned_of_quantized, true)) {
        broken.push_back(&rules::kQuantizedInFloat);
      }
    } else {
      if (OverwrittenOnCpu(op)) broken.push_back(&rules::kOverwrittenOnCpu);
      const Rule* stranded =
          op.IsFolded() ? &rules::kFloat16WeightsOnCpu : &rules::kOutsidePartition;
      broken.push_back(refusals[id] != nullptr ? refusals[id] : stranded);
    }
    if (op.AnyTensor(std::mem_fn(&Tensor::external)) && !std::exchange(warned_of_external, true))
      broken.push_back(&rules::kExternalConstant);
    for (const Rule* rule : broken) result.findings.push_back({rule, index, id});
    if (scene.settings.stops_at_failure && index == 0 &&
        std::ranges::count(broken, Severity::kFatal, &Rule::severity) > 0)
      break;
  }
  return result;
}

// Whether each subgraph can run. One cannot if all its callers are composites on the GPU.
std::vector<bool> CountedGraphs(const ir::Model& model,
                                const std::vector<GraphAssessment>& graphs) {
  const auto is_on_gpu = [&](analysis::OpRef call) -> bool {
    return graphs[call.graph].placement.on_gpu[call.op];
  };
  std::vector<bool> counted;
  for (const std::vector<analysis::OpRef>& calls : analysis::Callers(model))
    counted.push_back(calls.empty() || !std::ranges::all_of(calls, is_on_gpu));
  for (const int entry : analysis::EntryGraphs(model)) counted[entry] = true;
  return counted;
}

bool IsComplete(const ir::Signature& signature, const Graph& graph) {
  return signature.inputs.size() == graph.inputs().size() &&
         signature.outputs.size() == graph.outputs().size();
}

// For the graphs that an app runs.
void AddPortFindings(const Limits& limits, const ir::Model& model,
                     std::vector<GraphAssessment>& graphs) {
  for (const int index : analysis::EntryGraphs(model)) {
    const Graph& graph = model.graphs[index];
    const auto add_if_any = [&](const Rule& rule, const auto& breaks) {
      if (std::ranges::any_of(graph.outputs(), breaks))
        graphs[index].findings.push_back({&rule, index});
    };
    if (!limits.shares_ports) {
      absl::flat_hash_set<TensorId> seen;
      add_if_any(rules::kInputIsOutput, [&](TensorId id) { return graph.IsInput(id); });
      // XNNPACK takes unpacked weights for its own, and leaves such an output unwritten.
      add_if_any(rules::kOutputFusedAway,
                 [&](TensorId id) { return analysis::IsUnpackedConstant({graph, id}); });
      add_if_any(rules::kRepeatedOutput, [&](TensorId id) { return !seen.insert(id).second; });
    }
    if (!limits.resizes_outputs)
      add_if_any(rules::kStaleOutputShape,
                 [&](TensorId id) { return ops::HasStaleShape(graph.tensor(id)); });
  }
}

// A model that does not start gives no wrong answers either.
Verdict VerdictOf(const Assessment& assessment) {
  const auto any = [&](Severity severity) {
    return std::ranges::any_of(assessment.findings, [&](const Finding& finding) {
      return finding.rule->severity == severity;
    });
  };
  if (any(Severity::kFatal)) return Verdict::kFails;
  if (any(Severity::kWrong)) return Verdict::kWrong;
  return assessment.gpu_ops == assessment.total_ops ? Verdict::kFull : Verdict::kPartial;
}

}  // namespace

double WorkOf(const Node& node) {
  const bool slices_all = node.code() == kSlice && node.input(0).sizes() == node.output().sizes();
  if (ops::IsReshape(node.code()) || slices_all) return 0;
  const ops::Cost cost = ops::CostOf(node);
  return static_cast<double>(cost.bytes_moved + cost.multiply_adds);
}

Assessment AssessModel(const Runtime& runtime, const ir::Model& model, const Settings& settings,
                       bool resized) {
  std::vector<GraphAssessment> graphs;
  graphs.reserve(model.graphs.size());
  for (const Graph& graph : model.graphs) {
    ResizedTensors tensors;
    const Scene scene = {runtime, graph, settings, nullptr, resized ? &tensors : nullptr};
    graphs.push_back(AssessGraph(scene, model, static_cast<int>(graphs.size())));
  }
  AddPortFindings(runtime.limits, model, graphs);
  for (const ir::Signature& signature : model.signatures) {
    if (runtime.incomplete_signature == nullptr) break;
    if (IsComplete(signature, model.graphs[signature.graph])) continue;
    graphs[signature.graph].findings.push_back({runtime.incomplete_signature, signature.graph});
    graphs[signature.graph].loads = false;
  }

  const std::vector<bool> counted = CountedGraphs(model, graphs);
  Assessment result;
  for (size_t index = 0; index < graphs.size(); ++index) {
    GraphAssessment& graph = graphs[index];
    graph.placement.counted = counted[index];
    result.placements.push_back(std::move(graph.placement));
    if (!counted[index]) continue;
    result.gpu_ops += graph.gpu_ops;
    result.total_ops += model.graphs[index].op_count();
    result.cpu_work += graph.cpu_work;
    result.gpu_work += graph.gpu_work;
    result.loads &= graph.loads;
    result.findings.insert(result.findings.end(), graph.findings.begin(), graph.findings.end());
  }
  const Rule* on_cpu = runtime.op_on_cpu;
  if (on_cpu == nullptr && std::ranges::any_of(model.graphs, &Graph::is_of_language_model))
    on_cpu = runtime.op_of_language_model_on_cpu;
  if (on_cpu != nullptr && result.gpu_ops < result.total_ops) result.findings.push_back({on_cpu});
  result.verdict = VerdictOf(result);
  if (result.verdict == Verdict::kFails) result.gpu_ops = 0;
  return result;
}

void AddHazardsOf(const Assessment& other, Assessment& assessment) {
  absl::flat_hash_set<std::tuple<const Rule*, int, OpId>> known;
  for (const auto& [rule, graph, op] : assessment.findings) known.insert({rule, graph, op});
  for (const auto& [rule, graph, op] : other.findings) {
    if (IsHazard(rule) && !known.contains(std::tuple(rule, graph, op)))
      assessment.findings.push_back({rule, graph, op});
  }
  assessment.verdict = VerdictOf(assessment);
  if (assessment.verdict == Verdict::kFails) assessment.gpu_ops = 0;
}

}  // namespace litefit::targets
