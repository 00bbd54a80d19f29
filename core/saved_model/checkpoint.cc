#include "core/saved_model/checkpoint.h"

#include <limits>
#include <optional>

#include "absl/strings/str_format.h"
#include "core/base/crc.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/saved_model/data_type.h"
#include "core/saved_model/slices.h"
#include "core/saved_model/sorted_table.h"
#include "core/saved_model/wire.h"

namespace litefit::saved_model {
namespace {

constexpr char kIndex[] = "variables/variables.index";

// A parsed message takes at most this many times its size.
constexpr int64_t kParsedBytesPerByte = 32;
constexpr size_t kChecksumStepBytes = size_t{16} << 20;

absl::Status Explain(const absl::Status& status, absl::string_view lead) {
  return absl::IsInvalidArgument(status) ? BadInput(lead, ": ", status.message()) : status;
}

// Strings are stored as their lengths in varints, a checksum of those, and their characters.
// Visits each length, and gives what follows the lengths; nothing if they do not add up.
template <typename Visitor>
std::optional<absl::string_view> ScanLengths(const tf::Shape& shape, absl::string_view bytes,
                                             const Visitor& visit) {
  const std::optional<int64_t> count = ElementCount(shape);
  if (!count) return std::nullopt;
  uint64_t total = 0;
  for (int64_t i = 0; i < *count; ++i) {
    const std::optional<uint64_t> length = TakeVarint(bytes);
    if (!length || *length > std::numeric_limits<uint32_t>::max()) return std::nullopt;
    total += *length;
    visit(static_cast<uint32_t>(*length));
  }
  if (bytes.size() != sizeof(uint32_t) + total) return std::nullopt;
  return bytes;
}

absl::StatusOr<Pieces> LoadStrings(const tf::Shape& shape, absl::string_view bytes,
                                   Monitor& monitor) {
  std::optional<absl::string_view> characters = ScanLengths(shape, bytes, [](uint32_t) {});
  if (!characters) return BadInput("the lengths of its strings do not add up");
  RETURN_IF_ERROR(monitor.Charge(*ElementCount(shape) * 64 + 2 * std::ssize(bytes)));
  characters->remove_prefix(sizeof(uint32_t));
  tf::Tensor tensor;
  ScanLengths(shape, bytes, [&](uint32_t length) {
    tensor.add_strings(std::string(*TakeBytes(*characters, length)));
  });
  if (tensor.ByteSizeLong() > kLargestMessage) return BadInput("its strings pass protobuf's 2 GB");
  return Pieces{Buffer::Own(tensor.SerializeAsString())};
}

absl::StatusOr<bool> MatchesChecksum(const tf::CheckpointEntry& entry, absl::string_view bytes,
                                     Monitor& monitor) {
  uint32_t crc = 0;
  if (entry.type() == kString) {
    const auto rest = ScanLengths(entry.shape(), bytes, [&](uint32_t length) {
      crc = ExtendCrc32c(crc, {reinterpret_cast<const char*>(&length), sizeof(length)});
    });
    if (!rest) return false;
    bytes = *rest;
  }
  for (size_t start = 0; start < bytes.size(); start += kChecksumStepBytes) {
    RETURN_IF_ERROR(monitor.Poll());
    crc = ExtendCrc32c(crc, bytes.substr(start, kChecksumStepBytes));
  }
  return MaskCrc32c(crc) == entry.checksum();
}

}  // namespace

absl::StatusOr<Checkpoint> Checkpoint::Open(const Folder& folder, Monitor& monitor) {
  Checkpoint checkpoint;
  const auto index = folder.find(kIndex);
  if (index == folder.end()) return checkpoint;
  tf::CheckpointHeader header;
  RETURN_IF_ERROR(Explain(checkpoint.ReadIndex(index->second, header, monitor),
                          absl::StrCat("the checkpoint's index ", Quoted(kIndex), " is corrupt")));
  if (header.big_endian()) return BadInput("the checkpoint was written on a big-endian machine");
  checkpoint.shard_count_ = header.shards();
  for (int shard = 0; shard < header.shards(); ++shard) {
    const auto file = folder.find(checkpoint.ShardName(shard));
    if (file == folder.end()) {
      return BadInput("the checkpoint shard ", Quoted(checkpoint.ShardName(shard)), " is missing");
    }
    checkpoint.shards_.push_back(file->second);
  }
  RETURN_IF_ERROR(checkpoint.CheckBounds());
  return checkpoint;
}

absl::Status Checkpoint::ReadIndex(absl::string_view index, tf::CheckpointHeader& header,
                                   Monitor& monitor) {
  // Keys and values unfold by a bounded factor each, but a real index stays far below this.
  int64_t room = 64 * std::ssize(index) + (1 << 20);
  const auto add_entry = [&](absl::string_view key, absl::string_view value) {
    const int64_t bytes = 256 + std::ssize(key) + kParsedBytesPerByte * std::ssize(value);
    room -= bytes;
    if (room < 0 || value.size() > kLargestMessage) return BadInput("it unfolds beyond reason");
    RETURN_IF_ERROR(monitor.Poll());
    RETURN_IF_ERROR(monitor.Charge(bytes));
    google::protobuf::MessageLite* message = &header;
    if (!key.empty()) message = &entries_[std::string(key)];
    return message->ParseFromArray(value.data(), static_cast<int>(value.size()))
               ? absl::OkStatus()
               : BadInput("entry ", Quoted(key), " is malformed");
  };
  RETURN_IF_ERROR(ScanSortedTable(index, add_entry));
  return header.shards() > 0 ? absl::OkStatus() : BadInput("it names no shard");
}

absl::Status Checkpoint::CheckBounds() const {
  std::vector<int64_t> used(shards_.size(), 0);
  for (const auto& [key, entry] : entries_) {
    if (entry.shard() < 0 || entry.shard() >= shard_count_ || entry.offset() < 0 ||
        entry.size() < 0) {
      return BadInput("the checkpoint's index is corrupt: entry ", Quoted(key),
                      " has no valid place");
    }
    const int64_t size = std::ssize(shards_[entry.shard()]);
    // Entries never overlap, which also bounds the work on their checksums.
    if (entry.size() > size - entry.offset() || entry.size() > size - used[entry.shard()]) {
      return BadInput("the checkpoint shard ", Quoted(ShardName(entry.shard())),
                      " is truncated or corrupt: ", Quoted(key), " does not fit in its ", size,
                      " bytes");
    }
    used[entry.shard()] += entry.size();
  }
  return absl::OkStatus();
}

absl::string_view Checkpoint::BytesOf(const tf::CheckpointEntry& entry) const {
  return absl::ClippedSubstr(shards_[entry.shard()], entry.offset(), entry.size());
}

std::string Checkpoint::ShardName(int shard) const {
  return absl::StrFormat("variables/variables.data-%05d-of-%05d", shard, shard_count_);
}

absl::StatusOr<StoredTensor> Checkpoint::Load(const CheckpointPlace& place,
                                              Monitor& monitor) const {
  if (shards_.empty()) return BadInput("the checkpoint's index ", Quoted(kIndex), " is missing");
  std::string key = place.key;
  if (!place.slice_spec.empty()) {
    const std::optional<tf::Slice> slice = ParseSliceSpec(place.slice_spec);
    if (!slice) return BadInput("its slice ", Quoted(place.slice_spec), " is malformed");
    // A slice that is the whole tensor is stored as that.
    const auto whole = entries_.find(key);
    if (whole == entries_.end() || !whole->second.slices().empty()) key = SliceKey(key, *slice);
  }
  const auto found = entries_.find(key);
  if (found == entries_.end()) return BadInput("the checkpoint has no entry ", Quoted(key));
  const tf::CheckpointEntry& entry = found->second;

  StoredTensor tensor = {.type = entry.type(), .shape = entry.shape(), .size_bytes = entry.size()};
  if (entry.type() == kString && entry.slices().empty()) {
    ASSIGN_OR_RETURN(tensor.elements, LoadStrings(entry.shape(), BytesOf(entry), monitor));
    return tensor;
  }
  ASSIGN_OR_RETURN(const Pieces numbers, LoadNumbers(key, entry, monitor));
  tensor.size_bytes = static_cast<int64_t>(TotalSize(numbers));
  AppendField(tf::Tensor::kContentFieldNumber, numbers, tensor.elements);
  return tensor;
}

absl::StatusOr<Pieces> Checkpoint::LoadNumbers(const std::string& key,
                                               const tf::CheckpointEntry& entry,
                                               Monitor& monitor) const {
  const int element_size = ElementSize(entry.type());
  if (element_size == 0) {
    return BadInput("it is stored as ", entry.slices().empty() ? "" : "slices of ",
                    TypeName(entry.type()), ", which cannot be frozen");
  }
  if (entry.slices().empty()) {
    if (ElementCount(entry.shape()).value_or(-1) * element_size != entry.size()) {
      return BadInput("its ", entry.size(), " bytes in the checkpoint do not fit its shape");
    }
    return Pieces{Buffer::Borrow(BytesOf(entry))};
  }
  std::vector<StoredSlice> slices;
  for (const tf::Slice& slice : entry.slices()) {
    const auto part = entries_.find(SliceKey(key, slice));
    if (part == entries_.end()) return BadInput("the checkpoint lacks one of its slices");
    slices.push_back({&slice, BytesOf(part->second)});
  }
  if (ElementCount(entry.shape()).value_or(0) * element_size > kLargestMessage) {
    return BadInput("it alone passes protobuf's limit of 2 GB");
  }
  return JoinSlices(entry.shape(), element_size, slices, monitor);
}

absl::Status Checkpoint::VerifyChecksums(Monitor& monitor) const {
  for (const auto& [key, entry] : entries_) {
    // Variants have a framing of their own, and are never frozen.
    if (!entry.slices().empty() || entry.type() == kVariant) continue;
    ASSIGN_OR_RETURN(const bool matches, MatchesChecksum(entry, BytesOf(entry), monitor));
    if (!matches) {
      return BadInput("the checkpoint shard ", Quoted(ShardName(entry.shard())),
                      " is corrupt: ", Quoted(key), " does not match its checksum");
    }
  }
  return absl::OkStatus();
}

}  // namespace litefit::saved_model
