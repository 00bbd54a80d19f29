#include "core/saved_model/signature.h"

#include <algorithm>
#include <map>

#include "absl/strings/match.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/saved_model/data_type.h"

namespace litefit::saved_model {
namespace {

constexpr absl::string_view kDefaultKey = "serving_default";
// Marks entries that are hooks for the loader, not signatures.
constexpr absl::string_view kInternalPrefix = "__saved_model_";
constexpr size_t kLongestList = 2000;

using Signatures = std::map<absl::string_view, const tf::Signature*>;

std::string ListKeys(const Signatures& signatures) {
  std::string list;
  for (const auto& [key, signature] : signatures) {
    if (list.size() > kLongestList) return list + ", ...";
    absl::StrAppend(&list, list.empty() ? "" : ", ", Quoted(key));
  }
  return list;
}

absl::StatusOr<std::vector<tf::Signature::Entry>> CheckAndSort(
    const google::protobuf::RepeatedPtrField<tf::Signature::Entry>& entries,
    absl::string_view kind) {
  for (const tf::Signature::Entry& entry : entries) {
    const std::string& tensor = entry.endpoint().tensor();
    if (tensor.empty() || tensor.front() == '^') {
      return BadInput(kind, " ", Quoted(entry.key()),
                      " is a sparse or composite tensor; export a signature with its dense parts");
    }
    if (entry.endpoint().type() == kResource) {
      return BadInput(kind, " ", Quoted(entry.key()), " is a resource, which cannot be frozen");
    }
  }
  std::vector<tf::Signature::Entry> sorted(entries.begin(), entries.end());
  std::ranges::stable_sort(sorted, {}, &tf::Signature::Entry::key);
  return sorted;
}

}  // namespace

absl::StatusOr<const tf::MetaGraph*> ChooseMetaGraph(const tf::SavedModel& model) {
  if (model.meta_graphs().empty()) return BadInput("saved_model.pb holds no graph");
  if (model.meta_graphs_size() == 1) return &model.meta_graphs(0);
  // Further tags, such as "tpu", mark a variant.
  const tf::MetaGraph* best = nullptr;
  for (const tf::MetaGraph& graph : model.meta_graphs()) {
    const auto& tags = graph.info().tags();
    if (std::find(tags.begin(), tags.end(), "serve") == tags.end()) continue;
    if (best == nullptr || tags.size() < best->info().tags_size()) best = &graph;
  }
  if (best != nullptr) return best;
  return BadInput("saved_model.pb holds ", model.meta_graphs_size(),
                  " graphs, and none has the tag 'serve'");
}

absl::StatusOr<ChosenSignature> ChooseSignature(const tf::MetaGraph& meta_graph,
                                                absl::string_view key) {
  Signatures signatures;
  for (const tf::MetaGraph::SignatureEntry& entry : meta_graph.signatures()) {
    if (!absl::StartsWith(entry.key(), kInternalPrefix))
      signatures[entry.key()] = &entry.signature();
  }
  if (signatures.empty()) {
    return BadInput("the SavedModel has no signature; pass one to tf.saved_model.save");
  }
  if (key.empty()) {
    key = signatures.size() == 1 ? signatures.begin()->first : kDefaultKey;
    if (!signatures.contains(key)) {
      return BadInput("choose a signature with --signature; the SavedModel has ",
                      ListKeys(signatures));
    }
  }
  const auto found = signatures.find(key);
  if (found == signatures.end()) {
    return BadInput("there is no signature ", Quoted(key), "; the SavedModel has ",
                    ListKeys(signatures));
  }
  if (found->second->outputs().empty())
    return BadInput("signature ", Quoted(key), " has no output");
  ChosenSignature chosen = {.key = std::string(key)};
  ASSIGN_OR_RETURN(chosen.inputs, CheckAndSort(found->second->inputs(), "input"));
  ASSIGN_OR_RETURN(chosen.outputs, CheckAndSort(found->second->outputs(), "output"));
  return chosen;
}

}  // namespace litefit::saved_model
