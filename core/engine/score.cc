#include "core/engine/score.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/ir/value.h"
#include "core/ops/traits.h"

namespace litefit::engine {
namespace {

using ir::Graph;
using ir::OpId;
using ir::TensorId;
using targets::Severity;

template <typename T>
void SortAndDeduplicate(std::vector<T>& values) {
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
}

// The ops that were added since `mark` and still live, then the older ones that were removed.
std::vector<OpId> EditedOps(const Graph& graph, const Graph::Mark& mark) {
  std::vector<OpId> edited;
  for (OpId id = mark.ops; id < graph.op_id_limit(); ++id) {
    if (graph.is_live(id)) edited.push_back(id);
  }
  for (const OpId id : graph.RemovedSince(mark)) {
    if (id < mark.ops) edited.push_back(id);
  }
  return edited;
}

// A reshape, or a step of the integer arithmetic that makes a GATHER's indices.
bool IsNearlyFree(ir::Node node) {
  using enum ir::OpCode;
  constexpr int kMaxSteps = 6;
  if (ops::IsReshape(node.code())) return true;
  for (int step = 0; step < kMaxSteps; ++step) {
    const ir::OpCode code = node.code();
    const ir::Value result = node.output();
    const bool arithmetic = code == kCast || code == kMul || code == kAdd || code == kSum;
    if ((!arithmetic && !ops::IsReshape(code)) || result.type() != ir::Type::kI32 ||
        node.graph().consumers(result.id()).size() != 1) {
      return false;
    }
    node = result.users().front();
    if (node.code() == kGather) return node.input(1) == result;
  }
  return false;
}

// Adds the findings of those `ops` that live, times `sign`.
void CountFindings(const Graph& graph, const std::vector<OpId>& ops, OpId first_new, int sign,
                   const Request& request, Score& score) {
  for (const OpId id : ops) {
    if (id >= graph.op_id_limit() || !graph.is_live(id)) continue;
    for (size_t target = 0; target < request.targets.size(); ++target) {
      Findings& findings = score.by_target[target];
      bool refused = false;
      for (const auto* rule : request.Inspect(target, graph, id)) {
        if (rule->severity == Severity::kWrong) findings.wrong += sign;
        if (rule->severity == Severity::kFatal) findings.fatal += sign;
        if (rule->severity == Severity::kWarning) findings.warnings += sign;
        refused |= rule->severity == Severity::kRefused;
        score.adds_hazard |= id >= first_new && IsHazard(rule);
      }
      if (!refused) continue;
      (IsNearlyFree({graph, id}) ? findings.refused_reshapes : findings.refused) += sign;
    }
  }
}

// The bytes of those `constants` that some op reads. Views of the same bytes are stored once.
int64_t LiveBytes(const Graph& graph, const std::vector<TensorId>& constants) {
  std::vector<std::pair<const char*, int64_t>> ranges;
  for (const TensorId id : constants) {
    if (id >= graph.tensor_count() || graph.consumers(id).empty()) continue;
    ranges.emplace_back(graph.tensor(id).data.data(), std::ssize(graph.tensor(id).data));
  }
  SortAndDeduplicate(ranges);
  int64_t bytes = 0;
  for (const auto& [start, size] : ranges) bytes += size;
  return bytes;
}

}  // namespace

Findings Score::total() const {
  Findings sum;
  for (const Findings& findings : by_target) {
    sum.wrong += findings.wrong;
    sum.fatal += findings.fatal;
    sum.refused += findings.refused;
    sum.refused_reshapes += findings.refused_reshapes;
    sum.warnings += findings.warnings;
  }
  return sum;
}

bool Score::EndangersATarget() const {
  return std::ranges::any_of(by_target, [](const Findings& findings) {
    return findings.wrong > 0 || (findings.wrong == 0 && findings.fatal > 0);
  });
}

bool Score::BetterThan(const Score& other) const {
  return std::tuple(total(), cost.Weight()) < std::tuple(other.total(), other.cost.Weight());
}

std::vector<OpId> NeighboursOfEdits(const Graph& graph, const Graph::Mark& mark) {
  std::vector<OpId> neighbours;
  const auto add = [&](OpId id) {
    if (id != ir::kNoOp && id < mark.ops) neighbours.push_back(id);
  };
  for (const OpId id : EditedOps(graph, mark)) {
    for (const TensorId input : graph.op(id).inputs) {
      if (input != ir::kNoTensor) add(graph.producer(input));
    }
    for (const TensorId output : graph.op(id).outputs) {
      if (output != ir::kNoTensor) std::ranges::for_each(graph.consumers(output), add);
    }
  }
  SortAndDeduplicate(neighbours);
  return neighbours;
}

bool IsWideBystander(const Graph& graph, OpId op, OpId subject) {
  constexpr size_t kMaxOperands = 64;
  const ir::Op& other = graph.op(op);
  return other.inputs.size() + other.outputs.size() > kMaxOperands && subject != ir::kNoOp &&
         other.lineage != graph.op(subject).lineage;
}

ScoredPatch UndoAndScore(Graph& graph, const Graph::Mark& mark, const Request& request,
                         OpId subject) {
  Score score{.by_target = decltype(Score::by_target)(request.targets.size())};
  std::vector<OpId> ops = EditedOps(graph, mark);
  const auto waits = [&](OpId id) { return IsWideBystander(graph, id, subject); };
  std::erase_if(ops, waits);
  std::vector<TensorId> constants;
  for (const OpId id : ops) {
    const ops::Cost cost = ops::CostOf({graph, id});
    graph.is_live(id) ? score.cost += cost : score.cost -= cost;
    for (const TensorId input : graph.op(id).inputs) {
      if (input != ir::kNoTensor && graph.tensor(input).constant) constants.push_back(input);
    }
  }
  SortAndDeduplicate(constants);
  std::ranges::remove_copy_if(NeighboursOfEdits(graph, mark), std::back_inserter(ops), waits);

  CountFindings(graph, ops, mark.ops, +1, request, score);
  score.cost.constant_bytes = LiveBytes(graph, constants);
  Graph::Patch patch = graph.Undo(mark);
  CountFindings(graph, ops, mark.ops, -1, request, score);
  score.cost.constant_bytes -= LiveBytes(graph, constants);
  return {std::move(patch), std::move(score)};
}

}  // namespace litefit::engine
