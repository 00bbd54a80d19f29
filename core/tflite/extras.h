#pragma once

// What the reader leaves for the writer. The tables are verified, and point into the input file.

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "core/ir/tensor.h"
#include "core/tflite/archive.h"
#include "core/tflite/options.h"
#include "core/tflite/schema.h"

namespace litefit::tflite {

// A buffer of the file, or an op's custom options.
struct StoredData {
  // data() is null if there is not even an empty vector.
  absl::string_view bytes;
  // The bytes lie outside the flatbuffer.
  bool by_offset = false;
  // The table sets a field that the schema lacks.
  bool unknown = false;

  bool present() const { return bytes.data() != nullptr; }
};

struct TensorExtras {
  const fb::Tensor* table = nullptr;
  int graph = 0;
  ir::TensorId id = 0;
  // The tensor as the reader gave it, to tell what has changed since.
  ir::Dims shape;
  bool unranked = false;
  bool constant = false;
  StoredData data;
  std::shared_ptr<const ir::Quantization> quantization;
  std::shared_ptr<const ir::Sparsity> sparsity;
  // A field that the schema lacks, or that leads to one. The table can then only be kept in place.
  std::optional<int> unknown_field;
};

struct OpExtras {
  const fb::Operator* table = nullptr;
  ir::OpCode code = ir::OpCode::kCustom;
  bool custom_options_by_offset = false;
  // Each such table can only be kept in place.
  std::optional<int> unknown_field;
  std::array<bool, kOptionSlots> unknown_options = {};
};

struct GraphExtras {
  const fb::Subgraph* table = nullptr;
  int index = 0;
  std::optional<int> unknown_field;
};

// The origin of an ir::Quantization that is opaque.
struct OpaqueQuantization {
  // Keeps the address that it is filed under from being used again.
  std::shared_ptr<const ir::Quantization> parameters;
  const fb::Quantization* table = nullptr;
  int graph = 0;
  // The tensors that hold its scales and zero points.
  std::vector<ir::TensorId> tensors;
  // The table can only be kept in place.
  bool unknown = false;
};

struct ModelExtras {
  Buffer file;
  const fb::Model* table = nullptr;
  // The file, up to its archive.
  absl::string_view body;
  // The end of `body` that nothing we know refers to.
  absl::string_view trailer;
  std::optional<Archive> archive;

  std::vector<StoredData> buffers;
  absl::flat_hash_map<const ir::Quantization*, OpaqueQuantization> opaque_quantization;

  // The converter knew Tensor.has_rank, so its absence means something.
  bool marks_ranks = false;
  // Some table must be kept in place, and with it the whole body and every index into the model.
  bool has_unknown_tables = false;
  // An op that may name subgraphs in a way that the IR does not see; empty if there is none.
  std::string hidden_caller;
  // Why the model can be analysed but not written.
  absl::Status refusal;
};

}  // namespace litefit::tflite
