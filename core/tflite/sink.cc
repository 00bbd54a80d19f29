#include "core/tflite/sink.h"

#include <algorithm>

#include "core/base/status.h"

namespace litefit::tflite {
namespace {

// OperatorCode.short_code holds this for every code that it cannot hold.
constexpr int32_t kLargestShortCode = 127;

constexpr size_t kLargestStructure = size_t{1} << 30;

}  // namespace

Sink::Sink(const ModelExtras& source, bool by_offset)
    : source_(source),
      by_offset_(by_offset),
      layout_(source.file.Part(source.body), source.has_unknown_tables) {
  if (keeps_original()) KeepOriginalLists();
  // Buffer 0 is that of every tensor without data.
  if (buffers_.empty()) buffers_.emplace_back(fb::CreateBuffer(builder()));
}

void Sink::KeepOriginalLists() {
  for (const fb::OperatorCode* code : Tables(source_.table->operator_codes())) {
    code_indices_.try_emplace({tflite::CodeOf(*code), code->version(), Bytes(code->custom_name())},
                              codes_.size());
    codes_.emplace_back(code);
  }
  for (const fb::Buffer* table : Tables(source_.table->buffers())) {
    const size_t index = buffers_.size();
    const StoredData& data = source_.buffers[index];
    buffers_.emplace_back(table);
    if (!data.present() || index == 0) continue;
    const Layout::Place place = layout_.Keep(data.bytes, data.by_offset);
    if (data.by_offset) buffers_.back() = WriteBuffer(place);
    buffer_indices_.try_emplace({place.region, place.offset, place.size}, index);
  }
}

absl::Status Sink::CheckRoom() {
  if (builder().GetSize() <= kLargestStructure) return absl::OkStatus();
  return BadInput("the model's graphs would take more than 1 GiB in the file");
}

TableRef Sink::WriteBuffer(const Layout::Place& place) {
  fb::BufferBuilder table(builder());
  layout_.AddData(place, fb::Buffer::VT_DATA, fb::Buffer::VT_OFFSET, fb::Buffer::VT_SIZE);
  return TableRef(table.Finish());
}

uint32_t Sink::BufferOf(const Buffer& data, bool by_offset, bool may_merge) {
  const Layout::Place place = layout_.Store(data, by_offset && !data.empty(), may_merge);
  const auto [entry, is_new] =
      buffer_indices_.try_emplace({place.region, place.offset, place.size}, buffers_.size());
  if (is_new) buffers_.push_back(WriteBuffer(place));
  return entry->second;
}

uint32_t Sink::CodeOf(const ir::Op& op) {
  if (keeps_original() && op.extras != nullptr) {
    const uint32_t index = op.extras->table->code_index();
    const fb::OperatorCode& code = *source_.table->operator_codes()->Get(index);
    if (op.extras->code == op.code && code.version() == op.version &&
        Bytes(code.custom_name()) == op.custom_name) {
      return index;
    }
  }
  if (op.needed_version > op.version) ListCode({op.code, op.needed_version, op.custom_name});
  return ListCode({op.code, op.version, op.custom_name});
}

uint32_t Sink::ListCode(const CodeKey& key) {
  const auto [entry, is_new] = code_indices_.try_emplace(key, codes_.size());
  if (is_new) {
    const auto [kind, version, custom_name] = key;
    const auto code = static_cast<int32_t>(kind);
    const bool named = kind == ir::OpCode::kCustom || !custom_name.empty();
    const auto name = named ? builder().CreateString(custom_name.data(), custom_name.size()) : 0;
    codes_.emplace_back(fb::CreateOperatorCode(
        builder(), static_cast<int8_t>(std::min(code, kLargestShortCode)), name, version, code));
  }
  return entry->second;
}

}  // namespace litefit::tflite
