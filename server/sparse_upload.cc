#include "server/sparse_upload.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

#include "core/base/status.h"
#include "server/refusal.h"
#include "server/upload.h"

namespace litefit::server {
namespace {

constexpr int64_t kPageBytes = 4 << 10;
// A few parts are most often followed by reads nearby, so they come with their surroundings.
constexpr size_t kFewParts = 8;
constexpr int64_t kSurroundingBytes = 64 << 10;
constexpr int64_t kHugePageBytes = 2 << 20;
// A Want must fit in a message, and the client must sum its CRCs within the idle timeout.
constexpr size_t kMaxRangesPerWant = 1 << 16;
constexpr int64_t kMaxCrcBytesPerWant = 512 << 20;

int64_t RoundDown(int64_t offset, int64_t unit) { return offset / unit * unit; }
int64_t RoundUp(int64_t offset, int64_t unit) { return RoundDown(offset + unit - 1, unit); }

void AddRange(std::pair<int64_t, int64_t> extent,
              google::protobuf::RepeatedPtrField<v1::Range>& ranges) {
  v1::Range& range = *ranges.Add();
  range.set_offset(extent.first);
  range.set_size_bytes(extent.second - extent.first);
}

}  // namespace

// Pages that are never written take no memory.
SparseUpload::SparseUpload(int64_t size, Stream& stream, absl::Duration idle_timeout,
                           Monitor& monitor, absl::Status& failure)
    : size_(size),
      stream_(stream),
      idle_timeout_(idle_timeout),
      monitor_(monitor),
      failure_(failure),
      data_(static_cast<char*>(mmap(nullptr, size + 1, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
  if (data_ == MAP_FAILED) throw std::bad_alloc();
  madvise(data_, size + 1, MADV_NOHUGEPAGE);
}

SparseUpload::~SparseUpload() { munmap(data_, size_ + 1); }

SparseUpload::Extent SparseUpload::ExtentOf(absl::string_view part) const {
  // Wraps around for a part that lies before the file.
  const uintptr_t offset =
      reinterpret_cast<uintptr_t>(part.data()) - reinterpret_cast<uintptr_t>(data_);
  if (std::cmp_greater_equal(offset, size_)) return {};
  return {offset, std::min<int64_t>(offset + part.size(), size_)};
}

bool SparseUpload::Lacks(absl::string_view part) const {
  const auto [begin, end] = ExtentOf(part);
  if (begin == end) return false;
  const auto after = held_.upper_bound(begin);
  return after == held_.begin() || std::prev(after)->second < end;
}

std::vector<SparseUpload::Extent> SparseUpload::Gaps(std::vector<Extent> extents) const {
  std::ranges::sort(extents);
  std::vector<Extent> gaps;
  int64_t done = 0;
  for (const auto& [begin, end] : extents) {
    for (done = std::max(done, begin); done < end;) {
      const auto after = held_.upper_bound(done);
      if (after != held_.begin() && std::prev(after)->second > done) {
        done = std::prev(after)->second;
        continue;
      }
      if (gaps.empty() || gaps.back().second != done) gaps.emplace_back(done, done);
      gaps.back().second = done = after == held_.end() ? end : std::min(end, after->first);
    }
  }
  return gaps;
}

void SparseUpload::Hold(Extent extent) {
  if (const auto next = held_.find(extent.second); next != held_.end()) {
    extent.second = next->second;
    held_.erase(next);
  }
  const auto after = held_.upper_bound(extent.first);
  const bool joins = after != held_.begin() && std::prev(after)->second == extent.first;
  held_[joins ? std::prev(after)->first : extent.first] = extent.second;
}

void SparseUpload::Bring(absl::Span<const absl::string_view> parts) {
  std::vector<Extent> extents;
  for (const absl::string_view part : parts) {
    if (failure_.ok() && Lacks(part)) extents.push_back(ExtentOf(part));
  }
  const int64_t unit = extents.size() <= kFewParts ? kSurroundingBytes : kPageBytes;
  for (auto& [begin, end] : extents) {
    begin = RoundDown(begin, unit);
    end = std::min(RoundUp(end, unit), size_);
  }
  if (extents.size() == 1) {
    // A scan that takes a step at a time gets steps that double.
    auto& [begin, end] = extents.front();
    step_ = begin == scan_end_ ? std::min(2 * step_, size_) : kSurroundingBytes;
    scan_end_ = end = std::clamp(begin + step_, end, size_);
  }
  const std::vector<Extent> gaps = Gaps(std::move(extents));
  for (size_t first = 0; first < gaps.size() && failure_.ok(); first += kMaxRangesPerWant)
    failure_.Update(Fetch(absl::MakeSpan(gaps).subspan(first, kMaxRangesPerWant)));
}

absl::Status SparseUpload::Fetch(absl::Span<const Extent> gaps) {
  v1::Want want;
  int64_t bytes = 0;
  for (const Extent& gap : gaps) {
    AddRange(gap, *want.mutable_ranges());
    bytes += RoundUp(gap.second - gap.first, kPageBytes);
    // They spare most page faults.
    if (gap.second - gap.first >= 4 * kHugePageBytes)
      madvise(data_ + gap.first, RoundDown(gap.second - gap.first, kPageBytes), MADV_HUGEPAGE);
  }
  RETURN_IF_ERROR(monitor_.Charge(bytes));
  RETURN_IF_ERROR(Ask(std::move(want)).status());
  for (const Extent& gap : gaps) Hold(gap);
  return absl::OkStatus();
}

std::vector<uint32_t> SparseUpload::Crcs(absl::Span<const absl::string_view> parts) {
  std::vector<uint32_t> crcs;
  while (crcs.size() < parts.size() && failure_.ok()) {
    v1::Want want;
    int64_t bytes = 0;
    for (const absl::string_view part : parts.subspan(crcs.size(), kMaxRangesPerWant)) {
      AddRange(ExtentOf(part), *want.mutable_crcs());
      bytes += std::ssize(part);
      if (bytes >= kMaxCrcBytesPerWant) break;
    }
    const absl::StatusOr<v1::Supplied> supplied = Ask(std::move(want));
    failure_.Update(supplied.status());
    if (supplied.ok()) crcs.insert(crcs.end(), supplied->crcs().begin(), supplied->crcs().end());
  }
  crcs.resize(parts.size());
  return crcs;
}

absl::StatusOr<v1::Supplied> SparseUpload::Ask(v1::Want want) {
  std::vector<absl::Span<char>> places;
  for (const v1::Range& range : want.ranges()) {
    places.emplace_back(data_ + range.offset(), range.size_bytes());
    received_bytes_ += range.size_bytes();
  }
  const int crcs = want.crcs_size();
  v1::CallResponse response;
  *response.mutable_want() = std::move(want);
  ++round_trips_;
  RETURN_IF_ERROR(stream_.Write(response, /*urgent=*/true));
  ASSIGN_OR_RETURN(Received received, ReceiveChunks(stream_, places, idle_timeout_));
  if (!received.next || !received.next->has_supplied() ||
      received.next->supplied().crcs_size() != crcs)
    return Refuse(Refusal::kBadStream, "a want must be answered by its chunks and its CRCs");
  v1::Supplied& supplied = *received.next->mutable_supplied();
  if (supplied.has_checksum()) RETURN_IF_ERROR(received.Check(supplied.checksum()));
  return std::move(supplied);
}

}  // namespace litefit::server
