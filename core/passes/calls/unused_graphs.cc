#include "core/analysis/call_graph.h"
#include "core/ir/edit.h"
#include "core/passes/pass.h"

namespace litefit::passes {

void DropUnusedBodies(const std::vector<int>& bodies, ir::Model& model) {
  if (bodies.empty() || analysis::MayHaveUnseenCalls(model)) return;
  const std::vector<bool> suspect = analysis::Reachable(model, bodies);
  std::vector<int> roots = analysis::EntryGraphs(model);
  for (int index = 0; index < std::ssize(suspect); ++index) {
    if (!suspect[index]) roots.push_back(index);
  }
  const std::vector<bool> runs = analysis::Reachable(model, roots);
  std::vector<int> kept;
  for (int index = 0; index < std::ssize(runs); ++index) {
    if (runs[index]) kept.push_back(index);
  }
  KeepGraphs(kept, model);
}

}  // namespace litefit::passes
