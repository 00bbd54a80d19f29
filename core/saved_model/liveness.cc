#include "core/saved_model/liveness.h"

#include <map>
#include <set>
#include <utility>

#include "absl/strings/strip.h"
#include "core/saved_model/attrs.h"

namespace litefit::saved_model {
namespace {

// The index of an edge that only orders two nodes.
constexpr int kControl = -1;

// What any caller needs of a function counts for all.
class Liveness {
 public:
  explicit Liveness(const FrozenFunctions& functions) : functions_(functions) {}

  std::vector<bool> Of(const Body& graph) && {
    for (const Value& result : graph.results) Need(graph, result);
    while (!pending_.empty()) {
      const auto [site, index] = pending_.back();
      pending_.pop_back();
      Follow(site, index);
    }
    std::vector<bool> live(graph.nodes.size(), false);
    for (const auto& [site, indices] : needed_) {
      if (site.first == &graph) live[site.second] = true;
    }
    return live;
  }

 private:
  // A node in its body.
  using Site = std::pair<const Body*, int>;

  static const Node& NodeAt(Site site) { return site.first->nodes[site.second]; }
  static absl::string_view OpAt(Site site) {
    return absl::StripPrefix(NodeAt(site).message.op(), "Stateless");
  }

  void Need(Site site, int index) {
    if (needed_[site].insert(index).second) pending_.emplace_back(site, index);
  }
  void Need(const Body& body, const Value& value) { Need({&body, value.node}, value.index); }
  void NeedAt(const Body& body, const std::vector<Value>& values, int index) {
    if (index >= 0 && index < std::ssize(values)) Need(body, values[index]);
  }

  // A loop's argument is also its result of the round before.
  void NeedArgument(Site caller, int index) {
    if (OpAt(caller) == "While") return Need(caller, index);
    NeedAt(*caller.first, NodeAt(caller).inputs, index + 1);
  }

  void Enter(Site caller, const std::string& name, int result) {
    const auto found = functions_.find(name);
    if (found == functions_.end()) return;
    const Body& body = found->second.body;
    NeedAt(body, body.results, result);
    if (!callers_[&body].insert(caller).second) return;
    for (const int index : needed_[{&body, Body::kArguments}]) NeedArgument(caller, index);
  }

  void Follow(Site site, int index) {
    const Node& node = NodeAt(site);
    const absl::string_view op = OpAt(site);
    if (site.second == Body::kArguments) {
      for (const Site& caller : callers_[site.first]) NeedArgument(caller, index);
    } else if (op == "While") {
      NeedAt(*site.first, node.inputs, index);
      Enter(site, GetAttr(node.message, "cond").function().name(), 0);
      Enter(site, GetAttr(node.message, "body").function().name(), index);
    } else if (op == "If" || op == "Case") {
      NeedAt(*site.first, node.inputs, 0);
      for (const tf::Attr& attr : node.message.attrs()) {
        Enter(site, attr.value().function().name(), index);
        for (const auto& branch : attr.value().list().functions())
          Enter(site, branch.name(), index);
      }
    } else if (followed_.insert(site).second) {
      for (const Value& input : node.inputs) Need(*site.first, input);
    } else {
      return;
    }
    for (const int earlier : node.after) Need({site.first, earlier}, kControl);
  }

  const FrozenFunctions& functions_;
  // The outputs of each node that are needed.
  std::map<Site, std::set<int>> needed_;
  std::vector<std::pair<Site, int>> pending_;
  std::set<Site> followed_;
  std::map<const Body*, std::set<Site>> callers_;
};

}  // namespace

std::vector<bool> LiveNodes(const Body& graph, const FrozenFunctions& functions) {
  return Liveness(functions).Of(graph);
}

}  // namespace litefit::saved_model
