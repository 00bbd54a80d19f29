#pragma once

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "core/tflite/graph_plan.h"
#include "core/tflite/sink.h"

namespace litefit::tflite {

// Writes the tensors of one subgraph. What the IR says of a tensor wins; its extras add only what
// still applies to it.
class TensorWriter {
 public:
  TensorWriter(const GraphPlan& plan, Sink& sink) : plan_(plan), sink_(sink) {}

  absl::StatusOr<TableRef> Write(ir::TensorId id);

 private:
  struct ShapeFields {
    flatbuffers::Offset<flatbuffers::Vector<int32_t>> shape;
    flatbuffers::Offset<flatbuffers::Vector<int32_t>> signature;
    bool has_rank = false;
  };

  absl::StatusOr<ShapeFields> WriteShape(ir::TensorId id);
  uint32_t WriteData(ir::TensorId id);
  absl::StatusOr<TableRef> WriteQuantization(const ir::Tensor& tensor);
  TableRef CopyQuantization(const fb::Quantization& table);

  const GraphPlan& plan_;
  Sink& sink_;
  // By the address of the file's table, or of new parameters.
  absl::flat_hash_map<const void*, TableRef> quantizations_;
};

}  // namespace litefit::tflite
