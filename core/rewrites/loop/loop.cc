#include "core/rewrites/loop/loop.h"

#include <deque>
#include <map>
#include <utility>

#include "core/base/status.h"

namespace litefit::rewrites {
namespace {

using ir::Graph;
using ir::OpId;

// Each commit improves the score of its neighbourhood, so the loop ends by itself. These caps are
// for rules that look further than that.
constexpr int kMaxSweeps = 8;
constexpr int64_t kMaxCommitsPerOp = 16;

std::deque<OpId> OpsWithFindings(const Graph& graph, const Request& request) {
  std::deque<OpId> ops;
  for (const OpId op : graph.Schedule()) {
    if (request.HasFinding(graph, op)) ops.push_back(op);
  }
  return ops;
}

absl::Status ImproveGraph(Graph& graph, Catalogue catalogue, const std::set<Site>& banned, Job& job,
                          std::vector<CommittedChange>& changes) {
  const size_t most_changes = changes.size() + kMaxCommitsPerOp * graph.op_count();
  // The last sweep finds nothing to do, as a second run over the result would.
  for (int sweep = 0; sweep < kMaxSweeps; ++sweep) {
    Rewriter rewriter(graph, catalogue, job);
    const size_t changes_before = changes.size();
    std::deque<OpId> work = OpsWithFindings(graph, job.request);
    for (; !work.empty() && changes.size() < most_changes; work.pop_front()) {
      const OpId op = work.front();
      const Site site = SiteOf(graph, op);
      if (!graph.is_live(op) || banned.contains(site) || !job.request.HasFinding(graph, op)) {
        continue;
      }
      const Graph::Mark mark = graph.mark();
      ASSIGN_OR_RETURN(std::optional<Change> change, rewriter.Improve(op));
      if (!change) continue;
      changes.push_back({site, *std::move(change)});
      for (const OpId neighbour : NeighboursOfEdits(graph, mark)) work.push_back(neighbour);
      for (OpId added = mark.ops; added < graph.op_id_limit(); ++added) work.push_back(added);
    }
    if (changes.size() == changes_before) break;
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<CommittedChange>> RunLoop(ir::Model& model, Catalogue catalogue,
                                                     const std::set<Site>& banned, Job& job) {
  std::vector<CommittedChange> changes;
  for (Graph& graph : model.graphs) {
    RETURN_IF_ERROR(ImproveGraph(graph, catalogue, banned, job, changes));
  }
  return changes;
}

absl::Status ExplainLeftovers(ir::Model& model, const std::vector<targets::Assessment>& assessments,
                              Catalogue catalogue, Job& job) {
  std::map<int, std::set<OpId>> ops_by_graph;
  for (const targets::Assessment& assessment : assessments) {
    for (const targets::Finding& finding : assessment.findings) {
      if (finding.op != ir::kNoOp) ops_by_graph[finding.graph].insert(finding.op);
    }
  }
  for (const auto& [index, ops] : ops_by_graph) {
    Graph& graph = model.graphs[index];
    Rewriter rewriter(graph, catalogue, job);
    for (const OpId op : ops) {
      if (job.request.HasFinding(graph, op)) RETURN_IF_ERROR(rewriter.Explain(op));
    }
  }
  return absl::OkStatus();
}

}  // namespace litefit::rewrites
