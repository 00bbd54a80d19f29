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

void AddExtent(const std::string& target, std::string ops, std::vector<Issue::Extent>& extents) {
  const auto same = std::ranges::find(extents, ops, &Issue::Extent::ops);
  if (same == extents.end()) {
    extents.push_back({target, std::move(ops)});
  } else {
    absl::StrAppend(&same->targets, ", ", target);
  }
}

void AddRemedy(const std::string& target, const v1::Finding& finding, Issue& issue) {
  auto same = std::ranges::find(issue.remedies, finding.remedy(), &Issue::Remedy::text);
  if (same == issue.remedies.end()) same = issue.remedies.insert(same, {finding.remedy()});
  if (same->places.empty() || same->places.back().targets != target) {
    same->places.push_back({target, finding.op()});
  } else {
    absl::StrAppend(&same->places.back().ops, ", ", finding.op());
  }
}

}  // namespace

std::string Issue::Cause() const {
  if (first().certainty() == v1::CERTAINTY_UNSPECIFIED) return first().cause();
  return (first().certainty() == v1::CERTAINTY_CERTAIN ? "Certain: " : "Possible: ") +
         first().cause();
}

std::string Issue::Title(const Remedy& remedy) const {
  if (remedies.size() == 1) return "Remedy";
  std::vector<Extent> places;
  for (const Extent& place : remedy.places) AddExtent(place.targets, place.ops, places);
  return "Remedy for " + Describe(places);
}

std::string Describe(const std::vector<Issue::Extent>& extents) {
  return absl::StrJoin(extents, "; ", [](std::string* out, const Issue::Extent& extent) {
    absl::StrAppend(out, extent.ops, extent.ops.empty() ? "" : " on ", extent.targets);
  });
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
      AddExtent(target.target(), std::move(ops), issue->extents);
      int64_t count = 0;
      for (const v1::Finding* finding : found.findings) {
        AddRemedy(target.target(), *finding, *issue);
        count += finding->count();
      }
      AddExtent(target.target(), Counted(count, "op"), issue->counts);
    }
  }
  std::ranges::stable_sort(issues, std::greater(), [](const Issue& issue) {
    return std::pair(issue.first().severity(), !issue.is_consequence());
  });
  return issues;
}

}  // namespace litefit::render
