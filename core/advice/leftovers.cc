#include "core/advice/leftovers.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace litefit::advice {
namespace {

using engine::Site;
using targets::Rule;
using targets::Severity;

// A hazard that gives way to another is not mended.
Severity Gravity(const Rule* rule) { return std::min(rule->severity, Severity::kFatal); }

}  // namespace

Leftovers::Leftovers(const engine::Fitted& result, const engine::Job& job, size_t target) {
  for (const auto& [rule, index, op] : result.assessments[target].findings) {
    if (FollowsFromOthers(*rule)) continue;
    const Graph& graph = result.model.graphs[index];
    const Site site = op == kNoOp ? Site{graph.origin} : engine::SiteOf(graph, op);
    if (!absl::c_linear_search(rules_[site], rule)) rules_[site].push_back(rule);
    Group& group = groups_[{rule->id, op == kNoOp ? "" : DisplayName(graph.op(op))}];
    group.rule = rule;
    group.sites.push_back(site);
    if (const auto known = job.remarks.find({index, op}); known != job.remarks.end()) {
      const engine::Remarks& remarks = known->second;
      for (const engine::Rewrite* rewrite : remarks.tried) group.tried.insert(rewrite->label.name);
      group.is_cheaper_on_cpu |= IsRefusal(rule) && !remarks.forgone.empty() &&
                                 remarks.forgone[target] < engine::Findings();
    }
  }
}

bool Leftovers::IsGone(const Rule* rule, Site site, const Leftovers& trial) const {
  if (rule->Is(Rule::kSaidOnce)) return false;
  const auto left = trial.rules_.find(site);
  return left == trial.rules_.end() || absl::c_none_of(left->second, [&](const Rule* other) {
           return other == rule || (Gravity(other) >= Gravity(rule) &&
                                    !absl::c_linear_search(rules_.at(site), other));
         });
}

bool Leftovers::GainsFrom(const Leftovers& trial) const {
  return absl::c_any_of(rules_, [&](const auto& entry) {
    return absl::c_any_of(entry.second,
                          [&](const Rule* rule) { return IsGone(rule, entry.first, trial); });
  });
}

std::string Leftovers::Remedy(const Group& group,
                              absl::Span<const Alternative> alternatives) const {
  const std::string at_the_source = absl::StrCat("At the source: ", group.rule->source_change);
  std::vector<std::string> sentences;
  std::vector<Site> left = group.sites;
  bool needs_costly_forms = false;
  for (const Alternative& alternative : alternatives) {
    const size_t count = std::erase_if(
        left, [&](Site site) { return IsGone(group.rule, site, *alternative.leftovers); });
    if (count == 0) continue;
    needs_costly_forms |= alternative.requires_full_gpu;
    sentences.push_back(absl::StrCat(
        "Rewrite ", alternative.phrase, "; in a trial that mended ",
        count == group.sites.size() ? "it" : absl::StrCat(count, " of ", group.sites.size()), "."));
  }
  if (!left.empty() && !IsHazard(group.rule) && IsAboutHalf(group.rule)) {
    sentences.push_back("It does not arise on a GPU that is set to fp32. " + at_the_source);
  } else if (!left.empty()) {
    const std::string tried = absl::StrCat(" (tried: ", absl::StrJoin(group.tried, ", "), ")");
    sentences.push_back(absl::StrCat("No rewrite mends ", sentences.empty() ? "it" : "the rest",
                                     group.tried.empty() ? "" : tried, ". ", at_the_source));
  }
  // A flag that mends it may well give a cheaper form.
  if (group.is_cheaper_on_cpu && (!left.empty() || needs_costly_forms))
    sentences.emplace_back("The CPU is the faster choice: its form for the GPU costs too much.");
  return absl::StrJoin(sentences, " ");
}

void Leftovers::WriteRemedies(absl::Span<const Alternative> alternatives,
                              v1::Assessment& assessment) const {
  for (v1::Finding& finding : *assessment.mutable_findings()) {
    if (const auto group = groups_.find({finding.id(), finding.op()}); group != groups_.end())
      finding.set_remedy(Remedy(group->second, alternatives));
  }
}

}  // namespace litefit::advice
