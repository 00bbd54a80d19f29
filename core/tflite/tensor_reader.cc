#include "core/tflite/tensor_reader.h"

#include <algorithm>
#include <string>
#include <utility>

#include "core/base/text.h"

namespace litefit::tflite {
namespace {

// Field numbers in Tensor.
constexpr int kBufferField = 2;
constexpr int kSparsityField = 6;
constexpr int kVariantContentsField = 9;

std::string Describe(const TensorExtras& extras) {
  return absl::StrCat("tensor ", extras.id, " ", Quoted(Bytes(extras.table->name())),
                      " of subgraph ", extras.graph);
}

// An empty shape stands both for a scalar and for an unknown rank.
bool IsUnranked(const fb::Tensor& table, Role role, bool marks_ranks) {
  const size_t signature_rank = Size(table.shape_signature());
  if (signature_rank != 0 && signature_rank != Size(table.shape())) return true;
  if (Size(table.shape()) != 0 || table.has_rank()) return false;
  if (static_cast<ir::Type>(table.type()) == ir::Type::kResource) return false;
  // A runtime sizes these from what flows into them, whatever the file says.
  return marks_ranks || role == Role::kOpOutput || role == Role::kCallInput;
}

void MarkDynamicDims(const fb::Tensor& table, ir::Tensor& tensor) {
  const bool has_signature = Size(table.shape_signature()) == tensor.shape.size();
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (table.shape()->Get(axis) < 0 || (has_signature && table.shape_signature()->Get(axis) < 0)) {
      tensor.shape[axis] = ir::kUnknown;
    }
  }
}

}  // namespace

ir::Dims StoredShape(const fb::Tensor& table) {
  ir::Dims shape(Size(table.shape()));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int32_t size = table.shape()->Get(axis);
    shape[axis] = size < 0 ? 1 : size;
  }
  return shape;
}

absl::StatusOr<ir::Tensor> TensorReader::Read(const fb::Tensor& table, ir::TensorId id, Role role) {
  const size_t dims = 3 * Size(table.shape()) + Size(table.shape_signature());
  RETURN_IF_ERROR(source_.Spend(sizeof(ir::Tensor) + sizeof(TensorExtras) + Size(table.name()) +
                                dims * sizeof(int64_t)));
  auto extras = std::make_shared<TensorExtras>();
  extras->table = &table;
  extras->graph = graph_;
  extras->id = id;
  extras->unknown_field = source_.UnknownField(&table);
  for (const fb::VariantContent* content : Tables(table.variant_contents())) {
    RETURN_IF_ERROR(source_.Spend(sizeof(ir::Dims) + Bytes(content->shape()).size()));
    if (source_.UnknownField(content)) extras->unknown_field = kVariantContentsField;
  }

  ir::Tensor tensor;
  tensor.name = std::string(Bytes(table.name()));
  tensor.type = static_cast<ir::Type>(table.type());
  tensor.shape = tensor.stored_shape = StoredShape(table);
  tensor.is_variable = table.is_variable();
  ASSIGN_OR_RETURN(extras->quantization, ReadQuantization(*extras));
  RETURN_IF_ERROR(ReadSparsity(*extras));
  tensor.quantization = extras->quantization;
  tensor.sparsity = extras->sparsity;
  RETURN_IF_ERROR(ReadData(role, *extras, tensor));
  if (!tensor.constant) {
    MarkDynamicDims(table, tensor);
    tensor.unranked = IsUnranked(table, role, source_.extras().marks_ranks);
  }

  extras->shape = tensor.shape;
  extras->unranked = tensor.unranked;
  extras->constant = tensor.constant;
  source_.extras().has_unknown_tables |= extras->unknown_field.has_value();
  tensor.extras = std::move(extras);
  return tensor;
}

absl::Status TensorReader::ReadData(Role role, TensorExtras& extras, ir::Tensor& tensor) {
  const fb::Tensor& table = *extras.table;
  if (table.buffer() != 0) {
    const std::vector<StoredData>& buffers = source_.extras().buffers;
    RETURN_IF_ERROR(
        CheckIndex(table.buffer(), buffers.size(), "buffer", [&] { return Describe(extras); }));
    extras.data = buffers[table.buffer()];
    if (extras.data.unknown) extras.unknown_field = kBufferField;
  }
  // Data under a tensor that is written at run time is no constant, though the writer keeps it.
  if (role != Role::kNothingWritesIt || tensor.is_variable) return absl::OkStatus();

  const absl::string_view bytes = extras.data.bytes;
  tensor.external = table.external_buffer() != 0 && bytes.empty();
  tensor.constant = !bytes.empty() || tensor.external || ir::ElementCount(tensor.shape) == 0 ||
                    (tensor.sparsity != nullptr && extras.data.present());
  tensor.lacks_buffer = tensor.constant && !tensor.external && !extras.data.present();
  if (bytes.empty()) return absl::OkStatus();
  tensor.data = source_.input().Part(bytes);
  if (std::ranges::any_of(Numbers(table.shape()), [](int32_t size) { return size < 0; })) {
    return Damaged(Describe(extras), " is a constant with a negative dimension");
  }
  const bool dense = tensor.sparsity == nullptr && !extras.unknown_field;
  if (dense && std::cmp_less(bytes.size(), ir::StoredBytes(tensor))) {
    return Damaged(Describe(extras), " needs ", ir::StoredBytes(tensor),
                   " bytes, but its buffer has ", bytes.size());
  }
  return absl::OkStatus();
}

absl::StatusOr<TensorReader::SharedQuantization> TensorReader::ReadQuantization(
    const TensorExtras& extras) {
  const fb::Quantization* table = extras.table->quantization();
  if (table == nullptr) return nullptr;
  if (const auto seen = quantizations_.find(table); seen != quantizations_.end()) {
    return seen->second;
  }
  RETURN_IF_ERROR(source_.Spend(sizeof(ir::Quantization) + Bytes(table->min()).size() +
                                Bytes(table->max()).size() + Bytes(table->zero_points()).size() +
                                Size(table->scales()) * (sizeof(float) + sizeof(int64_t))));
  ASSIGN_OR_RETURN(OpaqueQuantization origin, ReadScheme(extras));
  // Parameters that do not pair up are carried, but nothing is to compute with them.
  const bool paired = Size(table->scales()) == Size(table->zero_points());
  const bool opaque = origin.unknown || table->scheme_type() != fb::Scheme::NONE ||
                      (Size(table->scales()) != 0 && !paired);
  SharedQuantization& parameters = quantizations_[table];
  if (!opaque && Size(table->scales()) == 0) return nullptr;
  ir::Quantization read = {Numbers(table->scales()), Numbers(table->zero_points()), table->axis(),
                           opaque};
  if (!origin.unknown) ReadBlocks(*table, read);
  parameters = std::make_shared<ir::Quantization>(std::move(read));
  if (opaque) {
    origin.parameters = parameters;
    source_.extras().has_unknown_tables |= origin.unknown;
    source_.extras().opaque_quantization.emplace(parameters.get(), std::move(origin));
  }
  return parameters;
}

void TensorReader::ReadBlocks(const fb::Quantization& table, ir::Quantization& parameters) const {
  const fb::BlockScheme* blocks = table.scheme_as_BlockScheme();
  if (blocks == nullptr || blocks->block_size() <= 0 || blocks->scales() == ir::kNoTensor ||
      blocks->zero_points() != ir::kNoTensor || Size(blocks->block_shape()) != 0)
    return;
  const ModelExtras& model = source_.extras();
  const fb::Tensor& scales =
      *model.table->subgraphs()->Get(graph_)->tensors()->Get(blocks->scales());
  if (static_cast<ir::Type>(scales.type()) != ir::Type::kF16 ||
      scales.buffer() >= model.buffers.size())
    return;
  parameters.block_size = blocks->block_size();
  parameters.block_scales = model.buffers[scales.buffer()].bytes;
}

absl::StatusOr<OpaqueQuantization> TensorReader::ReadScheme(const TensorExtras& extras) {
  const fb::Quantization& table = *extras.table->quantization();
  OpaqueQuantization origin = {.table = &table, .graph = graph_};
  origin.unknown = source_.UnknownField(&table) || table.scheme_type() > fb::Scheme::MAX;
  absl::string_view payload;
  if (const auto* custom = table.scheme_as_CustomScheme()) {
    origin.unknown |= source_.UnknownField(custom).has_value();
    payload = Bytes(custom->bytes());
  } else if (const auto* blocks = table.scheme_as_BlockScheme()) {
    origin.unknown |= source_.UnknownField(blocks).has_value();
    origin.tensors = {blocks->scales(), blocks->zero_points()};
    payload = Bytes(blocks->block_shape());
  } else if (const auto* axes = table.scheme_as_MultiAxisScheme()) {
    origin.unknown |= source_.UnknownField(axes).has_value();
    origin.tensors = {axes->scales(), axes->zero_points()};
    payload = Bytes(axes->axes());
  }
  RETURN_IF_ERROR(source_.Spend(payload.size()));
  std::erase(origin.tensors, ir::kNoTensor);
  for (const ir::TensorId id : origin.tensors) {
    RETURN_IF_ERROR(CheckIndex(id, tensor_count_, "tensor",
                               [&] { return "the quantisation of " + Describe(extras); }));
  }
  return origin;
}

absl::Status TensorReader::ReadSparsity(TensorExtras& extras) {
  const fb::Sparsity* table = extras.table->sparsity();
  if (table == nullptr) return absl::OkStatus();
  RETURN_IF_ERROR(source_.Spend(sizeof(ir::Sparsity) + Bytes(table->traversal_order()).size() +
                                Bytes(table->block_map()).size() +
                                Size(table->levels()) * sizeof(ir::Sparsity::Level)));
  bool unknown = source_.UnknownField(table).has_value();
  auto sparsity = std::make_shared<ir::Sparsity>();
  sparsity->traversal_order = Numbers(table->traversal_order());
  sparsity->block_map = Numbers(table->block_map());
  for (const fb::SparseLevel* stored : Tables(table->levels())) {
    ir::Sparsity::Level& level = sparsity->levels.emplace_back();
    level.dense = stored->format() == fb::LevelFormat::Dense;
    level.dense_size = stored->dense_size();
    unknown |= source_.UnknownField(stored) ||
               (!level.dense && stored->format() != fb::LevelFormat::Compressed);
    if (level.dense) continue;
    ASSIGN_OR_RETURN(level.segments,
                     ReadIndices(stored->segments_type(), stored->segments(), unknown));
    ASSIGN_OR_RETURN(level.indices,
                     ReadIndices(stored->indices_type(), stored->indices(), unknown));
  }
  if (unknown) extras.unknown_field = kSparsityField;
  extras.sparsity = std::move(sparsity);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<int32_t>> TensorReader::ReadIndices(fb::Indices type, const void* table,
                                                               bool& unknown) {
  const auto widen = [&](const auto* indices) -> absl::StatusOr<std::vector<int32_t>> {
    unknown |= source_.UnknownField(indices).has_value();
    RETURN_IF_ERROR(source_.Spend(Size(indices->values()) * sizeof(int32_t)));
    const auto values = Numbers(indices->values());
    return std::vector<int32_t>(values.begin(), values.end());
  };
  switch (table != nullptr ? type : fb::Indices::NONE) {
    case fb::Indices::Indices32:
      return widen(static_cast<const fb::Indices32*>(table));
    case fb::Indices::Indices16:
      return widen(static_cast<const fb::Indices16*>(table));
    case fb::Indices::Indices8:
      return widen(static_cast<const fb::Indices8*>(table));
    default:
      unknown = true;
      return std::vector<int32_t>();
  }
}

}  // namespace litefit::tflite
