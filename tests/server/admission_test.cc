#include "server/admission.h"

#include <atomic>
#include <future>
#include <random>
#include <thread>

#include "server/refusal.h"
#include "tests/core/test_support.h"

namespace litefit::server {
namespace {

using Held = std::unique_ptr<Admission::Reservation>;

absl::Status Patient() { return absl::OkStatus(); }
absl::Status Impatient() { return absl::CancelledError("had to wait"); }

class AdmissionTest : public testing::Test {
 protected:
  Held Hold(int64_t bytes) { return Unwrap(admission_.Reserve(bytes, Impatient)); }

  // Returns once the call is queued.
  std::future<absl::StatusOr<Held>> Enqueue(int64_t bytes) {
    const int queued = admission_.usage().queued;
    auto result = std::async(std::launch::async,
                             [this, bytes] { return admission_.Reserve(bytes, Patient); });
    while (admission_.usage().queued == queued) std::this_thread::yield();
    return result;
  }

  Admission admission_{{.memory_budget = 100, .max_running = 4, .max_queued = 2}};
};

TEST_F(AdmissionTest, GivesBytesBackWithTheReservation) {
  Held first = Hold(60);
  const Held second = Hold(40);
  EXPECT_EQ(admission_.usage().reserved_bytes, 100);
  first.reset();
  EXPECT_EQ(admission_.usage().reserved_bytes, 40);
}

TEST_F(AdmissionTest, RefusesAtOnceWhatCanNeverFit) {
  EXPECT_THAT(admission_.Reserve(101, Patient), IsBadInput("whole memory budget"));
  EXPECT_THAT(Hold(10)->GrowTo(101, Patient), IsBadInput("whole memory budget"));
}

TEST_F(AdmissionTest, ASmallCallOvertakesOnlyWhileALargeOneMustWaitAnyway) {
  Held running = Hold(50);
  auto large = Enqueue(100);
  EXPECT_TRUE(absl::IsCancelled(admission_.Reserve(10, Impatient).status()));
  Held small = Hold(1);
  running.reset();
  EXPECT_TRUE(absl::IsCancelled(admission_.Reserve(1, Impatient).status()));
  small.reset();
  EXPECT_THAT(large.get(), IsOk());
}

TEST_F(AdmissionTest, BoundsTheNumberOfRunningCalls) {
  const Held running[] = {Hold(1), Hold(1), Hold(1), Hold(1)};
  EXPECT_TRUE(absl::IsCancelled(admission_.Reserve(1, Impatient).status()));
  EXPECT_EQ(admission_.usage().queued, 0);
}

TEST_F(AdmissionTest, BoundsTheQueueAndEmptiesItOnClosing) {
  const Held running = Hold(100);
  auto first = Enqueue(1);
  auto second = Enqueue(1);
  EXPECT_EQ(RefusalLabel(admission_.Reserve(1, Patient).status()), "queue_full");
  admission_.Close();
  EXPECT_EQ(RefusalLabel(first.get().status()), "draining");
  EXPECT_EQ(RefusalLabel(second.get().status()), "draining");
}

TEST_F(AdmissionTest, OnlyOneCallGrowsBeyondHalfTheBudget) {
  const Held first = Hold(10);
  const Held second = Hold(10);
  EXPECT_THAT(second->GrowTo(20, Impatient), IsOk());
  EXPECT_THAT(first->GrowTo(40, Impatient), IsOk());
  EXPECT_TRUE(absl::IsCancelled(second->GrowTo(21, Impatient)));
  first->Settle();
  EXPECT_THAT(second->GrowTo(21, Impatient), IsOk());
}

TEST_F(AdmissionTest, EvictsWhenEveryCallWaitsAndThenLeavesRoom) {
  Held first = Hold(40);
  Held second = Hold(40);
  ASSERT_THAT(first->GrowTo(41, Impatient), IsOk());
  auto loser =
      std::async(std::launch::async, [&] { return Held(std::move(second))->GrowTo(90, Patient); });
  EXPECT_THAT(first->GrowTo(90, Patient), IsOk());
  EXPECT_EQ(RefusalLabel(loser.get()), "evicted");

  first.reset();
  const Held third = Hold(40);
  EXPECT_TRUE(absl::IsCancelled(admission_.Reserve(40, Impatient).status()));
}

TEST(Admission, HungryCallsAllFinishWithinTheBudget) {
  constexpr int kBudget = 1000;
  Admission admission({.memory_budget = kBudget});
  std::atomic<int> overruns = 0;
  const auto attempt = [&](int first, int last) {
    const Held held = Unwrap(admission.Reserve(first, Patient));
    for (int total = first; total < last; total += 100) {
      if (const absl::Status grown = held->GrowTo(total, Patient); !grown.ok()) {
        EXPECT_EQ(RefusalLabel(grown), "evicted");
        return false;
      }
      overruns += admission.usage().reserved_bytes > kBudget;
      std::this_thread::yield();
    }
    return true;
  };
  std::vector<std::jthread> clients(16);
  for (int seed = 0; std::jthread& client : clients) {
    client = std::jthread([&attempt, random = std::mt19937(seed++)]() mutable {
      for (int call = 0; call < 20; ++call) {
        const int first = 1 + random() % 300;
        const int last = random() % kBudget;
        while (!attempt(first, last)) {
        }
      }
    });
  }
  clients.clear();
  EXPECT_EQ(overruns, 0);
  EXPECT_EQ(admission.usage().reserved_bytes, 0);
}

}  // namespace
}  // namespace litefit::server
