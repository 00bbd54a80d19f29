#include "client/cli/in_process.h"

#include <sys/mman.h>

#include <algorithm>
#include <deque>
#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/time/clock.h"
#include "absl/types/span.h"
#include "client/cli/watch.h"
#include "client/posix.h"
#include "core/base/status.h"
#include "core/pipeline.h"
#include "proto/wire.h"

namespace litefit::cli {
namespace {

// Only the pages that core looks at are ever loaded, and weights are not among them.
class Mapping {
 public:
  static absl::StatusOr<Mapping> Of(const client::InputFile& file) {
    if (file.size() == 0) return Mapping(file, nullptr);
    void* address = mmap(nullptr, file.size(), PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
    if (address == MAP_FAILED) return client::FileError("map", file.name());
    return Mapping(file, static_cast<char*>(address));
  }

  const client::InputFile& file() const { return *file_; }
  absl::string_view bytes() const { return {data_.get(), data_.get_deleter().size}; }

 private:
  struct Unmap {
    void operator()(char* data) const { munmap(data, size); }
    size_t size;
  };

  Mapping(const client::InputFile& file, char* data)
      : file_(&file), data_(data, Unmap{static_cast<size_t>(file.size())}) {}

  const client::InputFile* file_;
  std::unique_ptr<char, Unmap> data_;
};

absl::Status CheckUnchanged(absl::Span<const client::InputFile> files) {
  for (const client::InputFile& file : files) RETURN_IF_ERROR(file.CheckUnchanged());
  return absl::OkStatus();
}

class LocalMonitor final : public Monitor {
 public:
  LocalMonitor(absl::Span<const client::InputFile> files, absl::Duration timeout,
               const client::ProgressCallback& progress)
      : files_(files), deadline_(absl::Now() + timeout), progress_(progress) {}

  void BeginPhase(absl::string_view phase) override {
    if (progress_) progress_({.phase = phase});
  }

  absl::Status Poll() override {
    constexpr int kPollsPerLook = 4096;
    if (++polls_ % kPollsPerLook == 0) RETURN_IF_ERROR(CheckUnchanged(files_));
    if (deadline_ == absl::InfiniteFuture() || absl::Now() < deadline_) return absl::OkStatus();
    return absl::DeadlineExceededError("--timeout has passed");
  }

 private:
  absl::Span<const client::InputFile> files_;
  absl::Time deadline_;
  const client::ProgressCallback& progress_;
  int64_t polls_ = 0;
};

absl::Status Append(absl::string_view bytes, absl::Span<const Mapping> inputs,
                    client::Sink& result) {
  for (const Mapping& input : inputs) {
    if (const std::optional<int64_t> offset = wire::RangeOffset(bytes, input.bytes())) {
      return result.AppendRange(input.file(), *offset, std::ssize(bytes));
    }
  }
  return result.Append(bytes);
}

absl::Status Save(const Pieces& pieces, absl::Span<const Mapping> inputs, client::Sink& result,
                  const client::ProgressCallback& progress) {
  constexpr size_t kStepBytes = 64 << 20;
  const auto total = static_cast<int64_t>(TotalSize(pieces));
  int64_t done = 0;
  for (const Buffer& piece : pieces) {
    for (size_t start = 0; start < piece.size(); start += kStepBytes) {
      const absl::string_view step = piece.view().substr(start, kStepBytes);
      RETURN_IF_ERROR(Append(step, inputs, result));
      done += std::ssize(step);
      if (progress) progress({"save", done, total});
    }
  }
  return absl::OkStatus();
}

using Work = absl::FunctionRef<absl::StatusOr<Outcome>(absl::Span<const Mapping>, Monitor&)>;

absl::Status SaveAll(const Outcome& outcome, absl::Span<const Mapping> inputs,
                     const client::SinkForTarget& results,
                     const client::ProgressCallback& progress) {
  const int count = outcome.report.results_size();
  for (int index = 0; index < std::max(count, 1); ++index) {
    ASSIGN_OR_RETURN(client::Sink * result,
                     results(count > 0 ? outcome.report.results(index).name() : ""));
    RETURN_IF_ERROR(
        Save(count > 0 ? outcome.outputs[index] : outcome.output, inputs, *result, progress));
  }
  return absl::OkStatus();
}

client::SinkForTarget Only(client::Sink& result) {
  return [&result](const std::string& /*target*/) { return &result; };
}

// `results` is null for an analysis.
absl::StatusOr<v1::Report> Run(absl::Span<const client::InputFile> files, absl::Duration timeout,
                               const client::SinkForTarget& results,
                               const client::ProgressCallback& progress, Work work) {
  std::deque<Watch> watches;
  std::vector<Mapping> mappings;
  for (const client::InputFile& file : files) {
    watches.emplace_back(file);
    ASSIGN_OR_RETURN(Mapping mapping, Mapping::Of(file));
    mappings.push_back(std::move(mapping));
  }
  LocalMonitor monitor(files, timeout, progress);
  absl::StatusOr<Outcome> outcome = work(mappings, monitor);
  absl::Status status = outcome.status();
  if (status.ok() && results) status = SaveAll(*outcome, mappings, results, progress);
  RETURN_IF_ERROR(CheckUnchanged(files));
  RETURN_IF_ERROR(status);
  return std::move(outcome->report);
}

}  // namespace

absl::StatusOr<v1::Report> InProcess::Analyze(const client::InputFile& model,
                                              const v1::Options& options,
                                              const client::ProgressCallback& progress) const {
  return Run({&model, 1}, timeout_, nullptr, progress,
             [&](absl::Span<const Mapping> inputs, Monitor& monitor) -> absl::StatusOr<Outcome> {
               ASSIGN_OR_RETURN(v1::Report report,
                                litefit::Analyze(inputs[0].bytes(), options, monitor));
               return Outcome{.report = std::move(report)};
             });
}

absl::StatusOr<v1::Report> InProcess::Rewrite(const client::InputFile& model,
                                              const v1::Options& options,
                                              client::OutputFile& result,
                                              const client::ProgressCallback& progress) const {
  return Run({&model, 1}, timeout_, Only(result), progress,
             [&](absl::Span<const Mapping> inputs, Monitor& monitor) {
               return litefit::Rewrite(inputs[0].bytes(), options, monitor);
             });
}

absl::StatusOr<v1::Report> InProcess::RewriteForEach(
    const client::InputFile& model, v1::Options options, const client::SinkForTarget& results,
    const client::ProgressCallback& progress) const {
  options.set_each_target(true);
  return Run({&model, 1}, timeout_, results, progress,
             [&](absl::Span<const Mapping> inputs, Monitor& monitor) {
               return litefit::Rewrite(inputs[0].bytes(), options, monitor);
             });
}

absl::StatusOr<v1::Report> InProcess::Freeze(const std::vector<client::InputFile>& files,
                                             const v1::FreezeOptions& options,
                                             client::OutputFile& result,
                                             const client::ProgressCallback& progress) const {
  return Run(files, timeout_, Only(result), progress,
             [&](absl::Span<const Mapping> inputs, Monitor& monitor) {
               Folder folder;
               for (const Mapping& input : inputs)
                 folder.emplace(input.file().name(), input.bytes());
               return litefit::Freeze(folder, options, monitor);
             });
}

}  // namespace litefit::cli
