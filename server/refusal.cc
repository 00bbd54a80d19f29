#include "server/refusal.h"

#include <algorithm>

#include "absl/strings/cord.h"

namespace litefit::server {
namespace {

using Code = absl::StatusCode;

constexpr absl::string_view kPayloadKey = "litefit.refusal";

struct Row {
  Refusal refusal;
  absl::string_view label;
  Code code;
  bool busy = false;
};

constexpr Row kRows[] = {
    {Refusal::kUnauthenticated, "unauthenticated", Code::kUnauthenticated},
    {Refusal::kBadStream, "bad_stream", Code::kInvalidArgument},
    {Refusal::kBadChecksum, "bad_checksum", Code::kDataLoss},
    {Refusal::kStalled, "stalled", Code::kDeadlineExceeded},
    {Refusal::kTooLarge, "too_large", Code::kInvalidArgument},
    {Refusal::kTooManyOps, "too_many_ops", Code::kInvalidArgument},
    {Refusal::kTooSlow, "too_slow", Code::kDeadlineExceeded},
    {Refusal::kOverBudget, "over_budget", Code::kInvalidArgument},
    {Refusal::kQueueFull, "queue_full", Code::kUnavailable, true},
    {Refusal::kEvicted, "evicted", Code::kUnavailable, true},
    {Refusal::kDraining, "draining", Code::kUnavailable},
};

const Row* RowOf(const absl::Status& status) {
  const auto label = status.GetPayload(kPayloadKey);
  for (const Row& row : kRows) {
    if (label.has_value() && *label == row.label) return &row;
  }
  return nullptr;
}

}  // namespace

absl::Status Refuse(Refusal refusal, absl::string_view message) {
  const Row& row = *std::ranges::find(kRows, refusal, &Row::refusal);
  absl::Status status(row.code, message);
  status.SetPayload(kPayloadKey, absl::Cord(row.label));
  return status;
}

std::optional<absl::string_view> RefusalLabel(const absl::Status& status) {
  const Row* row = RowOf(status);
  return row == nullptr ? std::nullopt : std::optional(row->label);
}

std::vector<absl::string_view> AllRefusalLabels() {
  std::vector<absl::string_view> labels;
  for (const Row& row : kRows) labels.push_back(row.label);
  return labels;
}

absl::Duration RetryAfter(const absl::Status& status) {
  const Row* row = RowOf(status);
  return row != nullptr && row->busy ? absl::Seconds(1) : absl::ZeroDuration();
}

}  // namespace litefit::server
