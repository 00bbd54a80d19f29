#include "core/passes/merge_twins.h"

#include <algorithm>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "core/base/status.h"
#include "core/engine/score.h"
#include "core/ir/constant.h"

namespace litefit::passes {
namespace {

// A parameter is made anew for each op, so it is known by its bytes.
constexpr size_t kMaxParameterBytes = 4096;

// Equal for two ops that read the same values.
std::string KeyOf(const Node& node) {
  std::string key = absl::StrCat(static_cast<int>(node.code()), "v", node.op().version);
  for (const Value& input : node.inputs()) {
    const ir::Tensor& tensor = input.tensor();
    if (ir::HasPlainData(tensor) && !input.is_quantized() &&
        tensor.data.size() <= kMaxParameterBytes) {
      absl::StrAppend(&key, ";", TypeAndShape(tensor), tensor.data.size(), ":", tensor.data.view());
    } else {
      absl::StrAppend(&key, ";", input.id());
    }
  }
  return key;
}

void Merge(ir::Graph& graph, const Node& first, const Node& twin, Job& job) {
  const ir::Graph::Mark mark = graph.mark();
  const int64_t used = job.budget.used();
  Builder b(graph, twin.id(), job.budget);
  b.Replace(twin.output(), first.output());
  const bool built = b.Commit().ok();
  engine::ScoredPatch scored = engine::UndoAndScore(graph, mark, job.request);
  if (!built || !std::ranges::all_of(scored.score.by_target, [](const engine::Findings& change) {
        return change == engine::Findings();
      }))
    return job.budget.Release(job.budget.used() - used);
  graph.Redo(std::move(scored.patch));
  job.journal.Applied(kMergeTwins, SiteOf(graph, twin.id()), scored.score.cost);
}

}  // namespace

absl::Status MergeTwins(ir::Graph& graph, Job& job) {
  if (job.request.Disables(kMergeTwins.name)) return absl::OkStatus();
  absl::flat_hash_map<size_t, ir::OpId> firsts;
  for (const ir::OpId id : graph.Schedule()) {
    RETURN_IF_ERROR(job.monitor.Poll());
    const Node node(graph, id);
    const Value result = node.output();
    if (!graph.is_live(id) || node.outputs().size() != 1 || result.is_graph_output() ||
        ir::StoredConstant(result) || !ops::IsUnderstood(node))
      continue;
    const std::string key = KeyOf(node);
    const Node first(graph, firsts.try_emplace(absl::HashOf(key), id).first->second);
    if (first != node && graph.is_live(first.id()) && KeyOf(first) == key &&
        first.attributes() == node.attributes() && first.output().shape() == result.shape())
      Merge(graph, first, node, job);
  }
  return absl::OkStatus();
}

}  // namespace litefit::passes
