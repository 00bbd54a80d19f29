#pragma once

#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "core/base/supply.h"

namespace litefit {

// Scattered reads of an input that comes on demand would each take a round trip. In a rehearsal
// they are only noted, so that one trip can bring them all.
class Rehearsal {
 public:
  // The result of `read`, which must have no other effect. It runs again if it lacked anything.
  template <typename Read>
  static auto Of(const Read& read) {
    std::vector<absl::string_view> lacked;
    absl::Cleanup end = [outer = std::exchange(lacked_, &lacked)] { lacked_ = outer; };
    auto result = read();
    std::move(end).Invoke();
    if (lacked.empty()) return result;
    Bring(lacked);
    return read();
  }

  // Like Brought, but in a rehearsal it gives nothing for a part that is missing.
  static absl::string_view Try(absl::string_view part) {
    if (lacked_ == nullptr || !IsMissing(part)) return Brought(part);
    if (!lacked_->empty() && lacked_->back().end() == part.begin()) {
      lacked_->back() = {lacked_->back().data(), lacked_->back().size() + part.size()};
    } else {
      lacked_->push_back(part);
    }
    return {};
  }

 private:
  static inline thread_local std::vector<absl::string_view>* lacked_ = nullptr;
};

}  // namespace litefit
