#include "core/saved_model/freeze.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "core/base/text.h"
#include "core/saved_model/attrs.h"
#include "core/saved_model/checkpoint.h"
#include "core/saved_model/data_type.h"
#include "core/saved_model/emitter.h"
#include "core/saved_model/inliner.h"
#include "core/saved_model/restore.h"
#include "core/saved_model/signature.h"
#include "core/saved_model/wire.h"

namespace litefit::saved_model {
namespace {

using Entries = std::vector<tf::Signature::Entry>;
using Tensors = google::protobuf::RepeatedPtrField<v1::FrozenTensor>;

absl::Status ParseModel(const Folder& folder, tf::SavedModel& model, Monitor& monitor) {
  const auto file = folder.find("saved_model.pb");
  if (file == folder.end()) {
    return BadInput("not a SavedModel: there is no saved_model.pb",
                    folder.contains("saved_model.pbtxt") ? ", and its text form is not read" : "");
  }
  if (absl::StartsWith(file->second, "version https://git-lfs")) {
    return BadInput("saved_model.pb is a Git LFS pointer; fetch the model with 'git lfs pull'");
  }
  return ParseCharged(file->second, model, monitor,
                      BadInput("saved_model.pb is truncated, corrupt or no SavedModel"));
}

void Describe(absl::string_view name, const std::string& node, int32_t type, const tf::Shape& shape,
              v1::FrozenTensor& tensor) {
  tensor.set_name(Printable(name));
  tensor.set_node(node);
  tensor.set_type(TypeName(type));
  for (const tf::Shape::Dim& dim : shape.dims()) tensor.add_shape(dim.size());
  tensor.set_unknown_rank(shape.unknown_rank());
}

// Gives each its node's name, and lists it in the report.
std::vector<std::string> NamePorts(const Entries& entries, Names& names, Tensors& report) {
  std::vector<std::string> nodes;
  for (const tf::Signature::Entry& entry : entries) {
    Describe(entry.key(), nodes.emplace_back(names.Take(entry.key())), entry.endpoint().type(),
             entry.endpoint().shape(), *report.Add());
  }
  return nodes;
}

std::vector<std::string> TensorsOf(const Entries& entries) {
  std::vector<std::string> tensors;
  for (const tf::Signature::Entry& entry : entries) tensors.push_back(entry.endpoint().tensor());
  return tensors;
}

tf::Node MakeNode(const std::string& name, const char* op, const char* type_attr, int32_t type) {
  tf::Node node;
  node.set_name(name);
  node.set_op(op);
  AddAttr(node, type_attr).set_type(type);
  return node;
}

Pieces Serialize(const google::protobuf::MessageLite& message) {
  return {Buffer::Own(message.SerializeAsString())};
}

// Framed by hand, from the inside out, so that the elements stay where they are.
void AppendConstant(const std::string& name, const StoredTensor& stored, Pieces& graph) {
  tf::Tensor header;
  header.set_type(stored.type);
  *header.mutable_shape() = stored.shape;
  Pieces tensor = Serialize(header);
  tensor.insert(tensor.end(), stored.elements.begin(), stored.elements.end());
  Pieces value;
  AppendField(tf::AttrValue::kTensorFieldNumber, tensor, value);
  Pieces attr;
  AppendField(tf::Attr::kNameFieldNumber, {Buffer::Own("value")}, attr);
  AppendField(tf::Attr::kValueFieldNumber, value, attr);
  Pieces node = Serialize(MakeNode(name, "Const", "dtype", stored.type));
  AppendField(tf::Node::kAttrsFieldNumber, attr, node);
  AppendField(tf::Graph::kNodesFieldNumber, node, graph);
}

absl::StatusOr<StoredTensor> LoadVariable(const tf::Node& variable, const VariablePlaces& places,
                                          const Checkpoint& checkpoint, Monitor& monitor) {
  const auto place = places.find(variable.name());
  if (place == places.end())
    return BadInput("the SavedModel does not restore it from its checkpoint");
  ASSIGN_OR_RETURN(StoredTensor stored, checkpoint.Load(place->second, monitor));
  if (const int32_t type = GetAttr(variable, "dtype").type(); stored.type != type) {
    return BadInput("it is ", TypeName(type), " in the graph and ", TypeName(stored.type),
                    " in the checkpoint");
  }
  const tf::Shape& declared = GetAttr(variable, "shape").shape();
  const auto fits = [](const tf::Shape::Dim& wanted, const tf::Shape::Dim& found) {
    return wanted.size() < 0 || wanted.size() == found.size();
  };
  // TensorFlow 1 also writes an empty shape for an unknown one.
  if (!declared.dims().empty() && !std::ranges::equal(declared.dims(), stored.shape.dims(), fits)) {
    return BadInput("its shape in the checkpoint is not that in the graph");
  }
  return stored;
}

absl::Status TooLarge(size_t bytes) {
  return BadInput("the frozen graph would take at least ", bytes,
                  " bytes, and protobuf's limit is 2 GB; split the model, or feed its largest "
                  "table as an input");
}

absl::Status AppendVariables(const std::vector<Emitted::Variable>& variables,
                             const Checkpoint& checkpoint, Program& program, Frozen& frozen) {
  if (variables.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const VariablePlaces places, TraceRestore(program));
  size_t total = 0;
  for (const auto& [source, name] : variables) {
    const absl::StatusOr<StoredTensor> stored =
        LoadVariable(*source, places, checkpoint, program.monitor());
    if (absl::IsInvalidArgument(stored.status())) {
      return BadInput("cannot freeze variable ", Quoted(source->name()), ": ",
                      stored.status().message());
    }
    RETURN_IF_ERROR(stored.status());
    total += stored->size_bytes;
    if (total > kLargestMessage) return TooLarge(total);
    RETURN_IF_ERROR(
        program.Spend(64 * (stored->shape.dims_size() + std::ssize(stored->elements) + 16)));
    AppendConstant(name, *stored, frozen.graph);
    v1::FrozenTensor& entry = *frozen.report.add_variables();
    Describe(source->name(), name, stored->type, stored->shape, entry);
    entry.set_size_bytes(stored->size_bytes);
  }
  return absl::OkStatus();
}

// The frozen graph, apart from its variables.
struct Structure {
  tf::Graph graph;
  std::vector<Emitted::Variable> variables;
  std::set<std::string> unread_variables;
};

absl::StatusOr<Structure> FreezeStructure(const ChosenSignature& signature, Program& program,
                                          v1::FrozenGraph& report) {
  ASSIGN_OR_RETURN(Body body,
                   InlineGraph(TensorsOf(signature.inputs), TensorsOf(signature.outputs), program));
  ASSIGN_OR_RETURN(WithoutState values, ReadVariablesAsValues(body, program));
  Names names;
  const auto inputs = NamePorts(signature.inputs, names, *report.mutable_inputs());
  const auto outputs = NamePorts(signature.outputs, names, *report.mutable_outputs());
  ASSIGN_OR_RETURN(Emitted emitted, EmitGraph(std::move(body), inputs, names, program));
  ASSIGN_OR_RETURN(tf::Graph::Library library,
                   EmitLibrary(emitted.nodes, std::move(values.functions), program));

  tf::Graph graph;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const tf::Endpoint& input = signature.inputs[i].endpoint();
    tf::Node& node = *graph.add_nodes() = MakeNode(inputs[i], "Placeholder", "dtype", input.type());
    *AddAttr(node, "shape").mutable_shape() = input.shape();
  }
  for (tf::Node& node : emitted.nodes) *graph.add_nodes() = std::move(node);
  for (size_t i = 0; i < outputs.size(); ++i) {
    *graph.add_nodes() =
        MakeNode(outputs[i], "Identity", "T", signature.outputs[i].endpoint().type());
    graph.mutable_nodes()->rbegin()->add_inputs(emitted.results[i]);
  }
  if (!library.functions().empty()) *graph.mutable_library() = std::move(library);
  graph.set_versions(program.meta_graph().graph().versions());
  return Structure{std::move(graph), std::move(emitted.variables),
                   std::move(values.unread_variables)};
}

}  // namespace

absl::StatusOr<Frozen> Freeze(const Folder& folder, absl::string_view signature_key,
                              Monitor& monitor) {
  monitor.BeginPhase("read");
  google::protobuf::Arena arena;
  tf::SavedModel& model = *google::protobuf::Arena::CreateMessage<tf::SavedModel>(&arena);
  RETURN_IF_ERROR(ParseModel(folder, model, monitor));
  ASSIGN_OR_RETURN(const tf::MetaGraph* meta_graph, ChooseMetaGraph(model));
  ASSIGN_OR_RETURN(const ChosenSignature signature, ChooseSignature(*meta_graph, signature_key));
  ASSIGN_OR_RETURN(const Checkpoint checkpoint, Checkpoint::Open(folder, monitor));

  monitor.BeginPhase("rewrite");
  Program program(*meta_graph, monitor);
  Frozen frozen;
  ASSIGN_OR_RETURN(const Structure structure, FreezeStructure(signature, program, frozen.report));
  // Messages that are joined merge, so the constants can come first and on their own.
  RETURN_IF_ERROR(AppendVariables(structure.variables, checkpoint, program, frozen));
  const size_t size = TotalSize(frozen.graph) + structure.graph.ByteSizeLong();
  if (size > kLargestMessage) return TooLarge(size);

  monitor.BeginPhase("write");
  RETURN_IF_ERROR(checkpoint.VerifyChecksums(monitor));
  frozen.graph.push_back(Buffer::Own(structure.graph.SerializeAsString()));
  std::erase_if(frozen.graph, [](const Buffer& piece) { return piece.empty(); });
  frozen.report.set_signature(Printable(signature.key));
  for (const std::string& name : structure.unread_variables)
    frozen.warnings.push_back(absl::StrCat("The signature writes variable ", Quoted(name),
                                           ", on which no output depends. The write is dropped."));
  frozen.report.set_nodes(structure.graph.nodes_size() + frozen.report.variables_size());
  frozen.report.set_functions(structure.graph.library().functions_size());
  frozen.report.set_size_bytes(static_cast<int64_t>(size));
  return frozen;
}

}  // namespace litefit::saved_model
