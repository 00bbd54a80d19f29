#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "core/ir/op.h"
#include "core/tflite/extras.h"
#include "core/tflite/layout.h"

namespace litefit::tflite {

// A file while it is written: its layout, and the lists that all subgraphs share. If the original
// is kept, each list starts with the original's own, so that the indices in kept tables still hold.
class Sink {
 public:
  // With `by_offset`, weights go outside the flatbuffer, which cannot pass 2 GiB.
  Sink(const ModelExtras& source, bool by_offset);

  const ModelExtras& source() const { return source_; }
  bool keeps_original() const { return source_.has_unknown_tables; }
  bool by_offset() const { return by_offset_; }
  Layout& layout() { return layout_; }
  flatbuffers::FlatBufferBuilder& builder() { return layout_.builder(); }

  // Fails well before the builder would abort.
  absl::Status CheckRoom();

  // The index of a buffer that holds `data`, which must outlive the sink.
  uint32_t BufferOf(const Buffer& data, bool by_offset, bool may_merge = true);
  // The index of the op's code.
  uint32_t CodeOf(const ir::Op& op);

  const std::vector<TableRef>& buffers() const { return buffers_; }
  const std::vector<TableRef>& codes() const { return codes_; }

 private:
  using CodeKey = std::tuple<ir::OpCode, int32_t, absl::string_view>;
  using PlaceKey = std::tuple<Layout::Region, uint64_t, uint64_t>;

  void KeepOriginalLists();
  uint32_t ListCode(const CodeKey& key);
  TableRef WriteBuffer(const Layout::Place& place);

  const ModelExtras& source_;
  bool by_offset_;
  Layout layout_;
  std::vector<TableRef> buffers_;
  std::vector<TableRef> codes_;
  absl::flat_hash_map<PlaceKey, uint32_t> buffer_indices_;
  absl::flat_hash_map<CodeKey, uint32_t> code_indices_;
};

}  // namespace litefit::tflite
