#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/render/tables.h"
#include "client/render/words.h"

namespace litefit::render {
namespace {

using Tensors = google::protobuf::RepeatedPtrField<v1::FrozenTensor>;

// Such as "float32[?,8]", or "float32[*]" if the rank is unknown.
std::string TypeAndShape(const v1::FrozenTensor& tensor) {
  const auto spell = [](std::string* out, int64_t dim) {
    out->append(dim < 0 ? "?" : absl::StrCat(dim));
  };
  return absl::StrCat(tensor.type(), "[",
                      tensor.unknown_rank() ? "*" : absl::StrJoin(tensor.shape(), ",", spell), "]");
}

Table Ports(const char* title, const Tensors& ports) {
  Table table = {title, {"key", "node", "type"}};
  for (const v1::FrozenTensor& port : ports) {
    table.rows.push_back({{port.name(), port.node(), TypeAndShape(port)}});
  }
  return table;
}

Table Variables(const Tensors& variables) {
  Table table = {"Frozen variables", {"node", "type", "size"}};
  for (const v1::FrozenTensor& variable : variables) {
    table.rows.push_back({{variable.node(), TypeAndShape(variable), Bytes(variable.size_bytes())}});
  }
  return table;
}

}  // namespace

std::vector<Table> FreezeTables(const v1::FrozenGraph& graph) {
  return {Ports("Inputs", graph.inputs()), Ports("Outputs", graph.outputs()),
          Variables(graph.variables())};
}

}  // namespace litefit::render
