#pragma once

// Core on files: the same calls as client::Client, without a server.

#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "litefit/client.h"

namespace litefit::cli {

class InProcess {
 public:
  // `timeout` is for each call.
  explicit InProcess(absl::Duration timeout) : timeout_(timeout) {}

  absl::StatusOr<v1::Report> Analyze(const client::InputFile& model, const v1::Options& options,
                                     const client::ProgressCallback& progress) const;

  absl::StatusOr<v1::Report> Rewrite(const client::InputFile& model, const v1::Options& options,
                                     client::OutputFile& result,
                                     const client::ProgressCallback& progress) const;

  absl::StatusOr<v1::Report> RewriteForEach(const client::InputFile& model, v1::Options options,
                                            const client::SinkForTarget& results,
                                            const client::ProgressCallback& progress) const;

  absl::StatusOr<v1::Report> Freeze(const std::vector<client::InputFile>& files,
                                    const v1::FreezeOptions& options, client::OutputFile& result,
                                    const client::ProgressCallback& progress) const;

 private:
  absl::Duration timeout_;
};

}  // namespace litefit::cli
