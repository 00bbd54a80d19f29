#include "core/tflite/layout.h"

#include <algorithm>
#include <cstring>
#include <functional>

namespace litefit::tflite {
namespace {

using flatbuffers::uoffset_t;
using flatbuffers::voffset_t;

constexpr size_t kDataAlignment = 16;
// Keeps whatever alignment the original's buffers have, up to a cache line.
constexpr size_t kRegionAlignment = 64;
// Up to this size, a piece would cost more than a copy.
constexpr size_t kLargestCopied = 256;
// Larger data of the input is never read, so it is shared only where it has one address.
constexpr size_t kLargestCompared = 4096;
// The kernel copies between files a third faster if the bytes keep their place within its blocks.
constexpr size_t kBlockBytes = 64 << 10;
constexpr size_t kLeastKeptInPlace = 256 * kBlockBytes;

}  // namespace

void Layout::Run::Copy(absl::string_view bytes) {
  pending_.append(bytes.begin(), bytes.end());
  size_ += bytes.size();
}

void Layout::Run::Add(const Buffer& bytes) {
  if (bytes.size() <= kLargestCopied) return Copy(bytes.view());
  Flush();
  pieces_.push_back(bytes);
  size_ += bytes.size();
}

void Layout::Run::Align(size_t alignment, size_t lead) {
  Copy(std::string(flatbuffers::PaddingBytes(size_ + lead, alignment), '\0'));
}

void Layout::Run::Flush() {
  if (!pending_.empty()) pieces_.push_back(Buffer::Own(std::exchange(pending_, {})));
}

void Layout::Run::MoveTo(Pieces& pieces) {
  Flush();
  for (Buffer& piece : pieces_) pieces.push_back(std::move(piece));
}

Layout::Layout(const Buffer& original, bool keeps_original) : original_(original) {
  if (keeps_original) regions_[kOriginal].Add(original);
}

std::optional<uint64_t> Layout::FindInOriginal(absl::string_view bytes) const {
  const std::less_equal<const char*> in_order;
  if (original_.empty() || !in_order(original_.place().begin(), bytes.begin()) ||
      !in_order(bytes.end(), original_.place().end())) {
    return std::nullopt;
  }
  return bytes.begin() - original_.place().begin();
}

Layout::Place Layout::Keep(absl::string_view data, bool by_offset) {
  const std::optional<uint64_t> offset = FindInOriginal(data);
  if (!offset) return Allot(original_.Part(data), by_offset);
  const Place place = {kOriginal, *offset, data.size(), by_offset};
  by_address_[by_offset].try_emplace({data.data(), data.size()}, place);
  return place;
}

Layout::Place Layout::Store(const Buffer& data, bool by_offset, bool may_merge) {
  const std::pair<const void*, size_t> address(data.place().data(), data.size());
  // What the original holds is used as it is stored there.
  for (const bool form : {by_offset, !by_offset}) {
    const auto found = by_address_[form].find(address);
    if (found == by_address_[form].end()) continue;
    if (found->second.region == kOriginal) reused_.insert(address);
    if (form == by_offset || found->second.region == kOriginal) return found->second;
  }
  // A rewrite makes the same weights anew for each subgraph that shared the old ones.
  if (!may_merge || (data.borrowed() && data.size() > kLargestCompared))
    return by_address_[by_offset][address] = Allot(data, by_offset);
  const auto [entry, is_new] = by_content_[by_offset].try_emplace(data.view());
  if (is_new) entry->second = Allot(data, by_offset);
  return entry->second;
}

Layout::Place Layout::Allot(const Buffer& data, bool by_offset) {
  const Region region = by_offset ? kOutside : kVectors;
  Run& run = regions_[region];
  const std::optional<uint64_t> was_at = FindInOriginal(data.place());
  if (data.size() >= kLeastKeptInPlace && was_at && *was_at % kDataAlignment == 0) {
    starts_on_block_[region] = true;
    run.Align(kBlockBytes,
              kBlockBytes - *was_at % kBlockBytes + (by_offset ? 0 : sizeof(uoffset_t)));
  } else if (by_offset) {
    run.Align(kRegionAlignment);
  }
  if (!by_offset) {
    const auto length = static_cast<uoffset_t>(data.size());
    run.Align(kDataAlignment, sizeof(length));
    run.Copy({reinterpret_cast<const char*>(&length), sizeof(length)});
  }
  const Place place = {region, run.size(), data.size(), by_offset};
  run.Add(data);
  allotted_.push_back(data);
  return place;
}

uint64_t Layout::reused_bytes() const {
  uint64_t bytes = 0;
  for (const auto& [start, size] : reused_) bytes += size;
  return bytes;
}

void Layout::LinkTable(const void* table) {
  const auto offset = static_cast<uint64_t>(static_cast<const char*>(table) - original_.data());
  links_.push_back({builder_.GetSize(), {kOriginal, offset}});
}

void Layout::AddTable(voffset_t field, TableRef table) {
  if (table.original == nullptr) {
    return builder_.AddOffset(field, flatbuffers::Offset<void>(table.offset));
  }
  builder_.AddElement(field, uoffset_t{0});
  LinkTable(table.original);
}

void Layout::AddData(const Place& place, voffset_t vector_field, voffset_t offset_field,
                     voffset_t size_field) {
  if (place.by_offset) {
    builder_.AddElement(size_field, place.size);
    builder_.AddElement(offset_field, uint64_t{0});
    links_.push_back({builder_.GetSize(), place});
    return;
  }
  builder_.AddElement(vector_field, uoffset_t{0});
  links_.push_back(
      {builder_.GetSize(),
       {place.region, place.offset - sizeof(uoffset_t), place.size + sizeof(uoffset_t)}});
}

uoffset_t Layout::WriteTableVector(const std::vector<TableRef>& tables) {
  builder_.StartVector(tables.size(), sizeof(uoffset_t));
  for (auto table = tables.rbegin(); table != tables.rend(); ++table) {
    if (table->original == nullptr) {
      builder_.PushElement(flatbuffers::Offset<void>(table->offset));
    } else {
      builder_.PushElement(uoffset_t{0});
      LinkTable(table->original);
    }
  }
  return builder_.EndVector(tables.size());
}

std::optional<Pieces> Layout::Finish(flatbuffers::Offset<fb::Model> root) {
  builder_.TrackMinAlign(kRegionAlignment);
  fb::FinishModelBuffer(builder_, root);
  std::string structure(reinterpret_cast<const char*>(builder_.GetBufferPointer()),
                        builder_.GetSize());
  std::array<uint64_t, kRegionCount> starts = {};
  std::array<size_t, kRegionCount> gaps = {};
  uint64_t end = structure.size();
  regions_[kVectors].Align(sizeof(uoffset_t));
  for (int region = 0; region < kRegionCount; ++region) {
    const bool is_followed = std::any_of(regions_.begin() + region + 1, regions_.end(),
                                         [](const Run& run) { return run.size() != 0; });
    if (is_followed) regions_[region].Align(kRegionAlignment);
    if (starts_on_block_[region]) gaps[region] = flatbuffers::PaddingBytes(end, kBlockBytes);
    starts[region] = end + gaps[region];
    end = starts[region] + regions_[region].size();
  }
  for (const auto& [from_end, target] : links_) {
    const size_t field = structure.size() - from_end;
    const uint64_t position = starts[target.region] + target.offset;
    if (target.by_offset) {
      std::memcpy(&structure[field], &position, sizeof(position));
    } else {
      if (position + target.size >= kFlatbufferLimit) return std::nullopt;
      const auto forward = static_cast<uoffset_t>(position - field);
      std::memcpy(&structure[field], &forward, sizeof(forward));
    }
  }
  Pieces pieces = {Buffer::Own(std::move(structure))};
  for (int region = 0; region < kRegionCount; ++region) {
    if (gaps[region] > 0) pieces.push_back(Buffer::Own(std::string(gaps[region], '\0')));
    regions_[region].MoveTo(pieces);
  }
  return pieces;
}

}  // namespace litefit::tflite
