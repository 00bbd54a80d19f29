#pragma once

#include "core/base/monitor.h"
#include "core/base/status.h"

namespace litefit::fuzz {

// As on a small server. The fuzzer itself catches memory that core takes without asking.
class SmallBudget : public Monitor {
 public:
  static constexpr char kRefusal[] = "over the memory budget";

  absl::Status Charge(int64_t bytes) override {
    is_spent_ |= bytes > left_;
    if (!is_spent_) left_ -= bytes;
    return Poll();
  }
  absl::Status Poll() override { return is_spent_ ? BadInput(kRefusal) : absl::OkStatus(); }
  void Refund(int64_t bytes) override { left_ += bytes; }

 private:
  int64_t left_ = 32 << 20;
  bool is_spent_ = false;
};

}  // namespace litefit::fuzz
