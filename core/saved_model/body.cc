#include "core/saved_model/body.h"

#include <numeric>
#include <utility>

#include "absl/strings/strip.h"

namespace litefit::saved_model {
namespace {

std::vector<int> PostOrder(const Body& body, const std::vector<int>& roots) {
  std::vector<bool> seen(body.nodes.size(), false);
  seen[Body::kArguments] = true;
  std::vector<int> order;
  // Each node on the way, and how many of its edges have been followed.
  std::vector<std::pair<int, size_t>> path;
  const auto enter = [&](int id) {
    if (!seen[id]) path.emplace_back(id, 0);
    seen[id] = true;
  };
  for (const int root : roots) {
    enter(root);
    while (!path.empty()) {
      const Node& node = body.nodes[path.back().first];
      const size_t edge = path.back().second++;
      if (edge < node.inputs.size()) {
        enter(node.inputs[edge].node);
      } else if (edge - node.inputs.size() < node.after.size()) {
        enter(node.after[edge - node.inputs.size()]);
      } else {
        order.push_back(path.back().first);
        path.pop_back();
      }
    }
  }
  return order;
}

}  // namespace

tf::Node ReplaceOp(Node& node, const char* op) {
  tf::Node old = std::exchange(node.message, {});
  node.message.set_name(old.name());
  node.message.set_op(op);
  node.replaced = true;
  return old;
}

absl::string_view OldControlOp(const tf::Node& node) { return absl::StripPrefix(node.op(), "Ref"); }

std::vector<int> AllInOrder(const Body& body) {
  std::vector<int> roots(body.nodes.size());
  std::iota(roots.begin(), roots.end(), 0);
  return PostOrder(body, roots);
}

std::vector<int> NeededInOrder(const Body& body) {
  std::vector<int> roots;
  roots.reserve(body.results.size());
  for (const Value& result : body.results) roots.push_back(result.node);
  return PostOrder(body, roots);
}

}  // namespace litefit::saved_model
