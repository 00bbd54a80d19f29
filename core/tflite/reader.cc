#include "core/tflite/reader.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/base/text.h"
#include "core/tflite/metadata.h"
#include "core/tflite/reader_steps.h"
#include "core/tflite/source.h"

namespace litefit::tflite {
namespace {

// LiteRT for microcontrollers keeps look-up tables there, by tensor and buffer index.
constexpr absl::string_view kCompressionMetadata = "COMPRESSION_METADATA";

absl::Status Open(Source& source, Monitor& monitor) {
  const absl::string_view file = source.file();
  Prefetch({source.input().Slice(0, kSniffedBytes)});
  if (!absl::StartsWith(absl::ClippedSubstr(file, sizeof(uint32_t)), fb::ModelIdentifier())) {
    return BadInput("not a .tflite model: ", DescribeForeignFile(file));
  }
  RETURN_IF_ERROR(PrefetchStructure(source.input(), monitor));
  // Not VerifyModelBuffer, which would also insist on padding at the end of the file.
  if (source.verifier().VerifyOffset(0) == 0 ||
      !fb::GetModel(file.data())->Verify(source.verifier())) {
    return Truncated("its structure", file.size());
  }
  const fb::Model& model = *fb::GetModel(file.data());
  source.extras().table = &model;
  if (model.version() != kFormatVersion) {
    return BadInput("the model has version ", model.version(),
                    " of the .tflite format; only version ", kFormatVersion, " is supported");
  }
  if (Size(model.subgraphs()) == 0) return Damaged("it has no subgraph");
  int64_t ops = 0;
  for (const fb::Subgraph* graph : *model.subgraphs()) ops += Size(graph->operators());
  return monitor.AdmitOps(ops);
}

// For a table that the writer always makes anew.
template <typename T>
void RefuseIfUnknown(Source& source, const T* table, absl::string_view what) {
  const std::optional<int> field = source.UnknownField(table);
  if (field && source.extras().refusal.ok()) source.extras().refusal = CannotRebuild(what, *field);
}

absl::Status ReadBuffers(Source& source) {
  ModelExtras& extras = source.extras();
  for (const fb::Buffer* table : Tables(extras.table->buffers())) {
    RETURN_IF_ERROR(source.Spend(2 * sizeof(StoredData)));
    ASSIGN_OR_RETURN(StoredData data, source.Locate(table->data(), table->offset(), table->size()));
    // Its offset changes.
    if (data.by_offset) RefuseIfUnknown(source, table, "a buffer's table");
    data.unknown = source.UnknownField(table).has_value();
    extras.has_unknown_tables |= data.unknown;
    extras.buffers.push_back(data);
  }
  return absl::OkStatus();
}

// The parts that go from the file to the writer without passing through the IR.
absl::Status CheckCarriedParts(Source& source) {
  const fb::Model& model = *source.extras().table;
  RefuseIfUnknown(source, &model, "the model's root table");
  RETURN_IF_ERROR(source.Spend(Size(model.description()) +
                               Size(model.metadata_buffers()) * sizeof(StoredData)));
  for (const fb::Metadata* entry : Tables(model.metadata())) {
    const absl::string_view name = Bytes(entry->name());
    RETURN_IF_ERROR(source.Spend(sizeof(StoredData) + name.size()));
    RETURN_IF_ERROR(CheckIndex(entry->buffer(), Size(model.buffers()), "buffer",
                               [&] { return "metadata " + Quoted(name); }));
    RefuseIfUnknown(source, entry, "a metadata entry");
    if (name == kCompressionMetadata) {
      return BadInput("the model's weights are compressed for microcontrollers (metadata ",
                      Quoted(name), "); pass the model from before that step");
    }
  }
  for (const fb::ExternalFile* file : Tables(model.external_files())) {
    RETURN_IF_ERROR(source.Spend(sizeof(StoredData) + Size(file->name())));
    RefuseIfUnknown(source, file, "an external file's table");
  }
  for (const fb::ExternalBuffer* buffer : Tables(model.external_buffers())) {
    RETURN_IF_ERROR(source.Spend(2 * sizeof(StoredData) + Size(buffer->packing())));
    RefuseIfUnknown(source, buffer, "an external buffer's table");
  }
  return absl::OkStatus();
}

absl::StatusOr<ir::Signature> ReadSignature(Source& source, const fb::Signature& table,
                                            const std::vector<ir::Graph>& graphs) {
  RETURN_IF_ERROR(source.Spend(sizeof(ir::Signature) + Size(table.key()) + Size(table.tag())));
  ir::Signature signature;
  signature.key = std::string(Bytes(table.key()));
  const auto describe = [&] { return "signature " + Quoted(signature.key); };
  RETURN_IF_ERROR(CheckIndex(table.subgraph(), graphs.size(), "subgraph", describe));
  signature.graph = static_cast<int>(table.subgraph());
  RefuseIfUnknown(source, &table, "a signature");
  for (const auto& [stored, ports] : {std::pair(table.inputs(), &signature.inputs),
                                      std::pair(table.outputs(), &signature.outputs)}) {
    for (const fb::Port* port : Tables(stored)) {
      RETURN_IF_ERROR(source.Spend(sizeof(ir::Signature::Port) + Size(port->name())));
      RETURN_IF_ERROR(
          CheckIndex(port->tensor(), graphs[signature.graph].tensor_count(), "tensor", describe));
      RefuseIfUnknown(source, port, "a signature's input or output");
      ports->push_back(
          {std::string(Bytes(port->name())), static_cast<ir::TensorId>(port->tensor())});
    }
  }
  return signature;
}

// Whatever follows the last table and buffer.
absl::Status ReadEnding(Source& source) {
  ModelExtras& extras = source.extras();
  const absl::string_view file = source.file();
  extras.archive = Archive::Find(extras.file, source.end());
  extras.body = extras.archive ? file.substr(0, extras.archive->start()) : file;
  const absl::string_view rest = extras.file.Part(extras.body).Slice(source.end()).view();
  const size_t padding = rest.find_first_not_of('\0');
  if (padding == absl::string_view::npos) return absl::OkStatus();
  if (absl::StartsWith(rest.substr(padding), "PK\x03\x04")) {
    return Truncated("the zip archive of its attached files", file.size());
  }
  extras.trailer = rest;
  return absl::OkStatus();
}

absl::Status ReadNotes(Source& source, ir::Model& model) {
  for (const fb::Metadata* entry : Tables(source.extras().table->metadata())) {
    absl::string_view key = Bytes(entry->name());
    model.is_fed_by_library |= key == kInterfaceDescription;
    if (!absl::ConsumePrefix(&key, kNotePrefix)) continue;
    const absl::string_view text = source.extras().buffers[entry->buffer()].bytes;
    RETURN_IF_ERROR(source.Spend(key.size() + text.size()));
    model.notes.emplace(key, source.input().Part(text).view());
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ir::Model> Read(const Buffer& file, Monitor& monitor) {
  Source source(file, monitor);
  RETURN_IF_ERROR(Open(source, monitor));
  RETURN_IF_ERROR(ReadBuffers(source));
  RETURN_IF_ERROR(CheckCarriedParts(source));
  ir::Model model;
  RETURN_IF_ERROR(ReadNotes(source, model));
  ASSIGN_OR_RETURN(model.graphs, ReadGraphs(source));
  for (const fb::Signature* table : Tables(source.extras().table->signatures())) {
    ASSIGN_OR_RETURN(model.signatures.emplace_back(), ReadSignature(source, *table, model.graphs));
  }
  RETURN_IF_ERROR(ReadEnding(source));
  RETURN_IF_ERROR(source.Spend(0));
  model.extras = std::make_shared<ModelExtras>(std::move(source.extras()));
  return model;
}

}  // namespace litefit::tflite
