#include "core/saved_model/variables.h"

#include <algorithm>
#include <list>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/base/text.h"
#include "core/saved_model/attrs.h"
#include "core/saved_model/data_type.h"
#include "core/saved_model/inliner.h"
#include "core/saved_model/liveness.h"
#include "core/saved_model/load_time.h"
#include "core/saved_model/lookups.h"
#include "core/saved_model/names.h"
#include "core/saved_model/resources.h"

namespace litefit::saved_model {
namespace {

// For each of some values, its variable's node in the graph, or null.
using Variables = std::vector<const tf::Node*>;

int32_t TypeOf(const tf::Node& variable) { return GetAttr(variable, "dtype").type(); }

// Nodes with one shared name are one variable.
const std::string& StorageOf(const tf::Node& variable) {
  const std::string& shared = GetAttr(variable, "shared_name").text();
  return shared.empty() ? variable.name() : shared;
}

absl::Status RefuseWrite(const tf::Node& user, const tf::Node& variable) {
  return BadInput("the signature writes variable ", Quoted(variable.name()), " with ",
                  DescribeOp(user),
                  ", and a frozen graph has no state; export a signature that only reads it, or "
                  "that takes and returns its value",
                  absl::StrContains(variable.name(), "seed_generator")
                      ? ". A random layer is on: call the model with training=False"
                      : "");
}

absl::Status RefuseUse(const tf::Node& user, const tf::Node& variable) {
  return BadInput(IsStaticTable(variable) ? "lookup table " : "variable ", Quoted(variable.name()),
                  " cannot be frozen: ", DescribeOp(user),
                  " takes its handle, and is no plain read");
}

void MakeScalar(Node& node, tf::Tensor scalar) {
  ReplaceOp(node, "Const");
  node.inputs.clear();
  scalar.mutable_shape();
  AddAttr(node.message, "dtype").set_type(scalar.type());
  AddAttr(node.message, "value").set_tensor(scalar.SerializeAsString());
}

// ResourceGather takes the first axis after the batch axes.
absl::Status ReplaceGather(int id, int32_t type, Body& body) {
  Node& node = body.nodes[id];
  const bool is_nd = node.message.op() == "ResourceGatherNd";
  const tf::Node old = ReplaceOp(node, is_nd ? "GatherNd" : "GatherV2");
  AddAttr(node.message, "Tparams").set_type(type);
  AddAttr(node.message, "Tindices") = GetAttr(old, "Tindices");
  if (is_nd) return absl::OkStatus();

  const int64_t batch_dims = GetAttr(old, "batch_dims").number();
  if (batch_dims < 0 || !std::in_range<int32_t>(batch_dims)) {
    return Malformed(DescribeOp(old), " has batch_dims ", batch_dims);
  }
  AddAttr(node.message, "Taxis").set_type(kInt32);
  AddAttr(node.message, "batch_dims").set_number(batch_dims);
  node.inputs.push_back({static_cast<int>(body.nodes.size())});
  tf::Tensor axis;
  axis.set_type(kInt32);
  axis.add_ints(static_cast<int32_t>(batch_dims));
  body.nodes.emplace_back().message.set_name(old.name() + "/axis");
  // In a TensorFlow 1 loop, a constant must follow some node of that loop.
  const int handle = node.inputs.front().node;
  if (PassesHandleOn(body.nodes[handle].message)) body.nodes.back().after = {handle};
  MakeScalar(body.nodes.back(), std::move(axis));
  return absl::OkStatus();
}

// The node's first input is the handle of `variable`.
absl::Status ReplaceRead(int id, const tf::Node& variable, Body& body) {
  Node& node = body.nodes[id];
  const std::string op = node.message.op();
  if (op == "ResourceGather" || op == "ResourceGatherNd") {
    return ReplaceGather(id, TypeOf(variable), body);
  }
  if (op == "ReadVariableOp") {
    ReplaceOp(node, "Identity");
    AddAttr(node.message, "T").set_type(TypeOf(variable));
  } else if (op == "VariableShape") {
    const tf::Node old = ReplaceOp(node, "Shape");
    const int32_t type = GetAttr(old, "out_type").type();
    AddAttr(node.message, "T").set_type(TypeOf(variable));
    AddAttr(node.message, "out_type").set_type(type != 0 ? type : kInt32);
  } else if (op == "VarIsInitializedOp") {
    tf::Tensor yes;
    yes.set_type(kBool);
    yes.add_bools(true);
    MakeScalar(node, std::move(yes));
  } else if (op == "DisableCopyOnRead") {
    ReplaceOp(node, "NoOp");
    node.inputs.clear();
  } else {
    return RefuseUse(node.message, variable);
  }
  return absl::OkStatus();
}

// A Switch or an Enter of a variable.
Variables PassValueOn(tf::Node& node, const tf::Node& variable) {
  node.set_op(std::string(OldControlOp(node)));
  node.clear_full_type();
  EraseAttrs(*node.mutable_attrs(), {"T", "_output_shapes"});
  AddAttr(node, "T").set_type(TypeOf(variable));
  return {&variable, &variable};
}

// In the lists `types` and `shapes` of the node, puts each variable in place of its handle.
void Retype(tf::Node& node, const char* types, const char* shapes, const Variables& variables) {
  tf::AttrValue* type_list = FindAttr(*node.mutable_attrs(), types);
  tf::AttrValue* shape_list = FindAttr(*node.mutable_attrs(), shapes);
  for (int i = 0; i < variables.size(); ++i) {
    if (variables[i] == nullptr) continue;
    if (type_list != nullptr && i < type_list->list().types_size()) {
      type_list->mutable_list()->set_types(i, TypeOf(*variables[i]));
    }
    if (shape_list != nullptr && i < shape_list->list().shapes_size()) {
      *shape_list->mutable_list()->mutable_shapes(i) = GetAttr(*variables[i], "shape").shape();
    }
  }
}

class Freezer {
 public:
  Freezer(Body& graph, const LoadTime& load_time, Program& program)
      : graph_(graph), load_time_(load_time), program_(program) {}

  absl::StatusOr<WithoutState> Run() && {
    RETURN_IF_ERROR(Convert(graph_, {}, 0).status());
    WithoutState result;
    absl::flat_hash_set<absl::string_view> read;
    const std::vector<bool> live =
        writes_.empty() ? std::vector<bool>() : LiveNodes(graph_, functions_);
    for (size_t id = 0; id < live.size(); ++id) {
      const tf::Node& node = graph_.nodes[id].message;
      if (live[id] && IsVariable(node)) read.insert(StorageOf(node));
    }
    for (const Write& write : writes_) {
      if (read.contains(StorageOf(*write.variable)))
        return RefuseWrite(write.node, *write.variable);
      result.unread_variables.insert(write.variable->name());
    }
    for (const auto& [id, value] : load_time_.variables) {
      Node& node = graph_.nodes[id];
      const tf::Node variable = ReplaceOp(node, "Identity");
      AddAttr(node.message, "T").set_type(TypeOf(variable));
      node.inputs = {value};
    }
    result.functions = std::move(functions_);
    result.stand_ins = std::move(stand_ins_);
    return result;
  }

 private:
  struct Write {
    const Body* body;
    int id;
    tf::Node node;
    const tf::Node* variable;
  };

  // Gives the variables among the body's results.
  absl::StatusOr<Variables> Convert(Body& body, const Variables& arguments, int depth) {
    absl::flat_hash_map<int, Variables> outputs = {{Body::kArguments, arguments}};
    const auto variables_among = [&](const std::vector<Value>& values) {
      Variables variables;
      for (const Value& value : values) {
        const auto found = outputs.find(value.node);
        const bool known = found != outputs.end() && value.index < found->second.size();
        variables.push_back(known ? found->second[value.index] : nullptr);
      }
      return variables;
    };
    const size_t first_write = writes_.size();
    for (const int id : AllInOrder(body)) {
      const Node& node = body.nodes[id];
      if (const auto table = load_time_.tables.find(id);
          depth == 0 && table != load_time_.tables.end()) {
        outputs[id] = {StandIn(id, table->second)};
        continue;
      }
      if (IsVariable(node.message)) {
        const tf::Node* variable = program_.FindNode(node.message.name());
        if (node.in_function || variable == nullptr) {
          return BadInput("variable ", Quoted(node.message.name()),
                          " is made inside a function, so the checkpoint has no value for it");
        }
        outputs[id] = {variable};
        continue;
      }
      ASSIGN_OR_RETURN(Variables results,
                       ConvertNode(id, variables_among(node.inputs), depth, body));
      if (!results.empty()) outputs[id] = std::move(results);
    }
    RETURN_IF_ERROR(CheckWritesAreUnneeded(body, first_write));
    return variables_among(body.results);
  }

  // Gives the variables among the node's outputs.
  absl::StatusOr<Variables> ConvertNode(int id, Variables inputs, int depth, Body& body) {
    tf::Node& node = body.nodes[id].message;
    if (PassesHandleOn(node) && !inputs.empty() && inputs.front() != nullptr &&
        !IsStaticTable(*inputs.front()))
      return PassValueOn(node, *inputs.front());
    bool writes = false;
    for (int slot = 0; slot < std::ssize(inputs); ++slot) {
      const tf::Node* variable = inputs[slot];
      if (variable == nullptr || !IsVariable(*variable)) continue;
      if (IsReferenceVariable(*variable) && OnlyReads(node, slot, *variable, program_)) {
        inputs[slot] = nullptr;
      } else if (IsWrite(node.op())) {
        RETURN_IF_ERROR(program_.SpendOn(node));
        writes_.push_back({&body, id, node, variable});
        writes = true;
      }
    }
    if (writes) return Variables();
    const absl::string_view op = absl::StripPrefix(node.op(), "Stateless");
    if (op == "While") return ConvertLoop(node, inputs, depth);
    if ((op == "If" || op == "Case") && !inputs.empty() && inputs.front() == nullptr) {
      return ConvertBranches(node, {inputs.begin() + 1, inputs.end()}, depth);
    }
    for (size_t slot = 1; slot < inputs.size(); ++slot) {
      if (inputs[slot] != nullptr) return RefuseUse(node, *inputs[slot]);
    }
    if (!inputs.empty() && inputs.front() != nullptr) {
      RETURN_IF_ERROR(IsStaticTable(*inputs.front())
                          ? ConvertLookup(id, *inputs.front(), depth, body)
                          : ReplaceRead(id, *inputs.front(), body));
    }
    for (tf::FunctionName* name : FunctionsOf(node)) {
      if (program_.FindFunction(name->name()) == nullptr) continue;
      RETURN_IF_ERROR(Specialize(*name, {}, depth).status());
    }
    return Variables();
  }

  absl::Status ConvertLookup(int id, const tf::Node& stand_in, int depth, Body& body) {
    const tf::Node& node = body.nodes[id].message;
    if (!IsPlainRead(node.op()) || !absl::StartsWith(node.op(), "LookupTable"))
      return RefuseUse(node, stand_in);
    LoadTime::Table table = tables_.at(&stand_in);
    RETURN_IF_ERROR(program_.Spend(32 * (512 + std::ssize(node.name()))));
    for (Value* list : {&table.keys, &table.values}) {
      if (depth == 0) continue;
      // A function has no way to the graph's nodes, so it gets a copy.
      const Node& constant = graph_.nodes[list->node];
      if (constant.message.op() != "Const") return RefuseUse(node, stand_in);
      RETURN_IF_ERROR(program_.SpendOn(constant.message));
      *list = {static_cast<int>(body.nodes.size()), "output"};
      body.nodes.push_back({.message = constant.message, .in_function = true});
    }
    return ReplaceLookup(id, table, stand_in, depth > 0, body);
  }

  // The table's node becomes a number, which stands for its handle in loops and branches.
  const tf::Node* StandIn(int id, const LoadTime::Table& table) {
    tf::Node& stand_in = stand_ins_.emplace_back(graph_.nodes[id].message);
    AddAttr(stand_in, "dtype").set_type(kInt32);
    tf::Tensor zero;
    zero.set_type(kInt32);
    zero.add_ints(0);
    MakeScalar(graph_.nodes[id], std::move(zero));
    tables_.emplace(&stand_in, table);
    return &stand_in;
  }

  // A write may stay in a body only if nothing there needs it, since no emitted node has a handle.
  absl::Status CheckWritesAreUnneeded(const Body& body, size_t first_write) {
    std::vector<bool> needed(body.nodes.size(), false);
    for (const int id : NeededInOrder(body)) needed[id] = true;
    for (const Write& write : absl::MakeSpan(writes_).subspan(first_write)) {
      if (write.body == &body && needed[write.id]) return RefuseWrite(write.node, *write.variable);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Variables> ConvertLoop(tf::Node& node, const Variables& inputs, int depth) {
    for (const char* part : {"cond", "body"}) {
      tf::AttrValue* function = FindAttr(*node.mutable_attrs(), part);
      if (function == nullptr) return Malformed(DescribeOp(node), " has no ", part);
      ASSIGN_OR_RETURN(const Variables results,
                       Specialize(*function->mutable_function(), inputs, depth));
      if (absl::string_view(part) == "body" && results != inputs) return RefuseChoice(node);
    }
    Retype(node, "T", "output_shapes", inputs);
    ForgetHandles(node, inputs);
    return inputs;
  }

  absl::StatusOr<Variables> ConvertBranches(tf::Node& node, const Variables& inputs, int depth) {
    std::optional<Variables> outputs;
    for (tf::FunctionName* branch : FunctionsOf(node)) {
      ASSIGN_OR_RETURN(Variables results, Specialize(*branch, inputs, depth));
      if (outputs && results != *outputs) return RefuseChoice(node);
      outputs = std::move(results);
    }
    if (!outputs) return Malformed(DescribeOp(node), " has no branches");
    Retype(node, "Tin", "", inputs);
    Retype(node, "Tout", "output_shapes", *outputs);
    ForgetHandles(node, inputs);
    return *outputs;
  }

  static absl::Status RefuseChoice(const tf::Node& node) {
    return BadInput(DescribeOp(node),
                    " chooses between variables at run time; choose between their values instead");
  }

  static void ForgetHandles(tf::Node& node, const Variables& inputs) {
    if (std::ranges::count(inputs, nullptr) == std::ssize(inputs)) return;
    node.clear_full_type();
    EraseAttrs(*node.mutable_attrs(), {"_output_shapes", "_read_only_resource_inputs"});
  }

  // Points `name` at a copy of its function for these arguments, and gives the copy's results.
  absl::StatusOr<Variables> Specialize(tf::FunctionName& name, Variables arguments, int depth) {
    const tf::Function* source = program_.FindFunction(name.name());
    if (source == nullptr) return Malformed("there is no function ", Quoted(name.name()));
    if (arguments.size() > source->type().inputs_size()) {
      return Malformed("function ", Quoted(name.name()), " gets too many arguments");
    }
    RETURN_IF_ERROR(program_.Spend(source->type().inputs_size() + source->type().outputs_size()));
    arguments.resize(source->type().inputs_size());
    const auto key = std::pair(source, arguments);
    if (!copies_.contains(key)) {
      ASSIGN_OR_RETURN(Body body, InlineFunction(*source, depth + 1, program_));
      ASSIGN_OR_RETURN(Variables results, Convert(body, arguments, depth + 1));
      const std::string& copy = copies_[key] = names_.Take(name.name());
      functions_.emplace(copy,
                         FrozenFunction{source, std::move(body), arguments, std::move(results)});
    }
    name.set_name(copies_.at(key));
    return functions_.at(name.name()).results;
  }

  Body& graph_;
  const LoadTime& load_time_;
  Program& program_;
  std::list<tf::Node> stand_ins_;
  absl::flat_hash_map<const tf::Node*, LoadTime::Table> tables_;
  std::vector<Write> writes_;
  Names names_;
  absl::flat_hash_map<std::pair<const tf::Function*, Variables>, std::string> copies_;
  FrozenFunctions functions_;
};

}  // namespace

absl::StatusOr<WithoutState> ReadVariablesAsValues(Body& graph, Program& program) {
  ASSIGN_OR_RETURN(const LoadTime load_time, AddLoadTimeValues(graph, program));
  return Freezer(graph, load_time, program).Run();
}

}  // namespace litefit::saved_model
