#include "core/saved_model/dead_branches.h"

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/saved_model/attrs.h"
#include "core/saved_model/data_type.h"

namespace litefit::saved_model {
namespace {

// How many nodes may lie between a flag and its constant.
constexpr int kLongestWay = 400;

std::optional<bool> StoredFlag(const tf::Node& constant) {
  tf::Tensor tensor;
  if (!tensor.ParseFromString(GetAttr(constant, "value").tensor()) || tensor.type() != kBool ||
      !tensor.shape().dims().empty())
    return std::nullopt;
  if (!tensor.content().empty()) return tensor.content().front() != 0;
  return !tensor.bools().empty() && tensor.bools(0);
}

// Of a Switch or a Merge.
bool IsSecondOutput(const Value& value) {
  return value.index == 1 || value.port == "output_true" || value.port == "value_index";
}

class Pruner {
 public:
  explicit Pruner(Body& body) : body_(body), dead_(body.nodes.size(), false) {}

  void Run() && {
    for (int id = 0; id < std::ssize(body_.nodes); ++id) {
      const Node& node = body_.nodes[id];
      if (OldControlOp(node.message) != "Switch" || node.inputs.size() != 2) continue;
      if (const std::optional<bool> flag =
              KnownFlag(body_, node.inputs[1], [](int) { return false; }))
        taken_[id] = *flag;
    }
    if (taken_.empty()) return;
    Spread();
    // TensorFlow gives no value for such a result, and neither shall the frozen graph.
    if (std::ranges::any_of(body_.results, [this](const Value& value) { return IsDead(value); }) ||
        AsksWhichInput())
      return;
    for (int id = 0; id < std::ssize(body_.nodes); ++id) {
      if (!dead_[id]) Simplify(id);
    }
    for (int id = 0; id < std::ssize(body_.nodes); ++id) {
      if (dead_[id]) body_.nodes[id] = {};
    }
    // Converters take no Switch without its Merge.
    const auto bypass = [this](Value& value) {
      if (taken_.contains(value.node) && !dead_[value.node])
        value = Value(body_.nodes[value.node].inputs.front());
    };
    for (const int id : AllInOrder(body_)) std::ranges::for_each(body_.nodes[id].inputs, bypass);
    std::ranges::for_each(body_.results, bypass);
  }

 private:
  bool IsDead(const Value& value) const {
    const auto taken = taken_.find(value.node);
    return dead_[value.node] || (taken != taken_.end() && taken->second != IsSecondOutput(value));
  }
  bool IsMerge(int id) const { return OldControlOp(body_.nodes[id].message) == "Merge"; }

  // A Merge runs if any input comes, and a loop's next round does not come without its first.
  bool NeverRuns(int id) const {
    const Node& node = body_.nodes[id];
    if (IsMerge(id)) {
      return std::ranges::all_of(node.inputs, [this](const Value& input) {
        return IsDead(input) || OldControlOp(body_.nodes[input.node].message) == "NextIteration";
      });
    }
    return std::ranges::any_of(node.inputs, [this](const Value& input) { return IsDead(input); }) ||
           std::ranges::any_of(node.after, [this](int earlier) { return dead_[earlier]; });
  }

  void Spread() {
    std::vector<std::vector<int>> readers(body_.nodes.size());
    for (int id = 0; id < std::ssize(body_.nodes); ++id) {
      for (const Value& input : body_.nodes[id].inputs) readers[input.node].push_back(id);
      for (const int earlier : body_.nodes[id].after) readers[earlier].push_back(id);
    }
    std::vector<int> pending;
    for (const auto& [id, flag] : taken_) pending.push_back(id);
    while (!pending.empty()) {
      const int source = pending.back();
      pending.pop_back();
      for (const int id : readers[source]) {
        if (dead_[id] || !NeverRuns(id)) continue;
        dead_[id] = true;
        pending.push_back(id);
      }
    }
  }

  bool AsksWhichInput() const {
    const auto asks = [this](const Value& value) {
      return IsMerge(value.node) && IsSecondOutput(value);
    };
    return std::ranges::any_of(body_.results, asks) ||
           std::ranges::any_of(body_.nodes, [&](const Node& node) {
             return std::ranges::any_of(node.inputs, asks);
           });
  }

  void Simplify(int id) {
    Node& node = body_.nodes[id];
    std::erase_if(node.after, [this](int earlier) { return dead_[earlier]; });
    if (!IsMerge(id) ||
        std::erase_if(node.inputs, [this](const Value& input) { return IsDead(input); }) == 0)
      return;
    if (node.inputs.size() == 1) {
      const tf::Node merge = ReplaceOp(node, "Identity");
      AddAttr(node.message, "T") = GetAttr(merge, "T");
    } else if (tf::AttrValue* count = FindAttr(*node.message.mutable_attrs(), "N")) {
      count->set_number(std::ssize(node.inputs));
    }
  }

  Body& body_;
  std::vector<bool> dead_;
  // By Switch, its flag.
  absl::flat_hash_map<int, bool> taken_;
};

}  // namespace

std::optional<bool> KnownFlag(const Body& body, Value flag,
                              absl::FunctionRef<bool(int node)> is_relay) {
  bool negated = false;
  for (int step = 0; step < kLongestWay; ++step) {
    const Node& node = body.nodes[flag.node];
    const std::string& op = node.message.op();
    if (op == "Const") {
      const std::optional<bool> stored = StoredFlag(node.message);
      return stored ? std::optional(*stored != negated) : std::nullopt;
    }
    negated ^= op == "LogicalNot";
    // A placeholder that the signature feeds is an argument, and no node.
    const bool passes = op == "Identity" || op == "LogicalNot" || op == "PlaceholderWithDefault" ||
                        op == "Squeeze" || op == "Switch" || op == "Enter";
    const int slot = passes && !is_relay(flag.node) ? 0 : flag.index;
    if (!(passes || is_relay(flag.node)) || slot >= std::ssize(node.inputs)) break;
    flag = node.inputs[slot];
  }
  return std::nullopt;
}

void RemoveDeadBranches(Body& body) { Pruner(body).Run(); }

}  // namespace litefit::saved_model
