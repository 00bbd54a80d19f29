#include "core/engine/loop.h"

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "core/base/status.h"

namespace litefit::engine {
namespace {

// Each commit improves the score of its neighbourhood, so the loop ends by itself. This cap is
// for rules that look further than that.
constexpr int64_t kMaxCommitsPerOp = 16;

// To keep an op on the CPU can bring another partition, with hazards of its own, to the GPU.
constexpr int kMaxPlacements = 24;

constexpr size_t kChangesPerCharge = 64;

using OpsByGraph = std::map<int, std::set<OpId>>;
using RuleTest = bool (*)(const targets::Rule*);

bool AnyRule(const targets::Rule* /*rule*/) { return true; }

void AddOpsWithFindings(const targets::Assessment& assessment, RuleTest counts, OpsByGraph& ops) {
  for (const targets::Finding& finding : assessment.findings) {
    if (finding.op != ir::kNoOp && counts(finding.rule)) ops[finding.graph].insert(finding.op);
  }
}

OpsByGraph OpsWithFindings(const std::vector<targets::Assessment>& assessments, RuleTest counts) {
  OpsByGraph ops;
  for (const targets::Assessment& assessment : assessments)
    AddOpsWithFindings(assessment, counts, ops);
  return ops;
}

// The ops on the GPU that break a target which could otherwise run the model.
OpsByGraph Breakers(const std::vector<targets::Assessment>& assessments) {
  OpsByGraph breakers;
  for (const targets::Assessment& assessment : assessments) {
    if (assessment.loads) AddOpsWithFindings(assessment, targets::IsHazard, breakers);
  }
  return breakers;
}

class Loop {
 public:
  Loop(ir::Model& model, Catalogue catalogue, const std::set<Root>& banned, Job& job)
      : model_(model), catalogue_(catalogue), banned_(banned), job_(job) {}

  absl::StatusOr<LoopResult> Run(const std::vector<targets::Assessment>& start) {
    // A formula is recognised best as the converter wrote it, so its guard comes first.
    for (const RuleTest counts : {targets::IsAboutAFormula, targets::IsAboutHalf, AnyRule}) {
      for (const auto& [index, ops] : OpsWithFindings(start, counts)) {
        RETURN_IF_ERROR(Sweep(index, {ops.begin(), ops.end()}, counts));
      }
    }
    for (int placements = 1;; ++placements) {
      std::vector<targets::Assessment> assessments =
          changes_.empty() ? start : job_.request.Assess(model_);
      const size_t before = changes_.size();
      for (const bool last_resort : {false, true}) {
        if (changes_.size() > before || placements > kMaxPlacements) break;
        for (const auto& [index, ops] : Breakers(assessments)) {
          RETURN_IF_ERROR(MendAsPlaced(index, ops, assessments, last_resort));
        }
      }
      if (changes_.size() == before) return LoopResult{std::move(changes_), std::move(assessments)};
    }
  }

 private:
  absl::StatusOr<bool> Improve(int index, Rewriter& rewriter, OpId op, bool last_resort) {
    const Graph& graph = model_.graphs[index];
    const Root root(index, graph.op(op).lineage);
    if (!graph.is_live(op) || banned_.contains(root)) return false;
    ASSIGN_OR_RETURN(std::optional<Change> change, rewriter.Improve(op, last_resort));
    if (!change) return false;
    changes_.push_back({root, SiteOf(graph, op), *std::move(change)});
    if (changes_.size() % kChangesPerCharge == 0) RETURN_IF_ERROR(job_.memory.Cover(model_));
    return true;
  }

  // Improves the ops that break a rule which `counts`. The last sweep meets ops that are cut off
  // from the GPU, so it starts no guard.
  absl::Status Sweep(int index, std::deque<OpId> work, RuleTest counts) {
    Graph& graph = model_.graphs[index];
    Rewriter rewriter(graph, catalogue_, job_);
    const size_t most_changes = changes_.size() + kMaxCommitsPerOp * graph.op_count();
    for (; !work.empty() && changes_.size() < most_changes; work.pop_front()) {
      const OpId op = work.front();
      if (!graph.is_live(op)) continue;
      const targets::BrokenRules rules = job_.request.Inspect(graph, op);
      if (std::ranges::none_of(rules, counts) ||
          (counts == AnyRule && std::ranges::all_of(rules, targets::IsAboutHalf)))
        continue;
      const Graph::Mark mark = graph.mark();
      ASSIGN_OR_RETURN(const bool changed, Improve(index, rewriter, op, /*last_resort=*/false));
      if (!changed) continue;
      const auto revisit = [&](OpId id) {
        if (!IsWideBystander(graph, id, op)) work.push_back(id);
      };
      std::ranges::for_each(NeighboursOfEdits(graph, mark), revisit);
      for (OpId added = mark.ops; added < graph.op_id_limit(); ++added) revisit(added);
    }
    return absl::OkStatus();
  }

  // Some hazards lie at the edge of the GPU's partition, which a sweep cannot see.
  absl::Status MendAsPlaced(int index, const std::set<OpId>& ops,
                            const std::vector<targets::Assessment>& assessments, bool last_resort) {
    Graph& graph = model_.graphs[index];
    Request request = job_.request;
    for (const targets::Assessment& assessment : assessments) {
      request.stranded.push_back(targets::FindStranded(assessment, graph, index));
    }
    Rewriter rewriter(graph, catalogue_, request, job_);
    for (const OpId op : ops) RETURN_IF_ERROR(Improve(index, rewriter, op, last_resort).status());
    return absl::OkStatus();
  }

  ir::Model& model_;
  Catalogue catalogue_;
  const std::set<Root>& banned_;
  Job& job_;
  std::vector<CommittedChange> changes_;
};

}  // namespace

absl::StatusOr<LoopResult> RunLoop(ir::Model& model, const std::vector<targets::Assessment>& start,
                                   Catalogue catalogue, const std::set<Root>& banned, Job& job) {
  return Loop(model, catalogue, banned, job).Run(start);
}

absl::Status ExplainLeftovers(ir::Model& model, const std::vector<targets::Assessment>& assessments,
                              Catalogue catalogue, Job& job) {
  for (const auto& [index, ops] : OpsWithFindings(assessments, AnyRule)) {
    Graph& graph = model.graphs[index];
    Rewriter rewriter(graph, catalogue, job);
    for (const OpId op : ops) {
      if (!job.request.HasFinding(graph, op)) continue;
      ASSIGN_OR_RETURN(job.tried[std::pair(index, op)], rewriter.Explain(op));
    }
  }
  return absl::OkStatus();
}

}  // namespace litefit::engine
