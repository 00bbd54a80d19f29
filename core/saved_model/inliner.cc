#include "core/saved_model/inliner.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/text.h"
#include "core/saved_model/attrs.h"
#include "core/saved_model/data_type.h"
#include "core/saved_model/dead_branches.h"
#include "core/saved_model/resources.h"

namespace litefit::saved_model {
namespace {

bool IsControl(absl::string_view input) { return absl::StartsWith(input, "^"); }

// "node" and "node:0" are one tensor.
absl::string_view Canonical(absl::string_view tensor) { return absl::StripSuffix(tensor, ":0"); }

bool IsCall(const tf::Node& node) {
  return node.op() == "PartitionedCall" || node.op() == "StatefulPartitionedCall";
}

bool IsOldControlFlow(const tf::Node* node) { return PassesHandleOn(*node); }

// The names of the graph, or of one call of a function.
struct Scope {
  absl::flat_hash_map<absl::string_view, Value> arguments;
  absl::flat_hash_map<absl::string_view, int> nodes;
};

class Inliner {
 public:
  explicit Inliner(Program& program) : program_(program) {}

  absl::StatusOr<Body> Graph(const std::vector<std::string>& feeds,
                             const std::vector<std::string>& fetches) && {
    Scope scope;
    for (int index = 0; const std::string& feed : feeds) {
      scope.arguments.emplace(Canonical(feed), Value{Body::kArguments, "", index++});
    }
    ASSIGN_OR_RETURN(const std::vector<const tf::Node*> nodes, Reachable(scope, fetches));
    RETURN_IF_ERROR(AddNodes(nodes, 0, scope));
    for (const std::string& fetch : fetches) {
      if (IsControl(fetch)) continue;
      ASSIGN_OR_RETURN(body_.results.emplace_back(), Lookup(scope, fetch));
    }
    return Finish();
  }

  absl::StatusOr<Body> Function(const tf::Function& function, int depth) && {
    ASSIGN_OR_RETURN(body_.results, Expand(function, Body::kArguments, depth));
    return Finish();
  }

 private:
  // In the order of the file.
  absl::StatusOr<std::vector<const tf::Node*>> Reachable(const Scope& scope,
                                                         const std::vector<std::string>& fetches) {
    absl::flat_hash_set<const tf::Node*> reached;
    std::vector<absl::string_view> pending(fetches.begin(), fetches.end());
    while (!pending.empty()) {
      const absl::string_view tensor = pending.back();
      pending.pop_back();
      if (scope.arguments.contains(Canonical(absl::StripPrefix(tensor, "^")))) continue;
      const tf::Node* node = program_.FindNode(NodeOf(tensor));
      if (node == nullptr) return Malformed("the graph has no node ", Quoted(NodeOf(tensor)));
      if (!reached.insert(node).second) continue;
      pending.insert(pending.end(), node->inputs().begin(), node->inputs().end());
    }
    std::vector<const tf::Node*> nodes;
    for (const tf::Node& node : program_.meta_graph().graph().nodes()) {
      if (reached.contains(&node)) nodes.push_back(&node);
    }
    return nodes;
  }

  // Adds the function's nodes, whose arguments are the outputs of `arguments`, and gives its
  // results.
  absl::StatusOr<std::vector<Value>> Expand(const tf::Function& function, int arguments,
                                            int depth) {
    const tf::OpType& type = function.type();
    if (depth > kDeepestCall) {
      return BadInput("function ", Quoted(type.name()), " calls itself, or lies more than ",
                      kDeepestCall, " calls deep, so it cannot be inlined");
    }
    if (!type.attrs().empty()) {
      return BadInput("function ", Quoted(type.name()), " is a template, which cannot be inlined");
    }
    RETURN_IF_ERROR(program_.SpendOn(function));
    Scope scope;
    for (int index = 0; const tf::OpType::Port& port : type.inputs()) {
      scope.arguments.emplace(port.name(), Value{arguments, "", index++});
    }
    const auto& nodes = function.nodes();
    RETURN_IF_ERROR(AddNodes({nodes.pointer_begin(), nodes.pointer_end()}, depth, scope));

    absl::flat_hash_map<absl::string_view, absl::string_view> sources;
    for (const auto& result : function.results()) sources.emplace(result.port(), result.source());
    std::vector<Value> results;
    for (const tf::OpType::Port& port : type.outputs()) {
      ASSIGN_OR_RETURN(results.emplace_back(), Lookup(scope, sources[port.name()]));
    }
    return results;
  }

  absl::Status AddNodes(const std::vector<const tf::Node*>& nodes, int depth, Scope& scope) {
    const int first = static_cast<int>(body_.nodes.size());
    RETURN_IF_ERROR(program_.monitor().AdmitOps(first + std::ssize(nodes)));
    for (const tf::Node* source : nodes) {
      RETURN_IF_ERROR(program_.SpendOn(*source));
      scope.nodes.emplace(source->name(), static_cast<int>(body_.nodes.size()));
      body_.nodes.push_back({.message = *source, .in_function = depth > 0});
      body_.nodes.back().message.clear_inputs();
    }
    // Elsewhere, control edges only order side effects, and a frozen graph has none.
    const bool keep_control = std::ranges::any_of(nodes, IsOldControlFlow);
    for (int id = first; const tf::Node* source : nodes) {
      RETURN_IF_ERROR(Connect(*source, scope, keep_control, body_.nodes[id++]));
    }
    for (int id = first; const tf::Node* source : nodes) {
      RETURN_IF_ERROR(InlineIfCall(*source, id++, depth, keep_control));
    }
    return absl::OkStatus();
  }

  absl::Status Connect(const tf::Node& source, const Scope& scope, bool keep_control, Node& node) {
    for (const std::string& input : source.inputs()) {
      if (!IsControl(input)) {
        ASSIGN_OR_RETURN(node.inputs.emplace_back(), Lookup(scope, input));
      } else if (const auto found = scope.nodes.find(NodeOf(input));
                 keep_control && found != scope.nodes.end()) {
        node.after.push_back(found->second);
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Value> Lookup(const Scope& scope, absl::string_view tensor) const {
    if (const auto found = scope.arguments.find(Canonical(tensor));
        found != scope.arguments.end()) {
      return found->second;
    }
    const std::vector<absl::string_view> parts = absl::StrSplit(tensor, absl::MaxSplits(':', 2));
    const auto found = scope.nodes.find(tensor.substr(0, tensor.find(':')));
    Value value;
    if (found == scope.nodes.end() ||
        (parts.size() > 1 && (!absl::SimpleAtoi(parts.back(), &value.index) || value.index < 0))) {
      return Malformed("there is no tensor ", Quoted(tensor));
    }
    value.node = found->second;
    if (parts.size() == 3) value.port = std::string(parts[1]);
    // A function that is called as an op has one port per result.
    const tf::Function* callee = program_.FindFunction(body_.nodes[value.node].message.op());
    if (callee != nullptr && !value.port.empty()) {
      const auto& ports = callee->type().outputs();
      const auto is_named = [&](const tf::OpType::Port& port) { return port.name() == value.port; };
      value.index =
          static_cast<int>(std::find_if(ports.begin(), ports.end(), is_named) - ports.begin());
    }
    return value;
  }

  // The attribute that names it, if the node is an If whose condition is known.
  const char* TakenBranch(int id) const {
    const Node& node = body_.nodes[id];
    if (absl::StripPrefix(node.message.op(), "Stateless") != "If" || node.inputs.empty())
      return nullptr;
    const std::optional<bool> flag = KnownFlag(
        body_, node.inputs.front(), [this](int other) { return relays_.contains(other); });
    return !flag ? nullptr : *flag ? "then_branch" : "else_branch";
  }

  // A call becomes two relays: one for its arguments, and itself for its results.
  absl::Status InlineIfCall(const tf::Node& source, int id, int depth, bool keep_control) {
    const std::string& op = source.op();
    if ((op == "Identity" && GetAttr(source, "T").type() == kResource) ||
        (op == "IdentityN" && !keep_control)) {
      relays_.insert(id);
      return absl::OkStatus();
    }
    const char* attr = IsCall(source) ? "f" : keep_control ? nullptr : TakenBranch(id);
    const bool indirect = attr != nullptr;
    const std::string& name = indirect ? GetAttr(source, attr).function().name() : op;
    const tf::Function* callee = program_.FindFunction(name);
    if (callee == nullptr) {
      return indirect ? Malformed("there is no function ", Quoted(name)) : absl::OkStatus();
    }
    // A converter replaces such a function as a whole, and its body may be a mere stub.
    if (FindAttr(callee->attrs(), "_implements") != nullptr) {
      if (indirect) return absl::OkStatus();
      return BadInput("function ", Quoted(name),
                      " is marked _implements, and is called as an op; "
                      "save the model with TensorFlow 2");
    }
    if (indirect && !IsCall(source)) body_.nodes[id].inputs.erase(body_.nodes[id].inputs.begin());
    if (keep_control) {
      return BadInput("the call ", Quoted(source.name()),
                      " lies among TensorFlow 1 control flow, where it cannot be inlined");
    }
    if (body_.nodes[id].inputs.size() != callee->type().inputs_size()) {
      return Malformed("the call ", Quoted(source.name()), " has the wrong number of arguments");
    }
    const int arguments = static_cast<int>(body_.nodes.size());
    body_.nodes.push_back({.inputs = std::move(body_.nodes[id].inputs)});
    relays_.insert({arguments, id});
    ASSIGN_OR_RETURN(body_.nodes[id].inputs, Expand(*callee, arguments, depth + 1));
    return absl::OkStatus();
  }

  // Follows relays to the value's source, and points each on the way straight at it.
  absl::Status Resolve(Value& value) {
    std::vector<Value*> path = {&value};
    while (relays_.contains(path.back()->node)) {
      Node& relay = body_.nodes[path.back()->node];
      if (path.back()->index >= std::ssize(relay.inputs)) {
        return Malformed("node ", Quoted(relay.message.name()), " has too few outputs");
      }
      if (path.size() > body_.nodes.size() + 1) {
        return Malformed("node ", Quoted(relay.message.name()), " is part of a cycle");
      }
      path.push_back(&relay.inputs[path.back()->index]);
    }
    const Value source = *path.back();
    for (Value* step : path) *step = source;
    return absl::OkStatus();
  }

  absl::StatusOr<Body> Finish() {
    for (Node& node : body_.nodes) {
      for (Value& input : node.inputs) RETURN_IF_ERROR(Resolve(input));
      std::erase_if(node.after, [this](int id) { return relays_.contains(id); });
    }
    for (Value& result : body_.results) RETURN_IF_ERROR(Resolve(result));
    for (const int id : relays_) body_.nodes[id] = {};
    RemoveDeadBranches(body_);
    return std::move(body_);
  }

  Program& program_;
  Body body_;
  // Nodes whose outputs are their inputs.
  absl::flat_hash_set<int> relays_;
};

}  // namespace

absl::StatusOr<Body> InlineGraph(const std::vector<std::string>& feeds,
                                 const std::vector<std::string>& fetches, Program& program) {
  return Inliner(program).Graph(feeds, fetches);
}

absl::StatusOr<Body> InlineFunction(const tf::Function& function, int depth, Program& program) {
  return Inliner(program).Function(function, depth);
}

absl::string_view NodeOf(absl::string_view tensor) {
  tensor = absl::StripPrefix(tensor, "^");
  return tensor.substr(0, tensor.find(':'));
}

}  // namespace litefit::saved_model
