#include "core/tflite/writer.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "core/base/status.h"
#include "core/tflite/graph_plan.h"
#include "core/tflite/metadata.h"
#include "core/tflite/sink.h"
#include "core/tflite/tensor_writer.h"

namespace litefit::tflite {
namespace {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;

template <typename T>
using TableList = Offset<flatbuffers::Vector<Offset<T>>>;

template <typename T>
Offset<flatbuffers::Vector<T>> VectorUnlessEmpty(const std::vector<T>& items,
                                                 FlatBufferBuilder& builder) {
  return items.empty() ? 0 : builder.CreateVector(items);
}

// Stands in for the file of a model that has none.
const ModelExtras& NoSource() {
  static const auto* const kFile = [] {
    auto* file = new FlatBufferBuilder();
    fb::FinishModelBuffer(*file, fb::CreateModel(*file, kFormatVersion));
    return file;
  }();
  static const auto* const kExtras =
      new ModelExtras{.table = fb::GetModel(kFile->GetBufferPointer()), .marks_ranks = true};
  return *kExtras;
}

absl::Status CheckWritable(const ir::Model& model, const ModelExtras& source) {
  RETURN_IF_ERROR(source.refusal);
  if (model.graphs.empty()) return Bug("the model has no subgraph");
  for (const ir::Signature& signature : model.signatures) {
    if (signature.graph < 0 || signature.graph >= model.graphs.size()) {
      return Bug("a signature refers to subgraph ", signature.graph, ", which does not exist");
    }
  }
  if (source.hidden_caller.empty()) return absl::OkStatus();
  for (int index = 0; index < Size(source.table->subgraphs()); ++index) {
    const GraphExtras* extras =
        index < model.graphs.size() ? model.graphs[index].extras.get() : nullptr;
    if (extras == nullptr || extras->index != index) {
      return BadInput("cannot rewrite this model safely: subgraph ", index,
                      " would be dropped or renumbered, but ", source.hidden_caller,
                      " has options that may refer to it");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Offset<fb::Subgraph>> WriteGraph(const GraphPlan& plan, Sink& sink) {
  const ir::Graph& graph = *plan.graph;
  const GraphExtras* extras = graph.extras.get();
  if (extras != nullptr && extras->unknown_field) {
    return CannotRebuild(absl::StrCat("subgraph ", extras->index), *extras->unknown_field);
  }
  std::vector<TableRef> tensors;
  TensorWriter tensor_writer(plan, sink);
  for (const ir::TensorId id : plan.tensors) {
    RETURN_IF_ERROR(sink.CheckRoom());
    ASSIGN_OR_RETURN(tensors.emplace_back(), tensor_writer.Write(id));
  }
  std::vector<TableRef> ops;
  for (const ir::OpId id : plan.ops) {
    RETURN_IF_ERROR(sink.CheckRoom());
    ASSIGN_OR_RETURN(ops.emplace_back(), WriteOp(graph.op(id), plan, sink));
  }
  FlatBufferBuilder& builder = sink.builder();
  const auto tensor_list = sink.layout().TableVector<fb::Tensor>(tensors);
  const auto op_list = sink.layout().TableVector<fb::Operator>(ops);
  const auto inputs = builder.CreateVector(plan.IndicesOf(graph.inputs()));
  const auto outputs = builder.CreateVector(plan.IndicesOf(graph.outputs()));
  const bool nameless = graph.name.empty() && (extras == nullptr || !extras->table->name());
  return fb::CreateSubgraph(builder, tensor_list, inputs, outputs, op_list,
                            nameless ? 0 : builder.CreateString(graph.name),
                            extras != nullptr ? extras->table->debug_index() : -1);
}

TableList<fb::Port> WritePorts(const std::vector<ir::Signature::Port>& ports, const GraphPlan& plan,
                               FlatBufferBuilder& builder) {
  std::vector<Offset<fb::Port>> tables;
  tables.reserve(ports.size());
  for (const auto& [name, tensor] : ports) {
    tables.push_back(fb::CreatePort(builder, builder.CreateString(name), plan.IndexOf(tensor)));
  }
  return builder.CreateVector(tables);
}

TableList<fb::Signature> WriteSignatures(const ir::Model& model,
                                         const std::vector<GraphPlan>& plans, Sink& sink) {
  FlatBufferBuilder& builder = sink.builder();
  absl::flat_hash_map<absl::string_view, Offset<flatbuffers::String>> tags;
  for (const fb::Signature* table : Tables(sink.source().table->signatures())) {
    if (table->tag() != nullptr) tags.emplace(Bytes(table->key()), Copy(table->tag(), builder));
  }
  std::vector<Offset<fb::Signature>> tables;
  for (const ir::Signature& signature : model.signatures) {
    const auto inputs = WritePorts(signature.inputs, plans[signature.graph], builder);
    const auto outputs = WritePorts(signature.outputs, plans[signature.graph], builder);
    tables.push_back(fb::CreateSignature(builder, inputs, outputs,
                                         builder.CreateString(signature.key), tags[signature.key],
                                         signature.graph));
  }
  return VectorUnlessEmpty(tables, builder);
}

TableList<fb::ExternalFile> CopyExternalFiles(const fb::Model& source, FlatBufferBuilder& builder) {
  std::vector<Offset<fb::ExternalFile>> tables;
  for (const fb::ExternalFile* file : Tables(source.external_files())) {
    tables.push_back(fb::CreateExternalFile(builder, Copy(file->name(), builder)));
  }
  return VectorUnlessEmpty(tables, builder);
}

TableList<fb::ExternalBuffer> CopyExternalBuffers(const fb::Model& source,
                                                  FlatBufferBuilder& builder) {
  std::vector<Offset<fb::ExternalBuffer>> tables;
  for (const fb::ExternalBuffer* buffer : Tables(source.external_buffers())) {
    tables.push_back(fb::CreateExternalBuffer(builder, buffer->id(), buffer->file(),
                                              buffer->offset(), buffer->size(),
                                              Copy(buffer->packing(), builder)));
  }
  return VectorUnlessEmpty(tables, builder);
}

// `contents` has one item per entry of the source.
TableList<fb::Metadata> WriteMetadata(const ir::Model& model, const std::vector<Buffer>& contents,
                                      Sink& sink) {
  std::vector<Offset<fb::Metadata>> tables;
  for (size_t index = 0; const fb::Metadata* entry : Tables(sink.source().table->metadata())) {
    const Buffer& content = contents[index++];
    if (absl::StartsWith(Bytes(entry->name()), kNotePrefix)) continue;
    const uint32_t buffer =
        sink.BufferOf(content, sink.source().buffers[entry->buffer()].by_offset);
    tables.push_back(
        fb::CreateMetadata(sink.builder(), Copy(entry->name(), sink.builder()), buffer));
  }
  for (const auto& [key, text] : model.notes) {
    const uint32_t buffer = sink.BufferOf(Buffer::Own(text), false);
    const auto name = sink.builder().CreateString(absl::StrCat(kNotePrefix, key));
    tables.push_back(fb::CreateMetadata(sink.builder(), name, buffer));
  }
  return VectorUnlessEmpty(tables, sink.builder());
}

// No runtime reads this list, so tools leave stale indices in it. Those are dropped.
Offset<flatbuffers::Vector<int32_t>> WriteNamelessMetadata(Sink& sink) {
  const std::vector<StoredData>& buffers = sink.source().buffers;
  std::vector<int32_t> indices;
  for (const int32_t index : Numbers(sink.source().table->metadata_buffers())) {
    if (index < 0 || index >= buffers.size()) continue;
    indices.push_back(
        sink.BufferOf(sink.source().file.Part(buffers[index].bytes), buffers[index].by_offset));
  }
  return VectorUnlessEmpty(indices, sink.builder());
}

absl::StatusOr<Offset<fb::Model>> WriteStructure(const ir::Model& model,
                                                 const std::vector<GraphPlan>& plans,
                                                 const std::vector<Buffer>& metadata, Sink& sink) {
  FlatBufferBuilder& builder = sink.builder();
  const fb::Model& source = *sink.source().table;
  const auto metadata_list = WriteMetadata(model, metadata, sink);
  const auto nameless_metadata = WriteNamelessMetadata(sink);
  const auto description = Copy(source.description(), builder);
  const auto external_files = CopyExternalFiles(source, builder);
  const auto external_buffers = CopyExternalBuffers(source, builder);
  const auto signatures = WriteSignatures(model, plans, sink);
  std::vector<Offset<fb::Subgraph>> graphs;
  for (const GraphPlan& plan : plans) {
    ASSIGN_OR_RETURN(graphs.emplace_back(), WriteGraph(plan, sink));
  }
  const auto graph_list = builder.CreateVector(graphs);
  const auto codes = sink.layout().TableVector<fb::OperatorCode>(sink.codes());
  const auto buffers = sink.layout().TableVector<fb::Buffer>(sink.buffers());
  return fb::CreateModel(builder, kFormatVersion, codes, graph_list, description, buffers,
                         nameless_metadata, metadata_list, signatures, external_files,
                         external_buffers);
}

absl::Status AppendEnding(const ModelExtras& source, Pieces& pieces) {
  // A kept original includes its trailer.
  if (!source.has_unknown_tables) pieces.push_back(source.file.Part(source.trailer));
  if (source.archive) {
    ASSIGN_OR_RETURN(const Pieces archive, source.archive->MovedTo(TotalSize(pieces)));
    pieces.insert(pieces.end(), archive.begin(), archive.end());
  }
  std::erase_if(pieces, [](const Buffer& piece) { return piece.empty(); });
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Written> Write(const ir::Model& model) {
  const ModelExtras& source = model.extras != nullptr ? *model.extras : NoSource();
  RETURN_IF_ERROR(CheckWritable(model, source));
  std::vector<GraphPlan> plans;
  for (int index = 0; index < model.graphs.size(); ++index) {
    ASSIGN_OR_RETURN(plans.emplace_back(), PlanGraph(model, index, source));
  }
  Written written;
  std::vector<Buffer> metadata;
  for (const fb::Metadata* entry : Tables(source.table->metadata())) {
    ASSIGN_OR_RETURN(metadata.emplace_back(),
                     UpdateMetadata(Bytes(entry->name()),
                                    source.file.Part(source.buffers[entry->buffer()].bytes),
                                    *source.table, plans, written.warnings));
  }

  // Weights stay inside the flatbuffer, where every tool finds them, if they were there and fit.
  const bool were_outside = std::ranges::any_of(source.buffers, &StoredData::by_offset);
  for (const bool by_offset : {were_outside, true}) {
    Sink sink(source, by_offset);
    ASSIGN_OR_RETURN(const auto root, WriteStructure(model, plans, metadata, sink));
    std::optional<Pieces> pieces = sink.layout().Finish(root);
    if (!pieces) continue;
    written.pieces = *std::move(pieces);
    RETURN_IF_ERROR(AppendEnding(source, written.pieces));
    if (sink.keeps_original()) {
      written.dead_bytes =
          source.body.size() - std::min<uint64_t>(source.body.size(), sink.layout().reused_bytes());
    }
    return written;
  }
  return BadInput("cannot rewrite this model: what must lie inside its flatbuffer passes 2 GiB");
}

}  // namespace litefit::tflite
