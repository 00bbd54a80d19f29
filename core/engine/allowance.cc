#include "core/engine/allowance.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/engine/decline.h"
#include "core/targets/phone.h"
#include "litefit/v1/options.pb.h"

namespace litefit::engine {
namespace {

// The promise is a half, of the real time. The rest is room for the error of the estimate.
constexpr double kCpuShare = 0.4;
constexpr double kLeastCpuSeconds = targets::kHandOffSeconds / 20;
constexpr int64_t kStoredParts = 20;

absl::Status Costly(absl::string_view reason) {
  return Decline(absl::StrCat(reason, "; --require-full-gpu allows that"), kNeedsCostlyForms);
}

absl::Status Exceeds(const Allowance& added, const Allowance& allowed) {
  absl::string_view reason;
  if (added.stored_bytes > allowed.stored_bytes) reason = "the file would grow by over 5%";
  if (added.cpu_seconds > allowed.cpu_seconds)
    reason = "the model could take half as long again on a phone with no GPU";
  if (added.gpu_seconds > allowed.gpu_seconds) reason = "by the estimate the CPU is faster at this";
  return reason.empty() ? absl::OkStatus() : Costly(reason);
}

}  // namespace

double WithoutHandOffs(const targets::Estimate& estimate) {
  return estimate.gpu_seconds -
         static_cast<double>(estimate.single_hand_offs) * targets::kHandOffSeconds;
}

Allowance Allowance::For(const targets::Estimate& model, const v1::Options& options) {
  // State can become an input only once its first values are stored.
  if (!options.targets().empty() || options.state_as_io()) {
    return {targets::kHandOffSeconds,
            std::max(kCpuShare * model.cpu_seconds, targets::kHandOffSeconds)};
  }
  return {targets::kHandOffSeconds, std::max(kCpuShare * model.cpu_seconds, kLeastCpuSeconds),
          Growth(model.stored_bytes)};
}

int64_t Allowance::Growth(int64_t bytes) {
  return std::max(bytes / kStoredParts, kLeastStoredBytes);
}

absl::Status Allowance::Check(const Score& edit) const {
  if (edit.copies_constants && edit.by_target.size() > 1)
    return Costly("it copies constants on each inference, which not every target needs");
  return Exceeds({edit.gpu_seconds, edit.cpu_seconds, edit.cost.constant_bytes}, *this);
}

absl::Status Allowance::Check(const targets::Estimate& before, const targets::Estimate& after,
                              bool runs) const {
  return Exceeds({runs ? WithoutHandOffs(after) - WithoutHandOffs(before) : 0,
                  after.cpu_seconds - before.cpu_seconds, after.stored_bytes - before.stored_bytes},
                 *this);
}

}  // namespace litefit::engine
