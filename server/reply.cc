#include "server/reply.h"

#include <optional>
#include <string>

#include "core/base/status.h"
#include "proto/wire.h"

namespace litefit::server {
namespace {

constexpr size_t kMaxWholeReportBytes = 1 << 20;
// The client copies one range while the server hashes the next.
constexpr size_t kMaxRangeBytes = 16 << 20;

// Gathers short pieces into chunks and adjacent ranges into one.
class ResultSender {
 public:
  ResultSender(Stream& stream, bool on_demand) : stream_(stream), on_demand_(on_demand) {}

  absl::Status AddBytes(absl::string_view bytes) {
    while (!bytes.empty()) {
      if (pending_.has_range() || pending_.chunk().size() == wire::kChunkBytes) {
        RETURN_IF_ERROR(Flush());
      }
      const absl::string_view part = bytes.substr(0, wire::kChunkBytes - pending_.chunk().size());
      pending_.mutable_chunk()->append(part.data(), part.size());
      checksum_.Add(part);
      bytes.remove_prefix(part.size());
    }
    return absl::OkStatus();
  }

  absl::Status AddRange(int64_t offset, absl::string_view bytes) {
    while (!bytes.empty()) {
      const v1::Range& open = pending_.range();
      if (!pending_.has_range() || open.offset() + open.size_bytes() != offset ||
          open.size_bytes() == kMaxRangeBytes) {
        RETURN_IF_ERROR(Flush());
        pending_.mutable_range()->set_offset(offset);
      }
      v1::Range& range = *pending_.mutable_range();
      const absl::string_view part = bytes.substr(0, kMaxRangeBytes - range.size_bytes());
      range.set_size_bytes(range.size_bytes() + static_cast<int64_t>(part.size()));
      if (!on_demand_) checksum_.Add(part);
      offset += static_cast<int64_t>(part.size());
      bytes.remove_prefix(part.size());
    }
    return absl::OkStatus();
  }

  absl::Status Finish() {
    RETURN_IF_ERROR(Flush());
    pending_.set_checksum(checksum_.value());
    return stream_.Write(pending_, /*urgent=*/false);
  }

 private:
  absl::Status Flush() {
    if (pending_.chunk().empty() && !pending_.has_range()) return absl::OkStatus();
    if (on_demand_ && pending_.has_range())
      checksum_.AddRange(pending_.range().offset(), pending_.range().size_bytes());
    RETURN_IF_ERROR(stream_.Write(pending_, pending_.range().size_bytes() == kMaxRangeBytes));
    // Keeps the memory of a chunk for the next.
    pending_.mutable_chunk()->clear();
    return absl::OkStatus();
  }

  Stream& stream_;
  const bool on_demand_;
  v1::CallResponse pending_;
  wire::Checksum checksum_;
};

}  // namespace

absl::Status SendReport(v1::Report report, Stream& stream) {
  v1::CallResponse response;
  if (report.ByteSizeLong() <= kMaxWholeReportBytes) {
    *response.mutable_report() = std::move(report);
    return stream.Write(response, /*urgent=*/false);
  }
  std::string bytes;
  if (!report.SerializeToString(&bytes)) return BadInput("the report is above 2 GB");
  for (size_t start = 0; start < bytes.size(); start += wire::kChunkBytes) {
    response.set_report_chunk(bytes.substr(start, wire::kChunkBytes));
    RETURN_IF_ERROR(stream.Write(response, /*urgent=*/false));
  }
  return absl::OkStatus();
}

absl::Status SendResult(const Pieces& pieces, const Buffer& referable, Stream& stream) {
  v1::CallResponse size;
  size.set_result_size(static_cast<int64_t>(TotalSize(pieces)));
  RETURN_IF_ERROR(stream.Write(size, /*urgent=*/false));
  ResultSender sender(stream, referable.source() != nullptr);
  for (const Buffer& piece : pieces) {
    // What never came is a range, however short.
    const std::optional<int64_t> offset = piece.is_missing()
                                              ? piece.place().data() - referable.place().data()
                                              : wire::RangeOffset(piece.place(), referable.place());
    RETURN_IF_ERROR(offset ? sender.AddRange(*offset, piece.place())
                           : sender.AddBytes(piece.view()));
  }
  return sender.Finish();
}

}  // namespace litefit::server
