#include "server/call.h"

#include <algorithm>
#include <ctime>
#include <limits>
#include <memory>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "core/base/status.h"
#include "server/refusal.h"
#include "server/reply.h"
#include "server/sparse_upload.h"
#include "server/upload.h"

namespace litefit::server {
namespace {

// A call begins with this much beside its upload, and a sixteenth of the upload more, so that most
// never have to ask again.
constexpr int64_t kAllowanceBytes = 2 << 20;
constexpr size_t kMaxLoggedName = 200;
// Core resolves the options, and copies them for each trial.
constexpr int64_t kHeaderCopies = 6;

// How often the stream is asked whether the caller is still there.
constexpr absl::Duration kPollInterval = absl::Milliseconds(5);
// The least time between two progress messages, and the most.
constexpr absl::Duration kProgressInterval = absl::Milliseconds(100);
constexpr absl::Duration kHeartbeatInterval = absl::Seconds(5);

// A call that has taken this much CPU time is a slow one.
constexpr absl::Duration kQuickCallTime = absl::Milliseconds(50);

absl::Duration ThreadCpuTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return absl::DurationFromTimespec(time);
}

std::string VerdictWord(v1::Verdict verdict) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::Verdict_Name(verdict), "VERDICT_"));
}

void NoteReport(const v1::Report& report, CallRecord& record) {
  for (const v1::TargetReport& target : report.targets()) {
    record.verdicts.push_back({target.target(), VerdictWord(target.before().verdict()),
                               target.has_after() ? VerdictWord(target.after().verdict()) : ""});
  }
  for (const v1::AppliedRewrite& rewrite : report.rewrites()) {
    record.rewrites.emplace_back(rewrite.name(), rewrite.count());
  }
}

class Call final : public Monitor {
 public:
  Call(const Limits& limits, Stream& stream, CallRecord& record, OnSlow on_slow)
      : limits_(limits), stream_(stream), record_(record), on_slow_(on_slow) {}

  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  ~Call() override {
    BeginPhase("");
    if (reservation_) record_.reserved_bytes = reservation_->bytes();
  }

  absl::Status Run(const Method& method, Admission& admission) {
    ASSIGN_OR_RETURN(const v1::Header header, ReceiveHeader(stream_, limits_));
    if (!method.takes_folder && header.files_size() != 1) {
      return Refuse(Refusal::kBadStream, absl::StrCat(method.name, " takes one file, and the ",
                                                      "header lists ", header.files_size()));
    }
    if (header.files_size() > 0) record_.model = header.files(0).name().substr(0, kMaxLoggedName);
    // --float16-weights reads every weight.
    const bool on_demand =
        header.on_demand() && !method.takes_folder && !header.options().float16_weights();
    ASSIGN_OR_RETURN(
        const int64_t size,
        UploadSize(header, on_demand ? limits_.max_model_bytes : limits_.max_upload_bytes()));
    BeginPhase("queue");
    RETURN_IF_ERROR(Admit(admission, on_demand ? 0 : size, kHeaderCopies * header.SpaceUsedLong()));
    v1::CallResponse go_ahead;
    go_ahead.mutable_go_ahead()->set_on_demand(on_demand);
    RETURN_IF_ERROR(stream_.Write(go_ahead, /*urgent=*/true));

    BeginPhase("upload");
    if (!on_demand) {
      ASSIGN_OR_RETURN(const Upload upload, Upload::Receive(stream_, size, limits_.idle_timeout));
      record_.received_bytes = size;
      return Work(method, header, Buffer::Borrow(upload.bytes()));
    }
    SparseUpload upload(size, stream_, limits_.idle_timeout, *this, failure_);
    const absl::Status status = Work(method, header, Buffer::Borrow(upload.bytes(), &upload));
    record_.received_bytes = upload.received_bytes();
    record_.round_trips = upload.round_trips();
    return status;
  }

  void BeginPhase(absl::string_view phase) override {
    const absl::Time now = absl::Now();
    if (!phase_.empty()) record_.phases[phase_] += now - phase_start_;
    phase_ = std::string(phase);
    phase_start_ = now;
    phase_told_ = false;
  }

  absl::Status Poll() override {
    const absl::Time now = absl::Now();
    if (!failure_.ok() || now < next_poll_) return failure_;
    next_poll_ = now + kPollInterval;
    failure_ = stream_.Poll();
    failure_.Update(CheckWork());
    if (failure_.ok() &&
        now - last_told_ >= (phase_told_ ? kHeartbeatInterval : kProgressInterval)) {
      v1::CallResponse response;
      response.mutable_progress()->set_phase(phase_);
      failure_ = stream_.Write(response, /*urgent=*/true);
      phase_told_ = true;
      last_told_ = now;
    }
    return failure_;
  }

  absl::Status AdmitOps(int64_t count) override {
    if (count <= limits_.max_ops) return absl::OkStatus();
    return Refuse(
        Refusal::kTooManyOps,
        absl::StrCat("the model has ", count, " ops, and the server's limit is ", limits_.max_ops));
  }

  absl::Status Charge(int64_t bytes) override {
    RETURN_IF_ERROR(failure_);
    used_ += std::clamp<int64_t>(bytes, 0, std::numeric_limits<int64_t>::max() / 2 - used_);
    if (used_ <= reservation_->bytes()) return absl::OkStatus();
    // In steps, so that many small charges do not each take the lock.
    const int64_t step = std::min(reservation_->bytes() + kAllowanceBytes, limits_.memory_budget);
    failure_ = reservation_->GrowTo(std::max(used_, step), [this] { return Poll(); });
    return failure_;
  }

  void Refund(int64_t bytes) override { used_ -= std::clamp<int64_t>(bytes, 0, used_); }

 private:
  absl::Status Admit(Admission& admission, int64_t size, int64_t header_bytes) {
    const int64_t wanted =
        std::min(size + size / 16 + header_bytes + kAllowanceBytes, limits_.memory_budget);
    ASSIGN_OR_RETURN(reservation_,
                     admission.Reserve(std::max(size, wanted), [this] { return Poll(); }));
    used_ = std::min(size + header_bytes, reservation_->bytes());
    return absl::OkStatus();
  }

  absl::Status Work(const Method& method, const v1::Header& header, const Buffer& upload) {
    record_.input_bytes = std::ssize(upload);
    absl::StatusOr<Outcome> outcome = method.run(header, upload, *this);
    // What core makes of bytes that never came means nothing.
    RETURN_IF_ERROR(failure_);
    RETURN_IF_ERROR(outcome.status());
    reservation_->Settle();
    NoteReport(outcome->report, record_);

    BeginPhase("download");
    RETURN_IF_ERROR(SendReport(std::move(outcome->report), stream_));
    if (!method.has_result) return absl::OkStatus();
    const bool refers = header.accept_ranges() || header.on_demand();
    if (outcome->outputs.empty()) outcome->outputs.push_back(std::move(outcome->output));
    int64_t sent = 0;
    for (const Pieces& output : outcome->outputs) {
      RETURN_IF_ERROR(SendResult(output, refers ? upload : Buffer(), stream_));
      record_.output_bytes = sent += static_cast<int64_t>(TotalSize(output));
    }
    return absl::OkStatus();
  }

  // CPU time, so that neither the load nor the network counts.
  absl::Status CheckWork() {
    const absl::Duration work = ThreadCpuTime() - cpu_start_;
    if (work >= kQuickCallTime && !std::exchange(record_.slow, true)) on_slow_();
    if (limits_.max_call_time == absl::ZeroDuration() || work <= limits_.max_call_time)
      return absl::OkStatus();
    return Refuse(Refusal::kTooSlow,
                  absl::StrCat("the call needs more work than the server's --max-call-time of ",
                               absl::FormatDuration(limits_.max_call_time)));
  }

  const Limits& limits_;
  Stream& stream_;
  CallRecord& record_;
  OnSlow on_slow_;
  const absl::Duration cpu_start_ = ThreadCpuTime();
  std::unique_ptr<Admission::Reservation> reservation_;
  int64_t used_ = 0;
  // Stays, so that the call ends even if core should overlook it once.
  absl::Status failure_;

  std::string phase_;
  absl::Time phase_start_ = absl::Now();
  bool phase_told_ = false;
  absl::Time last_told_ = phase_start_;
  absl::Time next_poll_ = phase_start_ + kPollInterval;
};

}  // namespace

absl::Status ServeCall(const Method& method, const Limits& limits, Admission& admission,
                       Stream& stream, CallRecord& record, OnSlow on_slow) {
  try {
    return Call(limits, stream, record, on_slow).Run(method, admission);
  } catch (const std::bad_alloc&) {
    return absl::UnavailableError("the server ran out of memory");
  } catch (const std::exception& error) {
    return Bug("unexpected exception: ", error.what());
  }
}

}  // namespace litefit::server
