#include "core/report/analysis.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/ir/value.h"
#include "core/targets/half_precision.h"

namespace litefit::report {
namespace {

// A finding lists this many of its ops, and each op this many of its inputs and of its outputs.
constexpr int kMaxOccurrences = 5;
constexpr int kMaxOperands = 8;
// Every custom op may have a name, and so a finding, of its own.
constexpr int kMaxOccurrencesInAll = 2000;
constexpr int64_t kBytesPerFinding = 1024;

v1::Verdict VerdictOf(const targets::Assessment& assessment) {
  using enum targets::Verdict;
  if (assessment.is_right())
    return assessment.verdict == kFull ? v1::VERDICT_FULL : v1::VERDICT_PARTIAL;
  return assessment.verdict == kFails ? v1::VERDICT_FAILS : v1::VERDICT_WRONG;
}

// To whole microseconds, so that the order of a sum does not show.
double Rounded(double seconds) { return std::ceil(seconds * 1e6 - 1e-3) / 1e6; }

v1::Severity SeverityOf(const targets::Rule& rule) {
  if (!IsHazard(&rule)) return IsRefusal(&rule) ? v1::SEVERITY_REFUSED : v1::SEVERITY_WARNING;
  return rule.severity == targets::Severity::kFatal ? v1::SEVERITY_FATAL : v1::SEVERITY_WRONG;
}

void DescribeTensors(const Graph& graph, absl::Span<const TensorId> ids,
                     google::protobuf::RepeatedPtrField<v1::TensorInfo>& infos) {
  for (const TensorId id : ids.subspan(0, kMaxOperands)) {
    if (id != kNoTensor) *infos.Add() = DescribeTensor(graph.tensor(id));
  }
}

// By OpId, each op's place in the subgraph as it is written.
std::vector<int> WrittenIndices(const Graph& graph) {
  std::vector<int> indices(graph.op_id_limit(), -1);
  int next = 0;
  for (const OpId id : graph.Schedule()) indices[id] = next++;
  return indices;
}

// The letters of Assessment.placement, least grave first.
constexpr absl::string_view kPlacementLetters = "GCRWF";

char PlacementLetter(const targets::Rule& rule) {
  if (FollowsFromOthers(rule)) return 'C';
  if (!IsHazard(&rule)) return IsRefusal(&rule) ? 'R' : 'G';
  return rule.severity == targets::Severity::kFatal ? 'F' : 'W';
}

std::vector<std::string> Placement(const targets::Assessment& assessment,
                                   const std::vector<std::vector<int>>& indices) {
  std::vector<std::string> placement;
  for (size_t graph = 0; graph < indices.size(); ++graph) {
    const auto ops = std::ranges::count_if(indices[graph], [](int index) { return index >= 0; });
    placement.emplace_back(ops, assessment.placements[graph].counted ? 'G' : '-');
  }
  for (const auto& [rule, graph, op] : assessment.findings) {
    if (op == kNoOp || indices[graph][op] < 0) continue;
    char& letter = placement[graph][indices[graph][op]];
    letter = std::ranges::max(letter, PlacementLetter(*rule), {},
                              [](char known) { return kPlacementLetters.find(known); });
  }
  return placement;
}

v1::Crossings CountCrossings(const ir::Model& model, const targets::Assessment& assessment) {
  v1::Crossings crossings;
  for (size_t index = 0; const auto& [counted, on_gpu, runs, read_on_cpu] : assessment.placements) {
    const Graph& graph = model.graphs[index++];
    for (TensorId id = 0; counted && id < graph.tensor_count(); ++id) {
      const OpId maker = graph.producer(id);
      if (maker == kNoOp || StoredConstant({graph, id})) continue;
      const auto is_across = [&, &places = on_gpu](OpId reader) {
        return places[reader] != places[maker];
      };
      if (std::ranges::none_of(graph.consumers(id), is_across)) continue;
      crossings.set_count(crossings.count() + 1);
      crossings.set_bytes(std::min(crossings.bytes() + StoredBytes(graph.tensor(id)), kHuge));
    }
  }
  return crossings;
}

v1::Finding NewFinding(const targets::Rule& rule, const std::string& op) {
  v1::Finding finding;
  finding.set_id(std::string(rule.id));
  finding.set_severity(SeverityOf(rule));
  finding.set_op(op);
  finding.set_cause(std::string(rule.cause));
  finding.set_remedy(
      absl::StrCat(FollowsFromOthers(rule) ? "" : "At the source: ", rule.source_change));
  if (IsAboutHalf(&rule))
    finding.set_certainty(IsHazard(&rule) ? v1::CERTAINTY_CERTAIN : v1::CERTAINTY_POSSIBLE);
  return finding;
}

}  // namespace

v1::TensorInfo DescribeTensor(const Tensor& tensor) {
  v1::TensorInfo info;
  info.set_name(BoundedName(tensor.name));
  info.set_type(ir::Name(tensor.type));
  for (const int64_t dim : tensor.written_shape()) info.add_shape(static_cast<int32_t>(dim));
  info.set_constant(tensor.constant);
  return info;
}

absl::Status ChargeFor(const google::protobuf::Message& part, Monitor& monitor) {
  // As a message, and again as it is sent.
  return monitor.Charge(static_cast<int64_t>(part.SpaceUsedLong() + part.ByteSizeLong()));
}

v1::Assessment Totals(const targets::Assessment& assessment) {
  v1::Assessment result;
  result.set_verdict(VerdictOf(assessment));
  result.set_gpu_ops(assessment.gpu_ops);
  result.set_gpu_work_share(assessment.GpuWorkShare());
  result.set_work(assessment.cpu_work + assessment.gpu_work);
  result.set_total_ops(assessment.total_ops);
  v1::Estimate& cost = *result.mutable_cost();
  cost.set_cpu_seconds(Rounded(assessment.cost.cpu_seconds));
  if (assessment.verdict == targets::Verdict::kFails) return result;
  cost.set_kernels(static_cast<int32_t>(std::min<int64_t>(assessment.cost.kernels, INT32_MAX)));
  cost.set_shaders(static_cast<int32_t>(assessment.cost.shaders));
  cost.set_gpu_bytes(assessment.cost.gpu_bytes);
  cost.set_gpu_seconds(Rounded(assessment.cost.gpu_seconds));
  return result;
}

absl::StatusOr<v1::Assessment> Describe(const ir::Model& model,
                                        const targets::Assessment& assessment, Monitor& monitor) {
  int64_t occurrences_left = kMaxOccurrencesInAll;
  std::vector<std::pair<const targets::Rule*, v1::Finding>> groups;
  absl::flat_hash_map<std::pair<const targets::Rule*, std::string>, size_t> group_of;
  std::vector<std::vector<int>> indices(model.graphs.size());
  std::ranges::transform(model.graphs, indices.begin(), WrittenIndices);
  for (const auto& [rule, index, id] : assessment.findings) {
    const Graph& graph = model.graphs[index];
    const Op* op = id == kNoOp ? nullptr : &graph.op(id);
    const std::string name = op == nullptr || FollowsFromOthers(*rule) ? "" : DisplayName(*op);
    const auto [entry, is_new] = group_of.try_emplace({rule, name}, groups.size());
    if (is_new) {
      RETURN_IF_ERROR(monitor.Charge(kBytesPerFinding + 4 * std::ssize(name)));
      groups.emplace_back(rule, NewFinding(*rule, name));
    }
    v1::Finding& finding = groups[entry->second].second;
    finding.set_count(finding.count() + 1);
    if (finding.occurrences_size() == kMaxOccurrences || --occurrences_left < 0) continue;

    v1::Occurrence& occurrence = *finding.add_occurrences();
    occurrence.set_subgraph(index);
    occurrence.set_op_index(-1);
    if (op == nullptr) continue;
    occurrence.set_op_index(indices[index][id]);
    if (const std::optional<double> value = ValueThatBreaks(rule, {graph, id}))
      occurrence.set_value(*value);
    DescribeTensors(graph, op->inputs, *occurrence.mutable_inputs());
    DescribeTensors(graph, op->outputs, *occurrence.mutable_outputs());
    RETURN_IF_ERROR(ChargeFor(occurrence, monitor));
  }
  std::ranges::stable_sort(groups, std::greater(), [](const auto& group) {
    return std::pair(group.first->severity, !FollowsFromOthers(*group.first));
  });

  v1::Assessment result = Totals(assessment);
  *result.mutable_crossings() = assessment.verdict == targets::Verdict::kFails
                                    ? v1::Crossings()
                                    : CountCrossings(model, assessment);
  for (auto& group : groups) *result.add_findings() = std::move(group.second);
  for (std::string& letters : Placement(assessment, indices)) {
    result.add_placement(std::move(letters));
  }
  return result;
}

absl::StatusOr<v1::ModelSummary> Summarize(const ir::Model& model, int64_t size_bytes,
                                           Monitor& monitor) {
  v1::ModelSummary summary;
  summary.set_size_bytes(size_bytes);
  summary.set_subgraphs(static_cast<int32_t>(model.graphs.size()));
  for (const Graph& graph : model.graphs) summary.set_ops(summary.ops() + graph.op_count());
  if (model.graphs.empty()) return summary;
  const Graph& main = model.graphs.front();
  for (const auto& [ids, infos] : {std::pair(main.inputs(), summary.mutable_inputs()),
                                   std::pair(main.outputs(), summary.mutable_outputs())}) {
    for (const TensorId id : ids)
      RETURN_IF_ERROR(ChargeFor(*infos->Add() = DescribeTensor(main.tensor(id)), monitor));
  }
  return summary;
}

}  // namespace litefit::report
