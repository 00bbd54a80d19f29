#include "core/engine/other_targets.h"

#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace litefit::engine {
namespace {

using targets::Target;
using targets::Verdict;

absl::string_view Word(Verdict verdict) {
  constexpr absl::string_view kWords[] = {"FULL", "PARTIAL", "FAILS", "WRONG"};
  return kWords[static_cast<size_t>(verdict)];
}

// The first target stands for its two builds, unless one of them was chosen.
std::vector<const Target*> Unchosen(const Request& request) {
  const auto is_build = [](const Target* target) {
    return !absl::c_linear_search(targets::DistinctTargets(), target);
  };
  const bool by_build = absl::c_any_of(request.targets, is_build);
  const Target* both_builds = targets::DistinctTargets().front();
  std::vector<const Target*> others;
  for (const Target* target : targets::AllTargets()) {
    const bool counts = by_build ? target != both_builds : !is_build(target);
    if (counts && !absl::c_linear_search(request.targets, target)) others.push_back(target);
  }
  return others;
}

}  // namespace

std::string LossesElsewhere(const ir::Model& before, const ir::Model& after,
                            const Request& request) {
  std::vector<std::string> losses;
  std::vector<absl::string_view> names;
  names.reserve(targets::AllTargets().size());
  for (const Target* target : request.targets) names.push_back(target->name());
  for (const Target* target : Unchosen(request)) {
    const Verdict was = target->Assess(before, request.settings).verdict;
    if (was > Verdict::kPartial) continue;
    const Verdict now = target->Assess(after, request.settings).verdict;
    if (now <= was) continue;
    losses.push_back(absl::StrCat(target->name(), " (", Word(was), " -> ", Word(now), ")"));
    names.push_back(target->name());
  }
  if (losses.empty()) return "";
  return absl::StrCat("The result is worse on ", absl::StrJoin(losses, " and "),
                      ". If you ship there, pass --target ", absl::StrJoin(names, ","), ".");
}

}  // namespace litefit::engine
