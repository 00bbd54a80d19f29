#include "core/engine/gain.h"

#include <algorithm>
#include <functional>

#include "core/engine/allowance.h"
#include "core/targets/phone.h"

namespace litefit::engine {
namespace {

using targets::Assessment;
using targets::Severity;
using targets::Verdict;

constexpr double kLeastSaving = 0.01;

bool Gains(const Assessment& before, const Assessment& after) {
  if (after.verdict != before.verdict) return after.verdict < before.verdict;
  if (before.verdict == Verdict::kFull && CountFindings(after) == CountFindings(before))
    return after.cost.kernels < before.cost.kernels;
  return (before.verdict == Verdict::kPartial && after.cpu_work < before.cpu_work) ||
         CountFindings(after) < CountFindings(before);
}

}  // namespace

Findings CountFindings(const Assessment& assessment) {
  Findings counts;
  for (const targets::Finding& finding : assessment.findings) {
    if (finding.rule->severity == Severity::kWrong) ++counts.wrong;
    if (finding.rule->severity == Severity::kFatal) ++counts.fatal;
    if (finding.rule->severity == Severity::kRefused) ++counts.refused;
    if (finding.rule->severity != Severity::kWarning) continue;
    counts.formulas += IsAboutAFormula(finding.rule);
    counts.warnings += IsAboutHalf(finding.rule) || finding.rule->Is(targets::Rule::kRisksValues);
  }
  return counts;
}

bool Mends(const Assessments& before, const Assessments& after) {
  return !std::ranges::equal(before, after, [](const Assessment& was, const Assessment& now) {
    const Findings old = CountFindings(was);
    const Findings left = CountFindings(now);
    return left.wrong + left.fatal >= old.wrong + old.fatal && left.formulas >= old.formulas &&
           left.warnings >= old.warnings;
  });
}

bool IsSaving(const Assessments& before, const Assessments& after) {
  const auto is_no_shorter = [](const Assessment& was, const Assessment& now) {
    return now.cost.kernels >= was.cost.kernels;
  };
  const double needed = std::ranges::equal(before, after, is_no_shorter) ? kLeastSaving : 0;
  return SecondsOf(after) <
         SecondsOf(before) - needed * (SecondsOf(before) + targets::kHandOffSeconds);
}

bool IsClearlyFaster(const Assessments& one, const Assessments& other) {
  return SecondsOf(other) - SecondsOf(one) >
         static_cast<double>(one.size()) * targets::kHandOffSeconds;
}

bool IsBetterBuy(const Assessments& offer, const Assessments& best) {
  if (Mends(best, offer) != Mends(offer, best)) return Mends(best, offer);
  if (IsClearlyFaster(offer, best) || IsClearlyFaster(best, offer))
    return IsClearlyFaster(offer, best);
  const auto gets_its_worth = [](const Assessment& was, const Assessment& now) {
    return now.cost.gpu_seconds <= was.cost.gpu_seconds || Gains(was, now);
  };
  return Gains(best.front(), offer.front()) ||
         (IsGain(best, offer) &&
          (SecondsOf(offer) < SecondsOf(best) || std::ranges::equal(best, offer, gets_its_worth)));
}

double SecondsOf(const Assessments& assessments) {
  double seconds = 0;
  for (const Assessment& assessment : assessments) seconds += WithoutHandOffs(assessment.cost);
  return seconds;
}

bool IsGain(const Assessments& before, const Assessments& after) {
  return !std::ranges::equal(before, after, std::not_fn(Gains));
}

}  // namespace litefit::engine
