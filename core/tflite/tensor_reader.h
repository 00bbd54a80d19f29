#pragma once

#include <cstdint>
#include <memory>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "core/ir/tensor.h"
#include "core/tflite/source.h"

namespace litefit::tflite {

// Where a tensor gets its value at run time.
enum class Role : uint8_t {
  kNothingWritesIt,
  // From the application.
  kModelInput,
  // From the op that runs the subgraph.
  kCallInput,
  kOpOutput,
};

// The sizes that a runtime starts with.
ir::Dims StoredShape(const fb::Tensor& table);

// Reads the tensors of one subgraph.
class TensorReader {
 public:
  TensorReader(Source& source, int graph, size_t tensor_count)
      : source_(source), graph_(graph), tensor_count_(tensor_count) {}

  absl::StatusOr<ir::Tensor> Read(const fb::Tensor& table, ir::TensorId id, Role role);

 private:
  using SharedQuantization = std::shared_ptr<const ir::Quantization>;

  absl::Status ReadData(Role role, TensorExtras& extras, ir::Tensor& tensor);
  absl::StatusOr<SharedQuantization> ReadQuantization(const TensorExtras& extras);
  absl::StatusOr<OpaqueQuantization> ReadScheme(const TensorExtras& extras);
  // After ReadScheme has checked the table.
  void ReadBlocks(const fb::Quantization& table, ir::Quantization& parameters) const;
  absl::Status ReadSparsity(TensorExtras& extras);
  absl::StatusOr<std::vector<int32_t>> ReadIndices(fb::Indices type, const void* table,
                                                   bool& unknown);

  Source& source_;
  int graph_;
  size_t tensor_count_;
  absl::flat_hash_map<const fb::Quantization*, SharedQuantization> quantizations_;
};

}  // namespace litefit::tflite
