#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/ir/model.h"

namespace litefit::tflite {

// A file made by the FlatBuffers parser from the fields of a Model, in JSON. Its schema is ours, as
// it may be one day: every table has one more field, `future: string`, and there is an options type
// FUTURE with a field `tensor`. The bytes live as long as the program.
const std::string& FileOf(absl::string_view fields);

// The same, for one subgraph that is one op over `tensors`, of which 0 is the input and 1 the
// output. `op` holds the op's fields, and `more` further fields of the model.
const std::string& FileWithOp(absl::string_view code, absl::string_view op,
                              absl::string_view tensors = "{shape: [2]}, {shape: [2]}",
                              absl::string_view more = "");

// The reverse of FileOf, on one line and with no spaces outside strings.
std::string JsonOf(const std::string& file);

absl::StatusOr<ir::Model> ReadFile(absl::string_view file);

// The bytes live as long as the program.
const std::string& Saved(const ir::Model& model);

// Reads and writes.
const std::string& Resaved(absl::string_view file);

// Replaces an op by a copy that `edit` has changed.
template <typename Edit>
void EditOp(ir::Graph& graph, ir::OpId id, const Edit& edit) {
  ir::Op op = graph.op(id);
  edit(op);
  graph.RemoveOp(id);
  graph.AddOp(op);
}

}  // namespace litefit::tflite
