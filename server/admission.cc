#include "server/admission.h"

#include <algorithm>
#include <utility>

#include "absl/time/clock.h"
#include "core/base/status.h"
#include "server/refusal.h"

namespace litefit::server {
namespace {

constexpr absl::Duration kTick = absl::Milliseconds(100);
constexpr absl::Duration kHeadroomLifetime = absl::Seconds(30);
constexpr int64_t kSmallCallBytes = 4 << 20;

}  // namespace

absl::StatusOr<std::unique_ptr<Admission::Reservation>> Admission::Reserve(
    int64_t bytes, WhileWaiting while_waiting) {
  RETURN_IF_ERROR(CheckWithinBudget(bytes));
  Lock lock(mutex_);
  const bool has_room = queue_.empty() && HasRoomFor(bytes);
  bool overtakes = !has_room && MayOvertake(bytes);
  if (!closed_ && !has_room && !overtakes) {
    if (queue_.size() >= limits_.max_queued) {
      return Refuse(Refusal::kQueueFull, "the server is busy, and its queue is full");
    }
    const auto place = queue_.insert(queue_.end(), bytes);
    const auto is_admitted = [&] {
      return closed_ || (place == queue_.begin() && HasRoomFor(bytes)) ||
             (overtakes = MayOvertake(bytes));
    };
    const absl::Status waited = Await(lock, is_admitted, while_waiting);
    queue_.erase(place);
    changed_.notify_all();
    RETURN_IF_ERROR(waited);
  }
  if (closed_) return Refuse(Refusal::kDraining, "the server is draining");
  running_.push_back(new Reservation(*this, bytes));
  running_.back()->overtook_ = overtakes;
  reserved_ += bytes;
  return std::unique_ptr<Reservation>(running_.back());
}

void Admission::Close() {
  const Lock lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

Admission::Usage Admission::usage() const {
  const Lock lock(mutex_);
  return {reserved_, static_cast<int>(running_.size()), static_cast<int>(queue_.size())};
}

absl::Status Admission::Await(Lock& lock, absl::FunctionRef<bool()> ready,
                              WhileWaiting while_waiting) {
  while (!changed_.wait_for(lock, absl::ToChronoMilliseconds(kTick), ready)) {
    lock.unlock();
    const absl::Status status = while_waiting();
    lock.lock();
    RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

bool Admission::HasRoomFor(int64_t bytes) const {
  if (running_.empty()) return true;
  const int64_t headroom = absl::Now() < headroom_until_ ? headroom_ : 0;
  return running_.size() < limits_.max_running &&
         reserved_ + bytes + headroom <= limits_.memory_budget &&
         std::ranges::none_of(running_, &Reservation::waiting_);
}

bool Admission::MayOvertake(int64_t bytes) const {
  if (bytes > std::min(kSmallCallBytes, limits_.memory_budget / 16) ||
      std::cmp_greater_equal(running_.size(), limits_.max_running) ||
      reserved_ + bytes > limits_.memory_budget)
    return false;
  // How things would stand had no call overtaken.
  int64_t reserved = 0;
  bool is_working = false;
  for (const Reservation* other : running_) {
    if (other->overtook_) continue;
    reserved += other->bytes_;
    is_working |= !other->waiting_;
  }
  const bool has_grower = std::ranges::any_of(running_, &Reservation::waiting_);
  const int64_t next = has_grower       ? (turn_ != nullptr ? turn_->wanted_ : 0)
                       : queue_.empty() ? 0
                                        : queue_.front();
  const bool turn_works = has_grower && turn_ != nullptr && !turn_->waiting_;
  return is_working && (turn_works || reserved + next > limits_.memory_budget);
}

bool Admission::MayGrow(Reservation& grower, int64_t more) {
  if (reserved_ + more <= limits_.memory_budget / 2) return true;
  if (turn_ == nullptr) turn_ = &grower;
  if (turn_ != &grower) return false;
  if (reserved_ + more <= limits_.memory_budget) return true;
  EvictIfStuck(grower);
  return false;
}

void Admission::EvictIfStuck(Reservation& grower) {
  Reservation* largest = nullptr;
  for (Reservation* other : running_) {
    if (other == &grower) continue;
    if (!other->waiting_ || other->evicted_) return;
    if (largest == nullptr || other->bytes_ >= largest->bytes_) largest = other;
  }
  if (largest == nullptr) return;
  largest->evicted_ = true;
  grower.has_evicted_ = true;
  changed_.notify_all();
}

absl::Status Admission::CheckWithinBudget(int64_t bytes) const {
  if (bytes <= limits_.memory_budget) return absl::OkStatus();
  return Refuse(
      Refusal::kOverBudget,
      absl::StrCat("the model, its graph and its new constants need at least ", bytes,
                   " bytes, and the server's whole memory budget is ", limits_.memory_budget));
}

Admission::Reservation::~Reservation() {
  const Lock lock(owner_.mutex_);
  owner_.reserved_ -= bytes_;
  owner_.running_.remove(this);
  if (owner_.turn_ == this) owner_.turn_ = nullptr;
  owner_.changed_.notify_all();
}

absl::Status Admission::Reservation::GrowTo(int64_t total, WhileWaiting while_waiting) {
  if (total <= bytes_) return absl::OkStatus();
  RETURN_IF_ERROR(owner_.CheckWithinBudget(total));
  const int64_t more = total - bytes_;
  Lock lock(owner_.mutex_);
  absl::Status waited;
  if (evicted_ || !owner_.MayGrow(*this, more)) {
    // The call with the turn may be stuck only now.
    waiting_ = true;
    wanted_ = more;
    owner_.changed_.notify_all();
    waited =
        owner_.Await(lock, [&] { return evicted_ || owner_.MayGrow(*this, more); }, while_waiting);
    waiting_ = false;
    owner_.changed_.notify_all();
  }
  RETURN_IF_ERROR(waited);
  if (evicted_) return Refuse(Refusal::kEvicted, "the server is busy, and ran short of memory");
  bytes_ = total;
  owner_.reserved_ += more;
  if (has_evicted_) {
    owner_.headroom_ = bytes_ - first_;
    owner_.headroom_until_ = absl::Now() + kHeadroomLifetime;
  }
  return absl::OkStatus();
}

void Admission::Reservation::Settle() {
  const Lock lock(owner_.mutex_);
  if (owner_.turn_ != this) return;
  owner_.turn_ = nullptr;
  owner_.changed_.notify_all();
}

}  // namespace litefit::server
