#include "core/passes/merge_twins.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "core/engine/score.h"

namespace litefit::passes {
namespace {

// A parameter is made anew for each op, so it is known by its bytes.
constexpr size_t kMaxParameterBytes = 4096;

// For the result of a twin, that of the first such op.
using Originals = absl::flat_hash_map<TensorId, TensorId>;

// Equal for two ops that read the same values.
std::string KeyOf(const Node& node, const Originals& originals) {
  std::string key = absl::StrCat(static_cast<int>(node.code()), "v", node.op().version);
  for (const Value& input : node.inputs()) {
    const Tensor& tensor = input.tensor();
    if (HasPlainData(tensor) && !input.is_quantized() && tensor.data.size() <= kMaxParameterBytes) {
      absl::StrAppend(&key, ";", TypeAndShape(tensor), tensor.data.size(), ":", tensor.data.view());
    } else {
      const auto original = originals.find(input.id());
      absl::StrAppend(&key, ";", original == originals.end() ? input.id() : original->second);
    }
  }
  return key;
}

// The same for an op as it was built and as it is read back, with its defaults spelt out or not.
Attributes OptionsOf(const Node& node) {
  constexpr absl::string_view kOneByDefault[] = {
      opt::kDilationDFactor.name, opt::kDilationHFactor.name, opt::kDilationWFactor.name,
      opt::kPotScaleInt16.name};
  Attributes options;
  for (auto [name, value] : node.attributes().entries()) {
    if (auto* real = std::get_if<double>(&value)) *real = static_cast<float>(*real);
    const bool is_default =
        absl::c_linear_search(kOneByDefault, name)
            ? value == Attributes::Value(int64_t{1})
            : std::visit([]<typename T>(const T& held) { return held == T(); }, value);
    if (!is_default) options.Set(name, std::move(value));
  }
  return options;
}

void Merge(Graph& graph, const Node& first, const Node& twin, Job& job) {
  Transaction edit(graph, job);
  Builder b(graph, twin.id(), job.budget);
  b.Replace(twin.output(), first.output());
  if (!b.Commit().ok()) return;
  const engine::Score score = Weigh(edit);
  const auto is_unmoved = [](const engine::Findings& change) {
    return change == engine::Findings();
  };
  if (!std::ranges::all_of(score.by_target, is_unmoved) || score.Price() > 0) return;
  edit.Commit();
  job.journal.Applied(kMergeTwins, SiteOf(graph, twin.id()), score.cost);
}

}  // namespace

absl::Status MergeTwins(Graph& graph, Job& job) {
  if (job.request.Disables(kMergeTwins.name)) return absl::OkStatus();
  absl::flat_hash_map<size_t, OpId> firsts;
  Originals originals;
  std::vector<std::pair<OpId, OpId>> pairs;
  for (const OpId id : graph.Schedule()) {
    RETURN_IF_ERROR(job.monitor.Poll());
    const Node node(graph, id);
    const Value result = node.output();
    if (node.outputs().size() != 1 || result.is_graph_output() || StoredConstant(result) ||
        !ops::IsUnderstood(node))
      continue;
    const std::string key = KeyOf(node, originals);
    const Attributes options = OptionsOf(node);
    const Node first(graph, firsts.try_emplace(absl::HashOf(key, options), id).first->second);
    if (first == node || KeyOf(first, originals) != key || OptionsOf(first) != options ||
        first.output().shape() != result.shape() || first.output().type() != result.type() ||
        !SameQuantization(first.output(), result))
      continue;
    originals.emplace(result.id(), first.output().id());
    pairs.emplace_back(first.id(), id);
  }
  // A chain pays only as a whole, since a second reader parts its kernel.
  std::ranges::reverse(pairs);
  for (const auto& [first, twin] : pairs) {
    RETURN_IF_ERROR(job.monitor.Poll());
    if (graph.is_live(first) && graph.is_live(twin))
      Merge(graph, {graph, first}, {graph, twin}, job);
  }
  return absl::OkStatus();
}

}  // namespace litefit::passes
