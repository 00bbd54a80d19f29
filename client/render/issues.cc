#include "client/render/issues.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/render/words.h"

namespace litefit::render {
namespace {

// The findings of one target, an issue for each id.
std::vector<Issue> GroupById(const v1::Assessment& assessment) {
  std::vector<Issue> issues;
  for (const v1::Finding& finding : assessment.findings()) {
    auto issue = std::ranges::find_if(
        issues, [&](const Issue& known) { return known.first().id() == finding.id(); });
    if (issue == issues.end()) issue = issues.emplace(issue);
    issue->findings.push_back(&finding);
  }
  return issues;
}

std::string OpsText(const std::vector<const v1::Finding*>& findings) {
  return absl::StrJoin(findings, ", ", [](std::string* out, const v1::Finding* finding) {
    if (!finding->op().empty()) {
      out->append(Repeated(finding->op(), finding->count()));
    } else if (!finding->occurrences().empty() && finding->occurrences(0).op_index() < 0) {
      out->append("the model");
    } else {
      out->append(Counted(finding->count(), "op"));
    }
  });
}

void AddExtent(const std::string& target, std::string ops, Issue& issue) {
  const auto same = std::ranges::find(issue.extents, ops, &Issue::Extent::ops);
  if (same == issue.extents.end()) {
    issue.extents.push_back({target, std::move(ops)});
  } else {
    absl::StrAppend(&same->targets, ", ", target);
  }
}

void AddRemedy(const std::string& target, const v1::Finding& finding, Issue& issue) {
  auto same = std::ranges::find(issue.remedies, finding.remedy(), &Issue::Remedy::text);
  if (same == issue.remedies.end()) same = issue.remedies.insert(same, {finding.remedy()});
  same->places.push_back(finding.op().empty() ? target
                                              : absl::StrCat(finding.op(), " on ", target));
}

}  // namespace

std::string Issue::Cause() const {
  if (first().certainty() == v1::CERTAINTY_UNSPECIFIED) return first().cause();
  return (first().certainty() == v1::CERTAINTY_CERTAIN ? "Certain: " : "Possible: ") +
         first().cause();
}

std::string Issue::Title(const Remedy& remedy) const {
  return remedies.size() == 1 ? "Remedy" : "Remedy for " + absl::StrJoin(remedy.places, ", ");
}

std::vector<Issue> CollectIssues(const v1::Report& report, Moment moment) {
  std::vector<Issue> issues;
  for (const v1::TargetReport& target : report.targets()) {
    for (const Issue& found :
         GroupById(moment == Moment::kBefore ? target.before() : Latest(target))) {
      std::string ops = OpsText(found.findings);
      auto issue = std::ranges::find_if(
          issues, [&](const Issue& known) { return known.first().id() == found.first().id(); });
      if (issue == issues.end()) issue = issues.insert(issue, found);
      AddExtent(target.target(), std::move(ops), *issue);
      for (const v1::Finding* finding : found.findings)
        AddRemedy(target.target(), *finding, *issue);
    }
  }
  std::ranges::stable_sort(issues, std::greater(), [](const Issue& issue) {
    return std::pair(issue.first().severity(), !issue.is_consequence());
  });
  return issues;
}

}  // namespace litefit::render
