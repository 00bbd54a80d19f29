#pragma once

#include <cstdio>
#include <mutex>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "client/cli/plan.h"
#include "litefit/client.h"

namespace litefit::cli {

// Prints "litefit: MESSAGE" on standard error.
void PrintError(absl::string_view message);

// Such as "upload [#####     ] 25% of 64.0 MB".
std::string DescribeProgress(const client::Progress& progress);

// Everything that a run prints. Thread-safe.
class Console {
 public:
  Console(const Flags& flags, const Plan& plan);

  // Draws a bar on standard error, if that is a terminal and the run is not over at once.
  void ShowProgress(const Job& job, const client::Progress& progress);

  // One of these two for each job.
  void ShowReport(const Job& job, const v1::Report& report);
  void ShowFailure(const Job& job, const absl::Status& status);

  void ShowError(const Job& job, absl::string_view message);

  // Ends the output, and says whether it could all be written.
  absl::Status Close();

 private:
  void EraseBar();
  void Print(absl::string_view text);
  // Starts the member of the one JSON object that holds a batch's reports.
  void PrintKey(const Job& job);

  const Plan& plan_;
  const bool quiet_;
  // Standard error, when the result takes standard output.
  std::FILE* const reports_;
  const render::Style style_;
  const bool draws_bar_;

  std::mutex mutex_;
  absl::Time next_draw_;
  bool bar_drawn_ = false;
  int finished_ = 0;
  int keys_ = 0;
};

}  // namespace litefit::cli
