#include "core/tflite/tensor_writer.h"

#include <algorithm>
#include <limits>
#include <vector>

#include "core/base/status.h"
#include "core/base/text.h"
#include "core/containers/placeholders.h"
#include "core/tflite/tensor_reader.h"

namespace litefit::tflite {
namespace {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;

// Finding that an empty shape meant a scalar changes nothing in the file.
bool KeepsShape(const Tensor& tensor) {
  const TensorExtras* extras = tensor.extras.get();
  return extras != nullptr && tensor.shape == extras->shape &&
         tensor.stored_shape == StoredShape(*extras->table) &&
         (tensor.unranked == extras->unranked || (tensor.shape.empty() && extras->unranked &&
                                                  Size(extras->table->shape_signature()) == 0));
}

bool KeepsType(const Tensor& tensor) {
  return tensor.extras != nullptr &&
         static_cast<int8_t>(tensor.type) == tensor.extras->table->type();
}

bool IsUnchanged(const Tensor& tensor) {
  const TensorExtras& extras = *tensor.extras;
  const bool keeps_data = tensor.data.empty()
                              ? !extras.constant || extras.data.bytes.empty()
                              : tensor.data.place().data() == extras.data.bytes.data();
  return KeepsShape(tensor) && KeepsType(tensor) && tensor.name == Bytes(extras.table->name()) &&
         tensor.constant == extras.constant && keeps_data &&
         (!tensor.constant || tensor.external || tensor.lacks_buffer != extras.data.present()) &&
         tensor.quantization == extras.quantization && tensor.sparsity == extras.sparsity &&
         tensor.is_variable == extras.table->is_variable();
}

// In the narrowest type that holds them.
std::pair<fb::Indices, Offset<void>> WriteIndices(const std::vector<int32_t>& values,
                                                  FlatBufferBuilder& builder) {
  const auto fit = [&]<typename T>(T) {
    return std::ranges::all_of(values, [](int32_t value) { return std::in_range<T>(value); });
  };
  const auto as = [&]<typename T>(T) {
    return builder.CreateVector(std::vector<T>(values.begin(), values.end()));
  };
  if (fit(uint8_t{})) {
    return {fb::Indices::Indices8, fb::CreateIndices8(builder, as(uint8_t{})).Union()};
  }
  if (fit(uint16_t{})) {
    return {fb::Indices::Indices16, fb::CreateIndices16(builder, as(uint16_t{})).Union()};
  }
  return {fb::Indices::Indices32, fb::CreateIndices32(builder, as(int32_t{})).Union()};
}

Offset<fb::Sparsity> WriteSparsity(const ir::Sparsity* sparsity, FlatBufferBuilder& builder) {
  if (sparsity == nullptr) return 0;
  std::vector<Offset<fb::SparseLevel>> levels;
  for (const ir::Sparsity::Level& level : sparsity->levels) {
    if (level.dense) {
      levels.push_back(fb::CreateSparseLevel(builder, fb::LevelFormat::Dense, level.dense_size));
      continue;
    }
    const auto [segments_type, segments] = WriteIndices(level.segments, builder);
    const auto [indices_type, indices] = WriteIndices(level.indices, builder);
    levels.push_back(fb::CreateSparseLevel(builder, fb::LevelFormat::Compressed, level.dense_size,
                                           segments_type, segments, indices_type, indices));
  }
  return fb::CreateSparsityDirect(builder, &sparsity->traversal_order,
                                  sparsity->block_map.empty() ? nullptr : &sparsity->block_map,
                                  &levels);
}

Offset<flatbuffers::Vector<Offset<fb::VariantContent>>> CopyVariantContents(
    const Tensor& tensor, FlatBufferBuilder& builder) {
  if (!KeepsType(tensor) || tensor.extras->table->variant_contents() == nullptr) return 0;
  std::vector<Offset<fb::VariantContent>> contents;
  for (const fb::VariantContent* content : *tensor.extras->table->variant_contents()) {
    contents.push_back(fb::CreateVariantContent(builder, Copy(content->shape(), builder),
                                                content->type(), content->has_rank()));
  }
  return builder.CreateVector(contents);
}

// Whether the tensor is the file's own, and not a copy of it.
bool IsOriginal(const Graph& graph, TensorId id) {
  const TensorExtras* extras = graph.tensor(id).extras.get();
  return extras != nullptr && graph.extras != nullptr && extras->graph == graph.extras->index &&
         extras->id == id;
}

}  // namespace

absl::StatusOr<TableRef> TensorWriter::Write(TensorId id) {
  const Tensor& tensor = plan_.graph->tensor(id);
  const TensorExtras* extras = tensor.extras.get();
  const uint32_t buffer = WriteData(id);
  if (extras != nullptr && extras->unknown_field) {
    if (sink_.keeps_original() && IsUnchanged(tensor)) return TableRef(extras->table);
    return CannotRebuild("tensor " + Quoted(tensor.name), *extras->unknown_field);
  }
  if (tensor.external && extras == nullptr) {
    return Bug("tensor ", Quoted(tensor.name), " has lost its external buffer");
  }
  FlatBufferBuilder& builder = sink_.builder();
  ASSIGN_OR_RETURN(const ShapeFields shape, WriteShape(id));
  ASSIGN_OR_RETURN(const TableRef quantization, WriteQuantization(tensor));
  const auto sparsity = WriteSparsity(tensor.sparsity.get(), builder);
  const auto contents = CopyVariantContents(tensor, builder);
  const bool nameless = tensor.name.empty() && extras != nullptr && !extras->table->name();
  const auto name = nameless ? 0 : builder.CreateString(tensor.name);

  fb::TensorBuilder table(builder);
  table.add_shape(shape.shape);
  table.add_shape_signature(shape.signature);
  table.add_name(name);
  table.add_buffer(buffer);
  sink_.layout().AddTable(fb::Tensor::VT_QUANTIZATION, quantization);
  table.add_sparsity(sparsity);
  table.add_variant_contents(contents);
  if (tensor.external || (IsOriginal(*plan_.graph, id) && IsUnchanged(tensor))) {
    table.add_external_buffer(extras->table->external_buffer());
  }
  table.add_type(static_cast<int8_t>(tensor.type));
  table.add_is_variable(tensor.is_variable);
  table.add_has_rank(shape.has_rank);
  return TableRef(table.Finish());
}

absl::StatusOr<TensorWriter::ShapeFields> TensorWriter::WriteShape(TensorId id) {
  const Tensor& tensor = plan_.graph->tensor(id);
  FlatBufferBuilder& builder = sink_.builder();
  if (KeepsShape(tensor)) {
    const fb::Tensor& table = *tensor.extras->table;
    return ShapeFields{Copy(table.shape(), builder), Copy(table.shape_signature(), builder),
                       table.has_rank()};
  }
  if (tensor.unranked) return ShapeFields{.shape = builder.CreateVector(std::vector<int32_t>())};
  if (tensor.stored_shape.size() != tensor.shape.size()) {
    return Bug("the two shapes of tensor ", Quoted(tensor.name), " differ in rank");
  }
  std::vector<int32_t> sizes;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    const int64_t size =
        tensor.shape[axis] == kUnknown ? tensor.stored_shape[axis] : tensor.shape[axis];
    if (size < 0 || size > std::numeric_limits<int32_t>::max()) {
      return BadInput("tensor ", Quoted(tensor.name), " would have a dimension of ", size,
                      ", which a .tflite file cannot hold");
    }
    sizes.push_back(static_cast<int32_t>(size));
  }
  ShapeFields fields = {.shape = builder.CreateVector(sizes)};
  if (!IsStatic(tensor.shape)) {
    fields.signature =
        builder.CreateVector(std::vector<int32_t>(tensor.shape.begin(), tensor.shape.end()));
  }
  // In an older file it is set only where needed, so that its absence keeps its meaning there.
  fields.has_rank =
      sink_.source().marks_ranks || (sizes.empty() && plan_.graph->producer(id) != kNoOp);
  return fields;
}

uint32_t TensorWriter::WriteData(TensorId id) {
  const Tensor& tensor = plan_.graph->tensor(id);
  const TensorExtras* extras = tensor.extras.get();
  if (tensor.constant && !tensor.data.empty()) {
    // A placeholder is patched in its buffer, for every tensor that shares that.
    const bool may_merge = !containers::DependsOnPlaceholder(*plan_.graph, tensor);
    return sink_.BufferOf(tensor.data, sink_.by_offset(), may_merge);
  }
  if (IsOriginal(*plan_.graph, id) && IsUnchanged(tensor)) {
    const StoredData& data = extras->data;
    const bool keep = tensor.constant ? data.present() : !data.bytes.empty();
    return keep ? sink_.BufferOf(sink_.source().file.Part(data.bytes), sink_.by_offset()) : 0;
  }
  // A runtime takes a tensor without elements for a constant only if it has an empty vector.
  const bool needs_vector = tensor.constant && !tensor.external && !tensor.lacks_buffer;
  return needs_vector ? sink_.BufferOf(Buffer(), false) : 0;
}

absl::StatusOr<TableRef> TensorWriter::WriteQuantization(const Tensor& tensor) {
  const Quantization* parameters = tensor.quantization.get();
  const fb::Quantization* source = nullptr;
  if (parameters != nullptr && parameters->opaque) {
    const OpaqueQuantization* origin = FindOpaqueQuantization(tensor, sink_.source());
    if (origin == nullptr) {
      return Bug("tensor ", Quoted(tensor.name), " has opaque quantisation of unknown origin");
    }
    if (origin->unknown) return TableRef(origin->table);
    source = origin->table;
  } else if (tensor.extras != nullptr && tensor.quantization == tensor.extras->quantization) {
    source = tensor.extras->table->quantization();
  }
  if (source == nullptr && parameters == nullptr) return TableRef();

  const void* key = source != nullptr ? static_cast<const void*>(source) : parameters;
  const auto [entry, is_new] = quantizations_.try_emplace(key);
  if (!is_new) return entry->second;
  if (source != nullptr) return entry->second = CopyQuantization(*source);
  return entry->second = TableRef(fb::CreateQuantizationDirect(
             sink_.builder(), nullptr, nullptr, &parameters->scales, &parameters->zero_points,
             fb::Scheme::NONE, 0, parameters->axis));
}

TableRef TensorWriter::CopyQuantization(const fb::Quantization& table) {
  FlatBufferBuilder& builder = sink_.builder();
  Offset<void> scheme;
  if (const auto* custom = table.scheme_as_CustomScheme()) {
    builder.ForceVectorAlignment(Size(custom->bytes()), 1, 16);
    scheme = fb::CreateCustomScheme(builder, Copy(custom->bytes(), builder)).Union();
  } else if (const auto* blocks = table.scheme_as_BlockScheme()) {
    scheme = fb::CreateBlockScheme(builder, plan_.IndexOf(blocks->scales()),
                                   plan_.IndexOf(blocks->zero_points()), blocks->block_size(),
                                   Copy(blocks->block_shape(), builder))
                 .Union();
  } else if (const auto* axes = table.scheme_as_MultiAxisScheme()) {
    scheme = fb::CreateMultiAxisScheme(builder, plan_.IndexOf(axes->scales()),
                                       plan_.IndexOf(axes->zero_points()), axes->block_size(),
                                       Copy(axes->axes(), builder))
                 .Union();
  }
  // One at a time: the order in which arguments are evaluated would decide the layout.
  const auto min = Copy(table.min(), builder);
  const auto max = Copy(table.max(), builder);
  const auto scales = Copy(table.scales(), builder);
  const auto zero_points = Copy(table.zero_points(), builder);
  return TableRef(fb::CreateQuantization(builder, min, max, scales, zero_points,
                                         table.scheme_type(), scheme, table.axis()));
}

}  // namespace litefit::tflite
