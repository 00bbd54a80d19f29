#include "client/exchange.h"

#include <algorithm>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/strings/escaping.h"
#include "core/base/status.h"
#include "proto/wire.h"

namespace litefit::client {
namespace {

template <typename... Parts>
absl::Status Damaged(const Parts&... parts) {
  return absl::DataLossError(absl::StrCat(parts...));
}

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
      if (admitted_ || !wait) RETURN_IF_ERROR(Upload());
    }
    while (stream_.Read(response)) RETURN_IF_ERROR(Take(response));
    RETURN_IF_ERROR(stream_.Finish());
    return Conclude();
  }

 private:
  void Tell(absl::string_view phase, int64_t done = 0, int64_t total = 0) const {
    if (call_.progress) call_.progress({phase, done, total});
  }

  bool SendHeader() {
    v1::CallRequest request;
    v1::Header& header = *request.mutable_header() = call_.header;
    header.set_accept_ranges(true);
    for (const InputFile* file : call_.files) {
      v1::File& declared = *header.add_files();
      // A path need not be UTF-8, as a proto string must.
      declared.set_name(absl::CHexEscape(file->name()));
      declared.set_size_bytes(file->size());
    }
    return stream_.Write(request, /*last=*/false);
  }

  // Reads part of the upload into `chunk`, a piece at a time, for as long as `use` returns OK.
  absl::Status ReadUpload(int64_t offset, int64_t length, std::string& chunk,
                          absl::FunctionRef<absl::Status()> use) const {
    for (const InputFile* file : call_.files) {
      while (length > 0 && offset < file->size()) {
        const auto count = std::min<int64_t>({wire::kChunkBytes, length, file->size() - offset});
        RETURN_IF_ERROR(file->Read(offset, count, chunk));
        RETURN_IF_ERROR(use());
        offset += count;
        length -= count;
      }
      offset -= file->size();
    }
    return absl::OkStatus();
  }

  // A call that ends meanwhile is no error here: the stream's status has the reason.
  absl::Status Upload() {
    v1::CallRequest request;
    wire::Checksum checksum;
    int64_t sent = 0;
    bool open = true;
    const absl::Status status = ReadUpload(0, upload_size_, *request.mutable_chunk(), [&] {
      checksum.Add(request.chunk());
      sent += static_cast<int64_t>(request.chunk().size());
      open = stream_.Write(request, /*last=*/false);
      Tell("upload", sent, upload_size_);
      return open ? absl::OkStatus() : absl::CancelledError();
    });
    if (!open) return absl::OkStatus();
    RETURN_IF_ERROR(status);
    request.set_checksum(checksum.value());
    stream_.Write(request, /*last=*/true);
    return absl::OkStatus();
  }

  absl::Status Take(v1::CallResponse& response) {
    switch (response.kind_case()) {
      case v1::CallResponse::kGoAhead:
        admitted_ = true;
        break;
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

  absl::Status Append(absl::string_view bytes) {
    received_ += static_cast<int64_t>(bytes.size());
    if (call_.result == nullptr || received_ > result_size_) {
      return Damaged("the server sent more bytes than it announced");
    }
    checksum_.Add(bytes);
    Tell("download", received_, result_size_);
    return call_.result->Append(bytes);
  }

  absl::Status AppendRange(const v1::Range& range) {
    if (range.offset() < 0 || range.size_bytes() < 0 ||
        range.size_bytes() > upload_size_ - range.offset()) {
      return Damaged("the server referred to bytes outside the upload");
    }
    return ReadUpload(range.offset(), range.size_bytes(), range_chunk_,
                      [&] { return Append(range_chunk_); });
  }

  absl::StatusOr<v1::Report> Conclude() {
    if (!report_bytes_.empty() && !report_.emplace().ParseFromString(report_bytes_)) {
      return Damaged("the server's report is malformed");
    }
    if (!report_.has_value()) return Damaged("the server sent no report");
    if (call_.result != nullptr) {
      if (received_ != result_size_ || !expected_checksum_.has_value()) {
        return Damaged("the result is incomplete");
      }
      if (*expected_checksum_ != checksum_.value()) {
        return Damaged("the result does not match its checksum; did the input change meanwhile?");
      }
    }
    return *std::move(report_);
  }

  const Call& call_;
  Stream& stream_;
  int64_t upload_size_ = 0;
  bool admitted_ = false;
  std::optional<v1::Report> report_;
  std::string report_bytes_;
  int64_t result_size_ = 0;
  int64_t received_ = 0;
  std::string range_chunk_;
  wire::Checksum checksum_;
  std::optional<uint64_t> expected_checksum_;
};

}  // namespace

absl::StatusOr<v1::Report> Exchange(const Call& call, bool eager, Stream& stream) {
  return Exchanger(call, stream).Run(eager);
}

}  // namespace litefit::client
