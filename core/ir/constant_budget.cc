#include "core/ir/constant_budget.h"

#include "absl/strings/str_cat.h"

namespace litefit::ir {
namespace {

// Constants that are thrown away cost time, so they too are bounded: at this many times the cap.
constexpr int64_t kTurnover = 16;

}  // namespace

absl::Status ConstantBudget::Reserve(int64_t bytes) {
  if (!monitor_status_.ok()) return monitor_status_;
  if (bytes < 0 || bytes > limit_ - used_ || bytes > kTurnover * limit_ - ever_reserved_) {
    return absl::OutOfRangeError(absl::StrCat("it would exceed this model's cap of ", limit_ >> 20,
                                              " MiB of new constants"));
  }
  monitor_status_ = monitor_.Charge(bytes);
  if (monitor_status_.ok()) {
    used_ += bytes;
    ever_reserved_ += bytes;
  }
  return monitor_status_;
}

void ConstantBudget::Release(int64_t bytes) {
  if (bytes <= 0) return;
  used_ -= bytes;
  monitor_.Refund(bytes);
}

}  // namespace litefit::ir
