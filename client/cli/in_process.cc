#include "client/cli/in_process.h"

#include <sys/mman.h>

#include <algorithm>
#include <memory>

#include "absl/time/clock.h"
#include "absl/types/span.h"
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

class LocalMonitor final : public Monitor {
 public:
  LocalMonitor(absl::Duration timeout, const client::ProgressCallback& progress)
      : deadline_(absl::Now() + timeout), progress_(progress) {}

  void BeginPhase(absl::string_view phase) override {
    if (progress_) progress_({.phase = phase});
  }

  absl::Status Poll() override {
    if (deadline_ == absl::InfiniteFuture() || absl::Now() < deadline_) return absl::OkStatus();
    return absl::DeadlineExceededError("--timeout has passed");
  }

 private:
  absl::Time deadline_;
  const client::ProgressCallback& progress_;
};

absl::Status Append(absl::string_view bytes, absl::Span<const Mapping> inputs,
                    client::OutputFile& result) {
  for (const Mapping& input : inputs) {
    if (const std::optional<int64_t> offset = wire::RangeOffset(bytes, input.bytes())) {
      return result.AppendRange(input.file(), *offset, std::ssize(bytes));
    }
  }
  return result.Append(bytes);
}

absl::Status Save(const Pieces& pieces, absl::Span<const Mapping> inputs,
                  client::OutputFile& result, const client::ProgressCallback& progress) {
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

}  // namespace

absl::StatusOr<v1::Report> InProcess::Analyze(const client::InputFile& model,
                                              const v1::Options& options,
                                              const client::ProgressCallback& progress) const {
  ASSIGN_OR_RETURN(const Mapping mapping, Mapping::Of(model));
  LocalMonitor monitor(timeout_, progress);
  return litefit::Analyze(mapping.bytes(), options, monitor);
}

absl::StatusOr<v1::Report> InProcess::Rewrite(const client::InputFile& model,
                                              const v1::Options& options,
                                              client::OutputFile& result,
                                              const client::ProgressCallback& progress) const {
  ASSIGN_OR_RETURN(const Mapping mapping, Mapping::Of(model));
  LocalMonitor monitor(timeout_, progress);
  ASSIGN_OR_RETURN(Outcome outcome, litefit::Rewrite(mapping.bytes(), options, monitor));
  RETURN_IF_ERROR(Save(outcome.output, {&mapping, 1}, result, progress));
  return std::move(outcome.report);
}

absl::StatusOr<v1::Report> InProcess::Freeze(const std::vector<client::InputFile>& files,
                                             const v1::FreezeOptions& options,
                                             client::OutputFile& result,
                                             const client::ProgressCallback& progress) const {
  std::vector<Mapping> mappings;
  Folder folder;
  for (const client::InputFile& file : files) {
    ASSIGN_OR_RETURN(Mapping mapping, Mapping::Of(file));
    folder.emplace(file.name(), mapping.bytes());
    mappings.push_back(std::move(mapping));
  }
  LocalMonitor monitor(timeout_, progress);
  ASSIGN_OR_RETURN(Outcome outcome, litefit::Freeze(folder, options, monitor));
  RETURN_IF_ERROR(Save(outcome.output, mappings, result, progress));
  return std::move(outcome.report);
}

}  // namespace litefit::cli
