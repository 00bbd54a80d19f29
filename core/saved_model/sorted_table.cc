#include "core/saved_model/sorted_table.h"

#include <cstdint>
#include <string>

#include "absl/strings/match.h"
#include "core/base/crc.h"
#include "core/base/status.h"
#include "core/saved_model/wire.h"

namespace litefit::saved_model {
namespace {

// The file ends with the places of a block that we do not need and of the index block, padding,
// and this.
constexpr absl::string_view kMagic = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
constexpr size_t kFooterBytes = 48;

// Keys share their beginnings, so a small file could unfold into vast ones.
constexpr size_t kLongestKey = 16 << 10;

absl::Status Malformed() { return BadInput("a block is malformed"); }

// Takes a block's place from `handle`, and gives the block. It must not start before `earliest`,
// which is moved to its end.
absl::StatusOr<absl::string_view> TakeBlock(absl::string_view file, absl::string_view& handle,
                                            uint64_t& earliest) {
  const std::optional<uint64_t> offset = TakeVarint(handle);
  const std::optional<uint64_t> size = TakeVarint(handle);
  if (!offset || !size || *offset < earliest) return Malformed();
  absl::string_view rest = absl::ClippedSubstr(file, *offset);
  const std::optional<absl::string_view> block = TakeBytes(rest, *size);
  const std::optional<absl::string_view> compression = TakeBytes(rest, 1);
  const std::optional<uint32_t> checksum = TakeFixed32(rest);
  if (!block || !compression || !checksum) return BadInput("a block lies beyond its end");
  if (MaskCrc32c(ExtendCrc32c(ExtendCrc32c(0, *block), *compression)) != *checksum) {
    return BadInput("a block does not match its checksum");
  }
  if (compression->front() != 0) return BadInput("it is compressed, which TensorFlow never does");
  earliest = *offset + *size;
  return *block;
}

// A block ends with a list of 32-bit offsets for searching it, and their number.
absl::Status ScanBlock(absl::string_view block, EntryVisitor visit) {
  constexpr size_t kWord = sizeof(uint32_t);
  if (block.size() < kWord) return Malformed();
  absl::string_view last_word = block.substr(block.size() - kWord);
  const uint64_t list_bytes = (uint64_t{*TakeFixed32(last_word)} + 1) * kWord;
  if (list_bytes > block.size()) return Malformed();
  block.remove_suffix(list_bytes);

  std::string key;
  while (!block.empty()) {
    const std::optional<uint64_t> shared = TakeVarint(block);
    const std::optional<uint64_t> fresh = TakeVarint(block);
    const std::optional<uint64_t> value_size = TakeVarint(block);
    if (!shared || !fresh || !value_size || *shared > key.size()) return Malformed();
    const std::optional<absl::string_view> ending = TakeBytes(block, *fresh);
    const std::optional<absl::string_view> value = TakeBytes(block, *value_size);
    if (!ending || !value || *shared + *fresh > kLongestKey) return Malformed();
    key.resize(*shared);
    key.append(ending->begin(), ending->end());
    RETURN_IF_ERROR(visit(key, *value));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ScanSortedTable(absl::string_view file, EntryVisitor visit) {
  if (file.size() < kFooterBytes || !absl::EndsWith(file, kMagic)) {
    return BadInput("it is truncated, or no checkpoint index");
  }
  absl::string_view footer = file.substr(file.size() - kFooterBytes);
  uint64_t earliest = 0;
  RETURN_IF_ERROR(TakeBlock(file, footer, earliest).status());
  ASSIGN_OR_RETURN(const absl::string_view index, TakeBlock(file, footer, earliest));
  earliest = 0;
  return ScanBlock(index, [&](absl::string_view, absl::string_view handle) -> absl::Status {
    ASSIGN_OR_RETURN(const absl::string_view block, TakeBlock(file, handle, earliest));
    return ScanBlock(block, visit);
  });
}

}  // namespace litefit::saved_model
