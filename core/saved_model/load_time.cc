#include "core/saved_model/load_time.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/base/text.h"
#include "core/saved_model/inliner.h"
#include "core/saved_model/resources.h"

namespace litefit::saved_model {
namespace {

// A loader takes the first that there is. Each is of the form "^node".
std::vector<std::string> InitOps(const tf::MetaGraph& graph) {
  const auto run = [](absl::string_view name) { return absl::StrCat("^", NodeOf(name)); };
  std::vector<std::string> ops;
  for (const tf::MetaGraph::SignatureEntry& entry : graph.signatures()) {
    if (entry.key() != "__saved_model_init_op") continue;
    for (const auto& output : entry.signature().outputs())
      ops.push_back(run(output.endpoint().tensor()));
  }
  for (const absl::string_view key : {"saved_model_main_op", "legacy_init_op"}) {
    for (const tf::MetaGraph::Collection& collection : graph.collections()) {
      if (!ops.empty() || collection.key() != key) continue;
      for (const std::string& name : collection.value().nodes().names()) ops.push_back(run(name));
    }
  }
  return ops;
}

bool IsResource(const Node& node) {
  return !node.in_function && (IsVariable(node.message) || IsStaticTable(node.message));
}

bool SetsWhole(const Node& write, const tf::Node& resource) {
  const absl::string_view op = absl::StripSuffix(write.message.op(), "V2");
  if (IsVariable(resource))
    return (op == "Assign" || op == "AssignVariableOp") && write.inputs.size() == 2;
  return (op == "LookupTableImport" || op == "InitializeTable") && write.inputs.size() == 3;
}

class Loader {
 public:
  Loader(Body init, Body& graph, Program& program)
      : init_(std::move(init)), graph_(graph), program_(program) {
    // By node, the resource whose handle it gives.
    absl::flat_hash_map<int, int> handles;
    for (const int id : AllInOrder(init_)) {
      const Node& node = init_.nodes[id];
      if (IsResource(node)) handles[id] = id;
      for (int slot = 0; slot < std::ssize(node.inputs); ++slot) {
        const auto handle = handles.find(node.inputs[slot].node);
        if (handle == handles.end()) continue;
        const int resource = handle->second;
        const tf::Node& message = init_.nodes[resource].message;
        if (slot == 0 && PassesHandleOn(node.message)) {
          handles[id] = resource;
        } else if (!OnlyReads(node.message, slot, message, program_)) {
          writes_[message.name()].push_back(id);
        }
      }
    }
  }

  absl::StatusOr<LoadTime> Run() && {
    LoadTime values;
    for (const int id : NeededInOrder(graph_)) {
      const Node& resource = graph_.nodes[id];
      const auto writes =
          IsResource(resource) ? writes_.find(resource.message.name()) : writes_.end();
      if (writes == writes_.end()) continue;
      const Node& write = init_.nodes[writes->second.back()];
      if (writes->second.size() > 1 || !SetsWhole(write, resource.message) ||
          !IsResource(init_.nodes[write.inputs[0].node]))
        return Refuse(resource, write, "is no single, plain assignment");
      ASSIGN_OR_RETURN(const Value first, Copy(write.inputs[1], resource, write));
      if (IsVariable(resource.message)) {
        values.variables[id] = first;
      } else {
        values.tables[id].keys = first;
        ASSIGN_OR_RETURN(values.tables[id].values, Copy(write.inputs[2], resource, write));
      }
    }
    return values;
  }

 private:
  static absl::Status Refuse(const Node& resource, const Node& write, absl::string_view why) {
    return BadInput("on loading, the model's init op sets ",
                    IsVariable(resource.message) ? "variable " : "lookup table ",
                    Quoted(resource.message.name()), " with ", DescribeOp(write.message),
                    ", which ", why, "; it cannot be frozen");
  }

  bool Varies(const tf::Node& node) const {
    if (IsVariable(node) || IsPlainRead(node.op())) return false;
    const tf::OpType* type = program_.FindOpType(node.op());
    return type != nullptr ? type->is_stateful() : absl::StrContains(node.op(), "Random");
  }

  absl::StatusOr<Value> Copy(Value value, const Node& resource, const Node& write) {
    init_.results = {value};
    RETURN_IF_ERROR(program_.Spend(std::ssize(init_.nodes) / 8));
    const std::vector<int> order = NeededInOrder(init_);
    absl::flat_hash_map<int, int> copies;
    for (int next = static_cast<int>(graph_.nodes.size()); const int id : order)
      copies[id] = next++;
    for (const int id : order) {
      const tf::Node& source = init_.nodes[id].message;
      if (Varies(source))
        return Refuse(resource, write, absl::StrCat("depends on ", DescribeOp(source)));
      // Which of the two comes first is not known.
      if (IsResource(init_.nodes[id]) && source.name() != resource.message.name() &&
          writes_.contains(source.name())) {
        return Refuse(resource, write,
                      absl::StrCat("reads ", Quoted(source.name()), ", and that is set too"));
      }
      RETURN_IF_ERROR(program_.SpendOn(source));
      Node& copy = graph_.nodes.emplace_back(init_.nodes[id]);
      for (Value& input : copy.inputs) input.node = copies[input.node];
      for (int& earlier : copy.after) earlier = copies[earlier];
    }
    value.node = copies[value.node];
    return value;
  }

  Body init_;
  Body& graph_;
  Program& program_;
  // By the name of the resource, the nodes of `init_` that may change it.
  absl::flat_hash_map<std::string, std::vector<int>> writes_;
};

}  // namespace

absl::StatusOr<LoadTime> AddLoadTimeValues(Body& graph, Program& program) {
  ASSIGN_OR_RETURN(Body init, InlineGraph({}, InitOps(program.meta_graph()), program));
  return Loader(std::move(init), graph, program).Run();
}

}  // namespace litefit::saved_model
