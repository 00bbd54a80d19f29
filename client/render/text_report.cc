#include "client/render/text_report.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "core/base/text.h"

namespace litefit::render {
namespace {

std::string Standing(const v1::Assessment& assessment) {
  return absl::StrCat(absl::StripPrefix(v1::Verdict_Name(assessment.verdict()), "VERDICT_"), " (",
                      assessment.gpu_ops(), " of ", assessment.total_ops(), " ops on the GPU)");
}

}  // namespace

std::string TextReport(const v1::Report& report, const Style& /*style*/) {
  std::string text;
  const auto line = [&text](const auto&... parts) {
    absl::StrAppend(&text, Printable(absl::StrCat(parts...)), "\n");
  };
  for (const v1::TargetReport& target : report.targets()) {
    line(target.target(), ": ", Standing(target.before()),
         target.has_after() ? " -> " + Standing(target.after()) : "");
    for (const v1::Finding& finding :
         (target.has_after() ? target.after() : target.before()).findings()) {
      line("  ", finding.op(), " x", finding.count(), " [", finding.id(), "] ", finding.cause(),
           " ", finding.remedy());
    }
  }
  for (const v1::AppliedRewrite& rewrite : report.rewrites()) {
    line("rewrite ", rewrite.name(), " x", rewrite.count(), ": ", rewrite.summary());
  }
  for (const v1::SkippedRewrite& skipped : report.skipped_rewrites()) {
    line("skipped ", skipped.name(), " x", skipped.count(), ": ", skipped.reason());
  }
  for (const v1::InterfaceChange& change : report.interface_changes()) {
    line(change.flag(), " changed ", change.name(), ": ", change.before(), " -> ", change.after());
  }
  for (const std::string& warning : report.warnings()) line("warning: ", warning);
  return text;
}

}  // namespace litefit::render
