#pragma once

#include <condition_variable>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/config.h"

namespace litefit::server {

// Shares the memory budget between calls, first come first served. Thread-safe.
//
// A call learns what its graph and constants need only once it runs, so a reservation can grow.
// Calls that hold memory while they wait for more could wait for each other for ever. Hence:
//  - Once half the budget is in use, only the one call that has the turn may grow.
//  - While any call waits to grow, no new one is admitted.
//  - If every running call waits, the one with the turn evicts the largest other, which its client
//    retries. For a while afterwards, admission leaves room for another call as hungry.
//
// A small call overtakes those that wait, for as long as they would have to wait without it.
class Admission {
 public:
  // Called about ten times a second during a wait, without any lock. An error ends the wait.
  using WhileWaiting = absl::FunctionRef<absl::Status()>;

  // Gives its bytes back when it is destroyed. Used by one thread.
  class Reservation {
   public:
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation();

    int64_t bytes() const { return bytes_; }

    // Waits until the reservation can hold `total` bytes.
    absl::Status GrowTo(int64_t total, WhileWaiting while_waiting);

    // Says that it will grow no more, so that another call may.
    void Settle();

   private:
    friend class Admission;

    Reservation(Admission& owner, int64_t bytes) : owner_(owner), first_(bytes), bytes_(bytes) {}

    Admission& owner_;
    const int64_t first_;
    int64_t bytes_;
    bool waiting_ = false;
    bool evicted_ = false;
    bool has_evicted_ = false;
    bool overtook_ = false;
    // While it waits to grow.
    int64_t wanted_ = 0;
  };

  struct Usage {
    int64_t reserved_bytes = 0;
    int running = 0;
    int queued = 0;
  };

  explicit Admission(const Limits& limits) : limits_(limits) {}

  // Waits in the queue until `bytes` are free.
  absl::StatusOr<std::unique_ptr<Reservation>> Reserve(int64_t bytes, WhileWaiting while_waiting);

  // Refuses the calls that are queued and all later ones. Running calls go on.
  void Close();

  Usage usage() const;

 private:
  using Lock = std::unique_lock<std::mutex>;

  // Returns once `ready` holds, or with the error of `while_waiting`.
  absl::Status Await(Lock& lock, absl::FunctionRef<bool()> ready, WhileWaiting while_waiting);
  bool HasRoomFor(int64_t bytes) const;
  bool MayOvertake(int64_t bytes) const;
  bool MayGrow(Reservation& grower, int64_t more);
  void EvictIfStuck(Reservation& grower);
  absl::Status CheckWithinBudget(int64_t bytes) const;

  const Limits limits_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  int64_t reserved_ = 0;
  // Both oldest first. The queue holds the bytes that each call asks for.
  std::list<Reservation*> running_;
  std::list<int64_t> queue_;
  Reservation* turn_ = nullptr;
  int64_t headroom_ = 0;
  absl::Time headroom_until_ = absl::InfinitePast();
  bool closed_ = false;
};

}  // namespace litefit::server
