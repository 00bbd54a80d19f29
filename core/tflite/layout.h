#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/string_view.h"
#include "core/base/buffer.h"
#include "core/tflite/schema.h"

namespace litefit::tflite {

// A table of the file being written: a new one, or one that stays in the original.
struct TableRef {
  TableRef() = default;
  template <typename T>
  explicit TableRef(flatbuffers::Offset<T> made) : offset(made.o) {}
  explicit TableRef(const void* kept) : original(kept) {}

  flatbuffers::uoffset_t offset = 0;
  const void* original = nullptr;
};

// Lays a file out as
//
//   structure | byte vectors | the original, if it is kept | data stored by offset
//
// Only the structure passes through FlatBufferBuilder. Offsets point forward, so it can refer to
// everything else, which need not be copied.
class Layout {
 public:
  enum Region : uint8_t { kVectors, kOriginal, kOutside, kRegionCount };

  struct Place {
    Region region = kVectors;
    uint64_t offset = 0;
    uint64_t size = 0;
    // The bytes have no length before them, so they can only be named by their position.
    bool by_offset = false;
  };

  Layout(const Buffer& original, bool keeps_original);

  flatbuffers::FlatBufferBuilder& builder() { return builder_; }

  // Finds room for the bytes, aligned, unless they have some already. Equal bytes from another
  // address share it if `may_merge`.
  Place Store(const Buffer& data, bool by_offset, bool may_merge = true);
  // Makes a buffer of the kept original known to Store, however it is aligned.
  Place Keep(absl::string_view data, bool by_offset);

  // Each adds to the table that is being built.
  void AddTable(flatbuffers::voffset_t field, TableRef table);
  void AddData(const Place& place, flatbuffers::voffset_t vector_field,
               flatbuffers::voffset_t offset_field, flatbuffers::voffset_t size_field);

  template <typename T>
  flatbuffers::Offset<flatbuffers::Vector<flatbuffers::Offset<T>>> TableVector(
      const std::vector<TableRef>& tables) {
    return WriteTableVector(tables);
  }

  // How much of what was stored lay in the original already.
  uint64_t reused_bytes() const;

  // Nothing if a byte vector or a kept table lies beyond a flatbuffer's reach.
  std::optional<Pieces> Finish(flatbuffers::Offset<fb::Model> root);

 private:
  // A run of pieces, in which small ones are merged.
  class Run {
   public:
    uint64_t size() const { return size_; }
    void Copy(absl::string_view bytes);
    void Add(const Buffer& bytes);
    // Pads so that `lead` more bytes end at a multiple of `alignment`.
    void Align(size_t alignment, size_t lead = 0);
    void MoveTo(Pieces& pieces);

   private:
    void Flush();

    Pieces pieces_;
    std::string pending_;
    uint64_t size_ = 0;
  };

  // A field whose value is known only once the regions have their sizes.
  struct Link {
    // From the end of the structure.
    flatbuffers::uoffset_t field;
    Place target;
  };

  // Its offset, if the bytes lie in the original.
  std::optional<uint64_t> FindInOriginal(absl::string_view bytes) const;
  Place Allot(const Buffer& data, bool by_offset);
  void LinkTable(const void* table);
  flatbuffers::uoffset_t WriteTableVector(const std::vector<TableRef>& tables);

  Buffer original_;
  flatbuffers::FlatBufferBuilder builder_;
  std::array<Run, kRegionCount> regions_;
  // Whether the region must start on a block, since some of its data keeps its place in one.
  std::array<bool, kRegionCount> starts_on_block_ = {};
  std::vector<Link> links_;
  // Each indexed by Place::by_offset.
  absl::flat_hash_map<std::pair<const void*, size_t>, Place> by_address_[2];
  absl::flat_hash_map<absl::string_view, Place> by_content_[2];
  // What the keys of those point into.
  std::vector<Buffer> allotted_;
  absl::flat_hash_set<std::pair<const void*, size_t>> reused_;
};

}  // namespace litefit::tflite
