#include "client/exchange.h"

#include <zlib.h>

#include <algorithm>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "core/base/status.h"
#include "proto/wire.h"

namespace litefit::client {
namespace {

// A smaller file is sent whole sooner than the round trips pass.
constexpr int64_t kLeastOnDemandBytes = 1 << 20;

template <typename... Parts>
absl::Status Damaged(const Parts&... parts) {
  return absl::DataLossError(absl::StrCat(parts...));
}

// It may become part of a path.
bool IsTargetName(absl::string_view name) {
  const auto is_allowed = [](char c) {
    return absl::ascii_islower(c) || absl::ascii_isdigit(c) || absl::StrContains("-@.", c);
  };
  return !name.empty() && absl::ascii_islower(name.front()) && !absl::StrContains(name, "..") &&
         std::ranges::all_of(name, is_allowed);
}

using Ranges = google::protobuf::RepeatedPtrField<v1::Range>;

class Exchanger {
 public:
  Exchanger(const Call& call, Stream& stream) : call_(call), stream_(stream) {
    for (const InputFile* file : call.files) upload_size_ += file->size();
  }

  absl::StatusOr<v1::Report> Run(bool eager) {
    if (call_.result != nullptr) RETURN_IF_ERROR(call_.result->Clear());
    const bool wait = !eager || upload_size_ > wire::kChunkBytes;
    v1::CallResponse response;
    if (SendHeader()) {
      while (wait && !admitted_ && stream_.Read(response)) RETURN_IF_ERROR(Take(response));
      if ((admitted_ && !on_demand_) || !wait) RETURN_IF_ERROR(Upload());
    }
    while (stream_.Read(response)) RETURN_IF_ERROR(Take(response));
    RETURN_IF_ERROR(stream_.Finish());
    return Conclude();
  }

 private:
  void Tell(absl::string_view phase, int64_t done = 0, int64_t total = 0) const {
    if (call_.progress) call_.progress({phase, done, total});
  }

  bool OffersRanges() const {
    return call_.files.size() == 1 && upload_size_ > kLeastOnDemandBytes;
  }

  bool SendHeader() {
    v1::CallRequest request;
    v1::Header& header = *request.mutable_header() = call_.header;
    header.set_accept_ranges(true);
    header.set_on_demand(OffersRanges());
    for (const InputFile* file : call_.files) {
      v1::File& declared = *header.add_files();
      // A path need not be UTF-8, as a proto string must.
      declared.set_name(absl::CHexEscape(file->name()));
      declared.set_size_bytes(file->size());
    }
    return stream_.Write(request, /*last=*/false);
  }

  // Reads part of the upload into `piece_`, a piece at a time, for as long as `use` returns OK.
  absl::Status ReadUpload(const v1::Range& range, absl::FunctionRef<absl::Status()> use) {
    int64_t offset = range.offset();
    int64_t length = range.size_bytes();
    for (const InputFile* file : call_.files) {
      while (length > 0 && offset < file->size()) {
        const auto count = std::min<int64_t>({wire::kChunkBytes, length, file->size() - offset});
        RETURN_IF_ERROR(file->Read(offset, count, piece_));
        RETURN_IF_ERROR(use());
        offset += count;
        length -= count;
      }
      offset -= file->size();
    }
    return absl::OkStatus();
  }

  absl::Status CheckRange(const v1::Range& range) const {
    const bool within = range.offset() >= 0 && range.size_bytes() >= 0 &&
                        range.size_bytes() <= upload_size_ - range.offset();
    return within ? absl::OkStatus() : Damaged("the server referred to bytes outside the upload");
  }

  // Gives the checksum. A call that ends meanwhile is no error here: its status has the reason.
  absl::StatusOr<uint64_t> SendChunks(const Ranges& ranges) {
    int64_t total = 0;
    for (const v1::Range& range : ranges) {
      RETURN_IF_ERROR(CheckRange(range));
      total += range.size_bytes();
    }
    v1::CallRequest request;
    wire::Checksum checksum;
    int64_t sent = 0;
    bool open = true;
    const auto send = [&] {
      // Short ranges travel together.
      std::string& chunk = *request.mutable_chunk();
      chunk.empty() ? chunk.swap(piece_) : static_cast<void>(chunk.append(piece_));
      if (chunk.size() < wire::kChunkBytes && sent + std::ssize(chunk) < total)
        return absl::OkStatus();
      checksum.Add(chunk);
      sent += std::ssize(chunk);
      open = stream_.Write(request, /*last=*/false);
      chunk.clear();
      Tell("upload", sent, total);
      return open ? absl::OkStatus() : absl::CancelledError();
    };
    for (const v1::Range& range : ranges) {
      const absl::Status status = ReadUpload(range, send);
      if (!open) break;
      RETURN_IF_ERROR(status);
    }
    return checksum.value();
  }

  absl::Status Upload() {
    Ranges all;
    all.Add()->set_size_bytes(upload_size_);
    ASSIGN_OR_RETURN(const uint64_t checksum, SendChunks(all));
    v1::CallRequest request;
    request.set_checksum(checksum);
    stream_.Write(request, /*last=*/true);
    return absl::OkStatus();
  }

  absl::Status Supply(const v1::Want& want) {
    if (!on_demand_) return Damaged("the server asked for a range of what it has");
    v1::CallRequest request;
    v1::Supplied& supplied = *request.mutable_supplied();
    ASSIGN_OR_RETURN(const uint64_t checksum, SendChunks(want.ranges()));
    supplied.set_checksum(checksum);
    for (const v1::Range& range : want.crcs()) {
      uLong crc = 0;
      RETURN_IF_ERROR(CheckRange(range));
      RETURN_IF_ERROR(ReadUpload(range, [&] {
        crc = crc32_z(crc, reinterpret_cast<const Bytef*>(piece_.data()), piece_.size());
        return absl::OkStatus();
      }));
      supplied.add_crcs(crc);
    }
    stream_.Write(request, /*last=*/false);
    return absl::OkStatus();
  }

  absl::Status Take(v1::CallResponse& response) {
    switch (response.kind_case()) {
      case v1::CallResponse::kGoAhead:
        admitted_ = true;
        on_demand_ = OffersRanges() && response.go_ahead().on_demand();
        break;
      case v1::CallResponse::kWant:
        return Supply(response.want());
      case v1::CallResponse::kProgress:
        Tell(response.progress().phase());
        break;
      case v1::CallResponse::kReport:
        report_ = std::move(*response.mutable_report());
        break;
      case v1::CallResponse::kReportChunk:
        report_bytes_ += response.report_chunk();
        break;
      case v1::CallResponse::kResultSize:
        if (call_.results) RETURN_IF_ERROR(BeginNextResult());
        result_size_ = response.result_size();
        break;
      case v1::CallResponse::kChunk:
        return Append(response.chunk());
      case v1::CallResponse::kRange:
        return AppendRange(response.range());
      case v1::CallResponse::kChecksum:
        expected_checksum_ = response.checksum();
        break;
      case v1::CallResponse::KIND_NOT_SET:  // From a newer server.
        break;
    }
    return absl::OkStatus();
  }

  absl::Status Count(int64_t bytes) {
    received_ += bytes;
    if (result_ == nullptr || received_ > result_size_) {
      return Damaged("the server sent more bytes than it announced");
    }
    Tell("download", received_, result_size_);
    return absl::OkStatus();
  }

  absl::Status Append(absl::string_view bytes) {
    RETURN_IF_ERROR(Count(std::ssize(bytes)));
    checksum_.Add(bytes);
    return result_->Append(bytes);
  }

  absl::Status AppendRange(const v1::Range& range) {
    RETURN_IF_ERROR(CheckRange(range));
    if (!on_demand_) return ReadUpload(range, [&] { return Append(piece_); });
    RETURN_IF_ERROR(Count(range.size_bytes()));
    checksum_.AddRange(range.offset(), range.size_bytes());
    return result_->AppendRange(*call_.files.front(), range.offset(), range.size_bytes());
  }

  absl::Status CheckReport() {
    if (!report_bytes_.empty() &&
        !report_.emplace().ParseFromString(std::exchange(report_bytes_, {})))
      return Damaged("the server's report is malformed");
    return report_.has_value() ? absl::OkStatus() : Damaged("the server sent no report");
  }

  absl::Status CheckResult() {
    if (result_ == nullptr) return absl::OkStatus();
    if (received_ != result_size_ || !expected_checksum_.has_value())
      return Damaged("the result is incomplete");
    return *expected_checksum_ == checksum_.value()
               ? absl::OkStatus()
               : Damaged("the result does not match its checksum");
  }

  absl::Status BeginNextResult() {
    RETURN_IF_ERROR(CheckReport());
    RETURN_IF_ERROR(CheckResult());
    if (report_->results().empty())
      return absl::UnimplementedError("the server is too old to give one result for each target");
    if (results_begun_ == report_->results_size() ||
        !IsTargetName(report_->results(results_begun_).name()))
      return Damaged("the server sent a result for no target");
    ASSIGN_OR_RETURN(result_, call_.results(report_->results(results_begun_++).name()));
    received_ = 0;
    checksum_ = {};
    expected_checksum_.reset();
    return result_->Clear();
  }

  absl::StatusOr<v1::Report> Conclude() {
    RETURN_IF_ERROR(CheckReport());
    RETURN_IF_ERROR(CheckResult());
    if (call_.results && results_begun_ < std::max(report_->results_size(), 1))
      return Damaged("a result is missing");
    return *std::move(report_);
  }

  const Call& call_;
  Stream& stream_;
  int64_t upload_size_ = 0;
  bool admitted_ = false;
  bool on_demand_ = false;
  std::optional<v1::Report> report_;
  std::string report_bytes_;
  // Of the result that is being received.
  Sink* result_ = call_.result;
  int results_begun_ = 0;
  int64_t result_size_ = 0;
  int64_t received_ = 0;
  std::string piece_;
  wire::Checksum checksum_;
  std::optional<uint64_t> expected_checksum_;
};

}  // namespace

absl::StatusOr<v1::Report> Exchange(const Call& call, bool eager, Stream& stream) {
  absl::StatusOr<v1::Report> report = Exchanger(call, stream).Run(eager);
  // Then neither a result nor an error is to be trusted, and another attempt would be no better.
  for (const InputFile* file : call.files) RETURN_IF_ERROR(file->CheckUnchanged());
  return report;
}

}  // namespace litefit::client
