#include "core/saved_model/emitter.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "core/base/text.h"
#include "core/saved_model/attrs.h"
#include "core/saved_model/data_type.h"
#include "core/saved_model/inliner.h"
#include "core/saved_model/program.h"
#include "core/saved_model/resources.h"

namespace litefit::saved_model {
namespace {

// A tensor array lives and dies within one run, so it is no state.
bool MakesResource(const tf::Node& node, const tf::OpType* type) {
  const std::string& op = node.op();
  if (absl::StartsWith(op, "TensorArray")) return false;
  if (type == nullptr) return absl::StartsWith(op, "Anonymous") || absl::EndsWith(op, "HandleOp");
  return std::ranges::any_of(type->outputs(), [](const tf::OpType::Port& port) {
    return port.type() == kResource || port.is_reference();
  });
}

absl::Status CheckFreezable(const tf::Node& node, const Program& program) {
  if (absl::StrContains(node.op(), "HashTable")) {
    return BadInput("the outputs need the lookup table ", Quoted(node.name()), " (op ",
                    Quoted(node.op()),
                    "), which is not filled once with constants; export a signature that takes or "
                    "gives ids, and do "
                    "the lookup outside the graph");
  }
  if (MakesResource(node, program.FindOpType(node.op()))) {
    return BadInput("the outputs need the resource ", Quoted(node.name()), " (op ",
                    Quoted(node.op()), "), which cannot be frozen");
  }
  if (node.op() == "Placeholder") {
    return BadInput("the outputs need the placeholder ", Quoted(node.name()),
                    ", which is no input of the signature");
  }
  return absl::OkStatus();
}

// Drops what ties the node to the process that saved it. SavedModels leave out default attributes,
// which tools without TensorFlow's op registry cannot know, so those come back.
void Tidy(tf::Node& node, const Program& program) {
  node.clear_device();
  EraseAttrs(*node.mutable_attrs(),
             {"_class", "_gradient_op_type", "_has_manual_control_dependencies"});
  const tf::OpType* type = program.FindOpType(node.op());
  if (type == nullptr) return;
  absl::flat_hash_set<std::string> present;
  for (const tf::Attr& attr : node.attrs()) present.insert(attr.name());
  for (const tf::OpType::AttrType& attr : type->attrs()) {
    if (attr.has_default_value() && present.insert(attr.name()).second) {
      AddAttr(node, attr.name()) = attr.default_value();
    }
  }
}

class Emitter {
 public:
  Emitter(Body body, const std::vector<std::string>& arguments, bool is_function, Program& program)
      : body_(std::move(body)),
        arguments_(arguments),
        is_function_(is_function),
        program_(program) {}

  absl::StatusOr<Emitted> Run(Names& names) && {
    const std::vector<int> order = NeededInOrder(body_);
    Emitted emitted;
    for (const int id : order) {
      tf::Node& node = body_.nodes[id].message;
      const bool is_variable = IsVariable(node);
      if (!is_variable) RETURN_IF_ERROR(CheckFreezable(node, program_));
      std::string name = names.Take(node.name());
      if (is_variable) emitted.variables.push_back({program_.FindNode(node.name()), name});
      node.set_name(std::move(name));
      Tidy(node, program_);
    }
    for (const int id : order) RETURN_IF_ERROR(SpellInputs(body_.nodes[id]));
    for (const Value& result : body_.results) {
      ASSIGN_OR_RETURN(emitted.results.emplace_back(), Spell(result));
    }
    for (const int id : order) {
      tf::Node& node = body_.nodes[id].message;
      if (!IsVariable(node)) emitted.nodes.push_back(std::move(node));
    }
    return emitted;
  }

 private:
  absl::Status SpellInputs(Node& node) {
    for (const Value& input : node.inputs) {
      ASSIGN_OR_RETURN(*node.message.add_inputs(), Spell(input));
    }
    for (const int id : node.after) node.message.add_inputs("^" + body_.nodes[id].message.name());
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> Spell(const Value& value) {
    const Node& node = body_.nodes[value.node];
    const std::string& name =
        value.node == Body::kArguments ? arguments_[value.index] : node.message.name();
    // A long name may have come a long way to many readers.
    RETURN_IF_ERROR(program_.Spend(2 * (std::ssize(name) + std::ssize(value.port))));
    if (value.node == Body::kArguments) return name;
    if (node.replaced) return is_function_ ? name + ":output:0" : name;
    if (is_function_) return absl::StrCat(name, ":", value.port, ":", value.index);
    ASSIGN_OR_RETURN(const int index, OutputIndex(node.message, value, program_));
    return index == 0 ? name : absl::StrCat(name, ":", index);
  }

  Body body_;
  const std::vector<std::string>& arguments_;
  bool is_function_;
  Program& program_;
};

void RetypePorts(const std::vector<const tf::Node*>& variables,
                 google::protobuf::RepeatedPtrField<tf::OpType::Port>& ports) {
  for (int i = 0; i < ports.size(); ++i) {
    if (variables[i] == nullptr) continue;
    ports[i].set_type(GetAttr(*variables[i], "dtype").type());
    ports[i].clear_resource_contents();
    ports[i].clear_full_type();
  }
}

// A function states the shapes of its arguments in two places.
void ReshapeArguments(const std::vector<const tf::Node*>& variables, tf::Function& function) {
  const auto reshape = [&](Attrs& attrs, const char* name, int position, size_t argument) {
    tf::AttrValue* shapes = FindAttr(attrs, name);
    if (argument < variables.size() && variables[argument] != nullptr && shapes != nullptr &&
        position < shapes->list().shapes_size()) {
      *shapes->mutable_list()->mutable_shapes(position) =
          GetAttr(*variables[argument], "shape").shape();
    }
  };
  for (int i = 0; i < variables.size(); ++i)
    reshape(*function.mutable_attrs(), "_input_shapes", i, i);
  for (tf::Function::ArgumentAttrs& entry : *function.mutable_argument_attrs()) {
    reshape(*entry.mutable_value()->mutable_attrs(), "_output_shapes", 0, entry.argument());
  }
}

absl::StatusOr<tf::Function> EmitFunction(const std::string& name, FrozenFunction frozen,
                                          Program& program) {
  tf::Function function = *frozen.source;
  function.clear_nodes();
  function.clear_results();
  function.clear_control_results();
  function.clear_resource_ids();
  // These name functions that are left behind.
  EraseAttrs(*function.mutable_attrs(),
             {"api_implements", "backward_function_name", "forward_function_name"});
  ReshapeArguments(frozen.arguments, function);
  tf::OpType& type = *function.mutable_type();
  type.set_name(name);
  type.clear_control_outputs();
  RetypePorts(frozen.arguments, *type.mutable_inputs());
  RetypePorts(frozen.results, *type.mutable_outputs());

  Names names;
  std::vector<std::string> arguments;
  for (tf::OpType::Port& port : *type.mutable_inputs()) {
    port.set_name(arguments.emplace_back(names.Take(port.name())));
  }
  ASSIGN_OR_RETURN(
      Emitted emitted,
      Emitter(std::move(frozen.body), arguments, /*is_function=*/true, program).Run(names));
  for (tf::Node& node : emitted.nodes) *function.add_nodes() = std::move(node);
  for (int i = 0; i < type.outputs_size(); ++i) {
    tf::Function::Result& result = *function.add_results();
    result.set_port(type.outputs(i).name());
    result.set_source(emitted.results[i]);
  }
  return function;
}

// A loader feeds these the paths of files in the model's folder.
absl::Status CheckNeedsNoAsset(const Body& body, const Program& program) {
  absl::flat_hash_map<absl::string_view, absl::string_view> files;
  for (const tf::MetaGraph::Asset& asset : program.meta_graph().assets()) {
    files.emplace(NodeOf(asset.endpoint().tensor()), asset.file());
  }
  // TensorFlow 2 keeps each path in a variable.
  for (const tf::Node& node : program.meta_graph().graph().nodes()) {
    if (node.op() != "AssignVariableOp" || node.inputs_size() < 2) continue;
    if (const auto found = files.find(NodeOf(node.inputs(1))); found != files.end()) {
      const absl::string_view file = found->second;
      files.emplace(NodeOf(node.inputs(0)), file);
    }
  }
  for (const int id : NeededInOrder(body)) {
    const auto found = files.find(body.nodes[id].message.name());
    if (found != files.end() && !body.nodes[id].in_function) {
      return BadInput("the outputs need the asset file ", Quoted(found->second),
                      ", which cannot be frozen");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Emitted> EmitGraph(Body body, const std::vector<std::string>& inputs, Names& names,
                                  Program& program) {
  RETURN_IF_ERROR(CheckNeedsNoAsset(body, program));
  return Emitter(std::move(body), inputs, /*is_function=*/false, program).Run(names);
}

absl::StatusOr<tf::Graph::Library> EmitLibrary(std::vector<tf::Node>& nodes,
                                               FrozenFunctions functions, Program& program) {
  tf::Graph::Library library;
  const auto add_functions_of = [&](tf::Node& node) -> absl::Status {
    for (const tf::FunctionName* used : FunctionsOf(node)) {
      auto entry = functions.extract(used->name());
      if (entry.empty()) continue;
      ASSIGN_OR_RETURN(*library.add_functions(),
                       EmitFunction(entry.key(), std::move(entry.mapped()), program));
    }
    return absl::OkStatus();
  };
  for (tf::Node& node : nodes) RETURN_IF_ERROR(add_functions_of(node));
  for (int i = 0; i < library.functions_size(); ++i) {
    for (tf::Node& node : *library.mutable_functions(i)->mutable_nodes()) {
      RETURN_IF_ERROR(add_functions_of(node));
    }
  }
  return library;
}

}  // namespace litefit::saved_model
