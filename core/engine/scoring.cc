#include "core/engine/scoring.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/ir/names.h"
#include "core/ops/traits.h"
#include "core/targets/phone.h"

namespace litefit::engine {
namespace {

using targets::Severity;

// In a price, so many bytes of the file count as one kernel, and the CPU's time counts this much.
constexpr double kStoredBytesPerKernel = 16384;
constexpr double kCpuWeight = 1.0 / 16;
// A difference below this is the rounding of a sum.
constexpr double kTick = 1e-12;

template <typename T>
void SortAndDeduplicate(std::vector<T>& values) {
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
}

// The ops that were added since `mark` and still live, then the older ones that were removed.
std::vector<OpId> EditedOps(const Graph& graph, const Graph::Mark& mark) {
  std::vector<OpId> edited;
  for (const Node node : LiveNodes(graph, mark.ops)) edited.push_back(node.id());
  for (const OpId id : graph.RemovedSince(mark)) {
    if (id < mark.ops) edited.push_back(id);
  }
  return edited;
}

// A reshape, or a step of the integer arithmetic that makes a GATHER's indices.
bool IsNearlyFree(Node node) {
  constexpr int kMaxSteps = 6;
  if (ops::IsReshape(node.code())) return true;
  for (int step = 0; step < kMaxSteps; ++step) {
    const OpCode code = node.code();
    const Value result = node.output();
    const bool arithmetic = code == kCast || code == kMul || code == kAdd || code == kSum;
    if ((!arithmetic && !ops::IsReshape(code)) || result.type() != Type::kI32 ||
        node.graph().consumers(result.id()).size() != 1) {
      return false;
    }
    node = result.users().front();
    if (node.code() == kGather) return node.input(1) == result;
  }
  return false;
}

double SecondsOf(const Graph& graph, OpId id, const Request& request) {
  return request.targets.front()->SecondsOnGpu(graph, id, request.settings);
}

OpScore ScoreOf(const Graph& graph, OpId id, const Request& request) {
  FindingsByTarget all(request.targets.size());
  for (size_t target = 0; Findings& findings : all) {
    bool refused = false;
    for (const auto* rule : request.Inspect(target++, graph, id)) {
      findings.wrong += rule->severity == Severity::kWrong;
      findings.fatal += rule->severity == Severity::kFatal;
      findings.warnings += rule->severity == Severity::kWarning;
      findings.formulas += rule->severity == Severity::kWarning && targets::IsAboutAFormula(rule);
      findings.about_half += targets::IsAboutHalf(rule);
      refused |= rule->severity == Severity::kRefused;
    }
    if (refused) ++(IsNearlyFree({graph, id}) ? findings.refused_reshapes : findings.refused);
  }
  return {std::move(all), SecondsOf(graph, id, request)};
}

bool JoinsConstants(const Node& node) {
  const auto is_stored = [](const Value& part) { return static_cast<bool>(StoredConstant(part)); };
  return node.Is(kConcatenation) && IsFloat(node.output().type()) &&
         std::ranges::all_of(node.inputs(), is_stored);
}

bool IsPortable(OpCode code) {
  return std::ranges::none_of(targets::AllTargets(), [code](const targets::Target* target) {
    return target->LacksKernel(code);
  });
}

// The older ops, not among `known`, that share an operand with an edited one. An op joins the
// kernel before it only as the one reader of its result.
std::vector<OpId> OtherReaders(const Graph& graph, const Graph::Mark& mark,
                               const std::vector<OpId>& edited, const std::vector<OpId>& known) {
  constexpr size_t kMaxReaders = 3;
  std::vector<OpId> readers;
  for (const OpId id : edited) {
    for (const TensorId input : graph.op(id).inputs) {
      if (input == kNoTensor || input >= mark.tensors || graph.producer(input) == kNoOp ||
          graph.consumers(input).size() > kMaxReaders)
        continue;
      for (const OpId reader : graph.consumers(input)) {
        if (reader < mark.ops && !ir::IsWide(graph.op(reader)) &&
            !std::ranges::binary_search(known, reader))
          readers.push_back(reader);
      }
    }
  }
  SortAndDeduplicate(readers);
  return readers;
}

void Count(const OpScore& op, int sign, Score& score) {
  for (size_t target = 0; target < op.findings.size(); ++target) {
    score.by_target[target].Add(op.findings[target], sign);
  }
  score.gpu_seconds += sign * op.gpu_seconds;
}

// The bytes of those `constants` that some op reads. Views of the same bytes are stored once.
int64_t LiveBytes(const Graph& graph, const std::vector<TensorId>& constants) {
  std::vector<std::pair<const char*, int64_t>> ranges;
  for (const TensorId id : constants) {
    if (id >= graph.tensor_count() || graph.consumers(id).empty()) continue;
    ranges.emplace_back(graph.tensor(id).data.place().data(), std::ssize(graph.tensor(id).data));
  }
  SortAndDeduplicate(ranges);
  int64_t bytes = 0;
  for (const auto& [start, size] : ranges) bytes += size;
  return bytes;
}

}  // namespace

void Findings::Add(const Findings& more, int times) {
  wrong += times * more.wrong;
  fatal += times * more.fatal;
  refused += times * more.refused;
  refused_reshapes += times * more.refused_reshapes;
  formulas += times * more.formulas;
  warnings += times * more.warnings;
  about_half += times * more.about_half;
}

Findings Score::total() const {
  Findings sum;
  for (const Findings& findings : by_target) sum.Add(findings);
  return sum;
}

bool Score::EndangersATarget() const {
  return std::ranges::any_of(by_target, [](const Findings& findings) {
    return findings.wrong > 0 || (findings.wrong == 0 && findings.fatal > 0);
  });
}

double Score::Price() const {
  const double stored = static_cast<double>(cost.constant_bytes) / kStoredBytesPerKernel;
  const double price = gpu_seconds + kCpuWeight * cpu_seconds + stored * targets::kKernelSeconds;
  return kTick * std::round(price / kTick);
}

std::vector<OpId> NeighboursOfEdits(const Graph& graph, const Graph::Mark& mark) {
  std::vector<OpId> neighbours;
  const auto add = [&](OpId id) {
    if (id != kNoOp && id < mark.ops) neighbours.push_back(id);
  };
  for (const OpId id : EditedOps(graph, mark)) {
    for (const TensorId input : graph.op(id).inputs) {
      if (input != kNoTensor) add(graph.producer(input));
    }
    for (const TensorId output : graph.op(id).outputs) {
      if (output != kNoTensor) std::ranges::for_each(graph.consumers(output), add);
    }
  }
  SortAndDeduplicate(neighbours);
  return neighbours;
}

bool IsWideNeighbour(const Graph& graph, OpId op, OpId subject) {
  const Op& other = graph.op(op);
  return ir::IsWide(other) && subject != kNoOp && other.lineage != graph.op(subject).lineage;
}

ScoredDraft UndoAndScore(Transaction& edit, const Request& request, OpId subject,
                         Baseline& baseline) {
  const Graph& graph = edit.graph();
  const Graph::Mark& mark = edit.start();
  Score score{.by_target = FindingsByTarget(request.targets.size())};
  std::vector<OpId> ops = EditedOps(graph, mark);
  const auto waits = [&](OpId id) { return IsWideNeighbour(graph, id, subject); };
  std::erase_if(ops, waits);
  std::vector<TensorId> constants;
  for (const OpId id : ops) {
    const ops::Cost cost = ops::CostOf({graph, id});
    graph.is_live(id) ? score.cost += cost : score.cost -= cost;
    score.cpu_seconds += (graph.is_live(id) ? 1 : -1) * targets::CpuSeconds({graph, id});
    score.copies_constants |= graph.is_live(id) && JoinsConstants({graph, id});
    if (!IsPortable(graph.op(id).code)) score.unportable_ops += graph.is_live(id) ? 1 : -1;
    for (const TensorId input : graph.op(id).inputs) {
      if (input != kNoTensor && graph.tensor(input).constant) constants.push_back(input);
    }
  }
  SortAndDeduplicate(constants);
  const std::vector<OpId> neighbours = NeighboursOfEdits(graph, mark);
  const std::vector<OpId> readers = OtherReaders(graph, mark, ops, neighbours);
  const auto count_readers = [&](int sign) {
    for (const OpId id : readers) score.gpu_seconds += sign * SecondsOf(graph, id, request);
  };
  std::ranges::remove_copy_if(neighbours, std::back_inserter(ops), waits);

  for (const OpId id : ops) {
    if (!graph.is_live(id)) continue;
    const OpScore own = ScoreOf(graph, id, request);
    Count(own, +1, score);
    score.adds_hazard |=
        id >= mark.ops && std::ranges::any_of(own.findings, [](const Findings& of_target) {
          return of_target.wrong + of_target.fatal > 0;
        });
  }
  score.cost.constant_bytes = LiveBytes(graph, constants);
  count_readers(+1);
  Draft draft = edit.Undo();
  count_readers(-1);
  for (const OpId id : ops) {
    if (id >= mark.ops) continue;
    const auto [known, is_new] = baseline.try_emplace(id);
    if (is_new) known->second = ScoreOf(graph, id, request);
    Count(known->second, -1, score);
  }
  score.cost.constant_bytes -= LiveBytes(graph, constants);
  return {std::move(draft), std::move(score)};
}

Score Weigh(Transaction& edit) {
  Baseline baseline;
  ScoredDraft scored = UndoAndScore(edit, edit.job().request, kNoOp, baseline);
  edit.Reopen(std::move(scored.draft));
  return std::move(scored.score);
}

}  // namespace litefit::engine
