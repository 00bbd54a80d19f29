#include "core/saved_model/variables.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/base/text.h"
#include "core/saved_model/attrs.h"
#include "core/saved_model/data_type.h"
#include "core/saved_model/inliner.h"
#include "core/saved_model/names.h"

namespace litefit::saved_model {
namespace {

// For each of some values, its variable's node in the graph, or null.
using Variables = std::vector<const tf::Node*>;

int32_t TypeOf(const tf::Node& variable) { return GetAttr(variable, "dtype").type(); }

bool HasAny(absl::string_view op, std::initializer_list<absl::string_view> words) {
  return std::ranges::any_of(words,
                             [&](absl::string_view word) { return absl::StrContains(op, word); });
}

std::string DescribeOp(const tf::Node& node) {
  return absl::StrCat("op ", Quoted(node.op()), " (node ", Quoted(node.name()), ")");
}

absl::Status RefuseUse(const tf::Node& user, const tf::Node& variable) {
  if (HasAny(user.op(),
             {"Assign", "Scatter", "Apply", "CountUpTo", "Destroy", "Rng", "Stateful"})) {
    return BadInput("the signature writes variable ", Quoted(variable.name()), " with ",
                    DescribeOp(user),
                    ", and a frozen graph has no state; export a signature that only reads it, or "
                    "that takes and returns its value");
  }
  return BadInput("variable ", Quoted(variable.name()), " cannot be frozen: ", DescribeOp(user),
                  " takes its handle, and is no plain read");
}

// Gives the node another op, and no attributes. Returns what it was.
tf::Node Replace(Node& node, const char* op) {
  tf::Node old = std::exchange(node.message, {});
  node.message.set_name(old.name());
  node.message.set_op(op);
  node.replaced = true;
  return old;
}

void MakeScalar(Node& node, tf::Tensor scalar) {
  Replace(node, "Const");
  node.inputs.clear();
  scalar.mutable_shape();
  AddAttr(node.message, "dtype").set_type(scalar.type());
  AddAttr(node.message, "value").set_tensor(scalar.SerializeAsString());
}

// ResourceGather takes the first axis after the batch axes.
absl::Status ReplaceGather(int id, int32_t type, Body& body) {
  Node& node = body.nodes[id];
  const bool is_nd = node.message.op() == "ResourceGatherNd";
  const tf::Node old = Replace(node, is_nd ? "GatherNd" : "GatherV2");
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
    Replace(node, "Identity");
    AddAttr(node.message, "T").set_type(TypeOf(variable));
  } else if (op == "VariableShape") {
    const tf::Node old = Replace(node, "Shape");
    const int32_t type = GetAttr(old, "out_type").type();
    AddAttr(node.message, "T").set_type(TypeOf(variable));
    AddAttr(node.message, "out_type").set_type(type != 0 ? type : kInt32);
  } else if (op == "VarIsInitializedOp") {
    tf::Tensor yes;
    yes.set_type(kBool);
    yes.add_bools(true);
    MakeScalar(node, std::move(yes));
  } else if (op == "DisableCopyOnRead") {
    Replace(node, "NoOp");
    node.inputs.clear();
  } else {
    return RefuseUse(node.message, variable);
  }
  return absl::OkStatus();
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
  explicit Freezer(Program& program) : program_(program) {}

  FrozenFunctions TakeFunctions() { return std::move(functions_); }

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
    for (const int id : AllInOrder(body)) {
      const Node& node = body.nodes[id];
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
    return variables_among(body.results);
  }

 private:
  // Gives the variables among the node's outputs.
  absl::StatusOr<Variables> ConvertNode(int id, Variables inputs, int depth, Body& body) {
    tf::Node& node = body.nodes[id].message;
    if (HasAny(node.op(), {"LookupTableInsert", "LookupTableRemove", "LookupTableImport"})) {
      return BadInput("the signature writes a lookup table with ", DescribeOp(node),
                      ", and a frozen graph has no state");
    }
    RETURN_IF_ERROR(CheckOldVariables(node, inputs));
    const absl::string_view op = absl::StripPrefix(node.op(), "Stateless");
    if (op == "While") return ConvertLoop(node, inputs, depth);
    if ((op == "If" || op == "Case") && !inputs.empty() && inputs.front() == nullptr) {
      return ConvertBranches(node, {inputs.begin() + 1, inputs.end()}, depth);
    }
    for (size_t slot = 1; slot < inputs.size(); ++slot) {
      if (inputs[slot] != nullptr) return RefuseUse(node, *inputs[slot]);
    }
    if (!inputs.empty() && inputs.front() != nullptr) {
      RETURN_IF_ERROR(ReplaceRead(id, *inputs.front(), body));
    }
    for (tf::FunctionName* name : FunctionsOf(node)) {
      if (program_.FindFunction(name->name()) == nullptr) continue;
      RETURN_IF_ERROR(Specialize(*name, {}, depth).status());
    }
    return Variables();
  }

  // TensorFlow 1 has variables without handles, which ordinary ops read as they are. Refuses an op
  // that could write one, and removes them from `inputs`.
  absl::Status CheckOldVariables(const tf::Node& node, Variables& inputs) const {
    const tf::OpType* type = program_.FindOpType(node.op());
    for (int slot = 0; slot < inputs.size(); ++slot) {
      if (inputs[slot] == nullptr || inputs[slot]->op() == "VarHandleOp") continue;
      const bool by_reference =
          type != nullptr ? slot < type->inputs_size() && type->inputs(slot).is_reference()
                          : node.op() != "Identity";
      if (by_reference) return RefuseUse(node, *inputs[slot]);
      inputs[slot] = nullptr;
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

  Program& program_;
  Names names_;
  absl::flat_hash_map<std::pair<const tf::Function*, Variables>, std::string> copies_;
  FrozenFunctions functions_;
};

}  // namespace

bool IsVariable(const tf::Node& node) {
  return node.op() == "VarHandleOp" || node.op() == "VariableV2" || node.op() == "Variable";
}

absl::StatusOr<FrozenFunctions> ReadVariablesAsValues(Body& graph, Program& program) {
  Freezer freezer(program);
  RETURN_IF_ERROR(freezer.Convert(graph, {}, 0).status());
  return freezer.TakeFunctions();
}

}  // namespace litefit::saved_model
