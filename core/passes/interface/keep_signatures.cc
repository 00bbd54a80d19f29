// --keep-signature: drops the other signatures, and the subgraphs that only they run. Variables
// that only those wrote are left for the freezing pass.

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "core/analysis/call_graph.h"
#include "core/base/text.h"
#include "core/passes/pass.h"
#include "core/passes/ports.h"
#include "core/passes/state/variables.h"

namespace litefit::passes {
namespace {

constexpr Label kLabel = {"keep-signature", "Drops the signatures that were not named."};

constexpr absl::string_view kFlag = "--keep-signature";

absl::Status CheckKeys(const ir::Model& model, const v1::Options& options) {
  std::vector<std::string> keys;
  keys.reserve(model.signatures.size());
  for (const ir::Signature& signature : model.signatures) keys.push_back(signature.key);
  for (const std::string& key : options.keep_signatures()) {
    if (absl::c_linear_search(keys, key)) continue;
    return BadInput(kFlag, ": the model has no signature ", Quoted(key), "; it has ",
                    keys.empty() ? "none" : ListNames(keys));
  }
  return absl::OkStatus();
}

// The first is a kept signature's. Subgraphs that nothing ran before are not ours to drop.
std::vector<int> GraphsToKeep(const ir::Model& model, const std::vector<bool>& ran_before) {
  std::vector<int> roots;
  roots.reserve(model.signatures.size());
  for (const ir::Signature& signature : model.signatures) roots.push_back(signature.graph);
  std::vector<int> order = {std::ranges::min(roots)};
  for (int index = 0; index < std::ssize(model.graphs); ++index) {
    if (!ran_before[index]) roots.push_back(index);
  }
  const std::vector<bool> runs = analysis::Reachable(model, roots);
  for (int index = 0; index < std::ssize(model.graphs); ++index) {
    if (runs[index] && index != order.front()) order.push_back(index);
  }
  return order;
}

void WarnOfLostWrites(const std::vector<Variable>& before, const ir::Model& model,
                      Journal& journal) {
  std::set<VariableKey> written;
  for (const Variable& variable : before) {
    if (!variable.writes.empty()) written.insert(variable.key);
  }
  std::vector<std::string> names;
  for (const Variable& variable : FindVariables(model)) {
    if (variable.writes.empty() && !variable.reads.empty() && written.contains(variable.key)) {
      names.push_back(variable.name());
    }
  }
  if (names.empty()) return;
  journal.Warn(absl::StrCat("Only signatures that ", kFlag, " dropped wrote ", ListNames(names),
                            ", so these variables are frozen at their initial values."));
}

absl::Status KeepSignatures(ir::Model& model, Job& job) {
  const v1::Options& options = job.request.options;
  if (options.keep_signatures().empty()) return absl::OkStatus();
  RETURN_IF_ERROR(CheckKeys(model, options));
  const auto is_dropped = [&](const ir::Signature& signature) {
    return !absl::c_linear_search(options.keep_signatures(), signature.key);
  };
  if (std::ranges::none_of(model.signatures, is_dropped)) return absl::OkStatus();

  const std::vector<Variable> variables = FindVariables(model);
  const std::vector<bool> ran_before = analysis::Reachable(model, analysis::EntryGraphs(model));
  for (const ir::Signature& signature : model.signatures) {
    if (is_dropped(signature)) job.journal.InterfaceChanged(kFlag, signature.key, "signature", "");
  }
  std::erase_if(model.signatures, is_dropped);
  KeepGraphs(GraphsToKeep(model, ran_before), model);
  WarnOfLostWrites(variables, model, job.journal);
  return absl::OkStatus();
}

}  // namespace

extern const Pass kKeepSignatures = {{&kLabel}, KeepSignatures};

}  // namespace litefit::passes
