#pragma once

// A file of which the client sends only what core reads.

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "core/base/byte_source.h"
#include "core/base/monitor.h"
#include "server/stream.h"

namespace litefit::server {

class SparseUpload final : public ByteSource {
 public:
  // `monitor` is charged for each page that arrives. `failure` is the call's: it is set on an
  // error, and nothing is asked for once it is set.
  SparseUpload(int64_t size, Stream& stream, absl::Duration idle_timeout, Monitor& monitor,
               absl::Status& failure);
  SparseUpload(const SparseUpload&) = delete;
  SparseUpload& operator=(const SparseUpload&) = delete;
  ~SparseUpload() override;

  absl::string_view bytes() const { return {data_, static_cast<size_t>(size_)}; }
  int64_t received_bytes() const { return received_bytes_; }
  int round_trips() const { return round_trips_; }

  bool Lacks(absl::string_view part) const override;
  void Bring(absl::Span<const absl::string_view> parts) override;
  std::vector<uint32_t> Crcs(absl::Span<const absl::string_view> parts) override;

 private:
  // From one offset up to another.
  using Extent = std::pair<int64_t, int64_t>;

  // Empty if `part` lies elsewhere.
  Extent ExtentOf(absl::string_view part) const;
  // The parts of `extents` that are not held, in order.
  std::vector<Extent> Gaps(std::vector<Extent> extents) const;
  void Hold(Extent extent);
  absl::Status Fetch(absl::Span<const Extent> gaps);
  absl::StatusOr<v1::Supplied> Ask(v1::Want want);

  const int64_t size_;
  Stream& stream_;
  const absl::Duration idle_timeout_;
  Monitor& monitor_;
  absl::Status& failure_;
  char* data_;
  // The end of each run that has arrived, by its start. No two touch.
  std::map<int64_t, int64_t> held_;
  // Where the last part that came alone ended, and how far it was widened.
  int64_t scan_end_ = -1;
  int64_t step_ = 0;
  int64_t received_bytes_ = 0;
  int round_trips_ = 0;
};

}  // namespace litefit::server
