#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/engine/pass.h"
#include "core/ir/model.h"
#include "core/rewrites/catalogue.h"
#include "gmock/gmock.h"
#include "litefit/v1/report.pb.h"
#include "tests/core/test_support.h"

namespace litefit::rewrites {

// Options that name no target are taken to name mldrift and classic, so that a test sees a
// rewrite's own form. Only with these is the result also kept safe for the other runtimes.
inline constexpr char kNoFlags[] = "# no flags";

// A model after rewriting. It prints as text IR.
struct Result {
  // The names of the ops of one graph, in the order in which they run.
  std::vector<std::string> Ops(int graph = 0) const;
  // The nth op of a kind in the main graph; nothing if there are fewer.
  Node Find(OpCode code, int nth = 0) const;
  std::vector<std::string> Applied() const;

  ir::Model model;
  // One per chosen target.
  std::vector<targets::Assessment> assessments;
  // The journal's part of it.
  v1::Report report;
};

std::ostream& operator<<(std::ostream& out, const Result& result);

// In each, `text` is a model in text IR, and `options` is v1::Options in protobuf's text format,
// such as "targets: 'mldrift'". A result has passed the verifier.

// After every pass and the loop.
absl::StatusOr<Result> TryRewriting(absl::string_view text, const std::string& options = "");
Result Rewritten(absl::string_view text, const std::string& options = "");
absl::StatusOr<Result> Planned(const engine::Plan& plan, absl::string_view text,
                               const std::string& options = "");

// After the loop alone, with these rewrites alone.
Result Looped(const std::vector<const Rewrite*>& catalogue, absl::string_view text,
              const std::string& options = "");

// After `rewrite` alone, on the last op that it matches, whatever the score. An error is why it
// declined.
absl::StatusOr<Result> Forced(const Rewrite& rewrite, absl::string_view text,
                              const std::string& options = "");

template <typename... Names>
auto HasOps(const Names&... names) {
  return ::testing::ResultOf([](const Result& result) { return result.Ops(); },
                             ::testing::ElementsAre(names...));
}

// For every chosen target.
MATCHER(IsFull, "") {
  for (const targets::Assessment& assessment : arg.assessments) {
    for (const targets::Finding& finding : assessment.findings) {
      *result_listener << finding.rule->id << " ";
    }
    if (assessment.verdict != targets::Verdict::kFull) return false;
  }
  return true;
}

MATCHER_P(Declines, reason, "") {
  *result_listener << arg.status();
  return !arg.ok() && !absl::IsInternal(arg.status()) &&
         std::string(arg.status().message()).find(reason) != std::string::npos;
}

}  // namespace litefit::rewrites
