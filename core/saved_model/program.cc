#include "core/saved_model/program.h"

namespace litefit::saved_model {
namespace {

constexpr int64_t kMiB = 1 << 20;

// What a node and each of its parts take in memory, beyond their serialised bytes.
constexpr int64_t kBytesPerNode = 512;
constexpr int64_t kBytesPerPart = 192;

template <typename Map>
typename Map::mapped_type FindOrNull(const Map& map, absl::string_view name) {
  const auto found = map.find(name);
  return found != map.end() ? found->second : nullptr;
}

// Lists of shapes and the like take far more room in memory than in the file.
int64_t PartsOf(const google::protobuf::RepeatedPtrField<tf::Attr>& attrs) {
  int64_t parts = attrs.size();
  for (const tf::Attr& attr : attrs) {
    const tf::AttrValue::List& list = attr.value().list();
    parts += list.functions_size() + attr.value().shape().dims_size() / 4;
    for (const tf::Shape& shape : list.shapes()) parts += 1 + shape.dims_size() / 4;
  }
  return parts;
}

}  // namespace

Program::Program(const tf::MetaGraph& meta_graph, Monitor& monitor)
    : meta_graph_(meta_graph),
      monitor_(monitor),
      limit_(512 * kMiB + 32 * static_cast<int64_t>(meta_graph.ByteSizeLong())) {
  for (const tf::Node& node : meta_graph.graph().nodes()) nodes_.emplace(node.name(), &node);
  for (const tf::Function& function : meta_graph.graph().library().functions()) {
    functions_.emplace(function.type().name(), &function);
  }
  for (const tf::OpType& type : meta_graph.info().op_types().types()) {
    op_types_.emplace(type.name(), &type);
  }
}

const tf::Node* Program::FindNode(absl::string_view name) const { return FindOrNull(nodes_, name); }

const tf::Function* Program::FindFunction(absl::string_view name) const {
  return FindOrNull(functions_, name);
}

const tf::OpType* Program::FindOpType(absl::string_view op) const {
  return FindOrNull(op_types_, op);
}

absl::Status Program::SpendOn(const tf::Node& node) {
  // Its bytes are held once as a message and once serialised.
  int64_t bytes = kBytesPerNode + 2 * static_cast<int64_t>(node.ByteSizeLong()) +
                  kBytesPerPart * (node.inputs_size() + PartsOf(node.attrs()));
  if (const tf::OpType* type = FindOpType(node.op())) {
    // It may get the defaults.
    bytes += static_cast<int64_t>(type->ByteSizeLong()) + kBytesPerPart * type->attrs_size();
  }
  return Spend(bytes);
}

absl::Status Program::SpendOn(const tf::Function& function) {
  int64_t bytes = kBytesPerNode + static_cast<int64_t>(function.ByteSizeLong());
  const tf::OpType& type = function.type();
  bytes += kBytesPerPart * (type.inputs_size() + type.outputs_size() + function.results_size() +
                            function.argument_attrs_size() + PartsOf(function.attrs()));
  return Spend(bytes);
}

absl::Status Program::Spend(int64_t bytes) {
  spent_ += bytes;
  if (spent_ > limit_) {
    return BadInput("the graph is too large: inlining its calls takes more than ", limit_ / kMiB,
                    " MiB");
  }
  RETURN_IF_ERROR(monitor_.Poll());
  return monitor_.Charge(bytes);
}

}  // namespace litefit::saved_model
