#include "client/cli/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "core/base/json.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace litefit::cli {
namespace {

constexpr absl::Duration kDrawInterval = absl::Milliseconds(100);

absl::string_view Variable(const char* name) { return absl::NullSafeStringView(std::getenv(name)); }

bool IsTerminal(std::FILE* stream) { return isatty(fileno(stream)) && Variable("TERM") != "dumb"; }

size_t TerminalWidth() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

void PrintError(absl::string_view message) {
  absl::FPrintF(stderr, "litefit: %s\n", Printable(message));
}

std::string DescribeProgress(const client::Progress& progress) {
  constexpr int kCells = 20;
  if (progress.total_bytes <= 0) return Printable(progress.phase);
  const double share =
      std::clamp(static_cast<double>(progress.done_bytes) / progress.total_bytes, 0.0, 1.0);
  return absl::StrFormat("%s [%-*s] %d%% of %.1f MB", Printable(progress.phase), kCells,
                         std::string(static_cast<size_t>(share * kCells), '#'),
                         static_cast<int>(share * 100), progress.total_bytes / 1e6);
}

Console::Console(const Flags& flags, const Plan& plan)
    : plan_(plan),
      quiet_(flags.quiet),
      reports_(flags.output == "-" || flags.output == "/dev/stdout" ? stderr : stdout),
      style_{.color = IsTerminal(reports_) && Variable("NO_COLOR").empty(),
             .verbose = flags.fit.verbose,
             .command = flags.given},
      draws_bar_(!flags.quiet && IsTerminal(stderr)),
      next_draw_(absl::Now() + kDrawInterval) {}

void Console::ShowProgress(const Job& job, const client::Progress& progress) {
  if (!draws_bar_) return;
  const std::lock_guard lock(mutex_);
  // A phase without bytes is told only once, so it must not be dropped.
  if (absl::Now() < next_draw_ && (progress.total_bytes > 0 || !bar_drawn_)) return;
  next_draw_ = absl::Now() + kDrawInterval;
  std::string line = DescribeProgress(progress);
  if (plan_.batch) {
    line = absl::StrCat(finished_, "/", plan_.jobs.size(), " done, ", line, " ", job.model);
  }
  // Cut first, so that a character that is cut in two is escaped too.
  absl::FPrintF(stderr, "\r%s\033[K", Printable(line.substr(0, TerminalWidth() - 1)));
  bar_drawn_ = true;
}

void Console::ShowReport(const Job& job, const v1::Report& report) {
  render::Style style = style_;
  style.title = job.Title();
  // Only a rewrite has advice. A page may be passed on, so it holds no paths.
  style.command.insert(style.command.begin(), {"litefit", "rewrite", job.model});
  if (plan_.format != render::Format::kText) style.command.clear();
  const std::string text = quiet_ ? "" : render::Render(report, plan_.format, style);
  const std::lock_guard lock(mutex_);
  ++finished_;
  if (quiet_) return;
  EraseBar();
  if (plan_.batch && plan_.format == render::Format::kJson) {
    PrintKey(job);
    Print(absl::StripTrailingAsciiWhitespace(text));
    return;
  }
  if (plan_.batch && plan_.format == render::Format::kText) {
    Print(absl::StrCat(keys_++ == 0 ? "" : "\n", "==> ", Printable(job.model), " <==\n"));
  }
  Print(text);
}

void Console::ShowFailure(const Job& job, const absl::Status& status) {
  // Core's complaints do not know the path, and those about a file hold it already.
  const bool named = !plan_.batch && status.message().find(absl::StrCat("'", job.model, "'")) !=
                                         absl::string_view::npos;
  const std::lock_guard lock(mutex_);
  ++finished_;
  EraseBar();
  PrintError(absl::StrCat(
      named ? "" : job.model + ": ",
      absl::IsInvalidArgument(status) ? "" : absl::StatusCodeToString(status.code()) + ": ",
      status.message()));
}

void Console::ShowError(const Job& job, absl::string_view message) {
  const std::lock_guard lock(mutex_);
  EraseBar();
  PrintError(absl::StrCat(job.model, ": ", message));
}

absl::Status Console::Close() {
  const std::lock_guard lock(mutex_);
  EraseBar();
  if (!quiet_ && plan_.batch && plan_.format == render::Format::kJson) {
    Print(keys_ == 0 ? "{}\n" : "\n}\n");
  }
  return std::ferror(reports_) ? BadInput("cannot print the report") : absl::OkStatus();
}

void Console::EraseBar() {
  if (std::exchange(bar_drawn_, false)) std::fputs("\r\033[K", stderr);
}

void Console::Print(absl::string_view text) {
  std::fwrite(text.data(), 1, text.size(), reports_);
  std::fflush(reports_);
}

void Console::PrintKey(const Job& job) {
  Print(absl::StrCat(keys_++ == 0 ? "{\n" : ",\n", JsonString(job.model), ": "));
}

}  // namespace litefit::cli
