#include "core/engine/other_targets.h"

#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "litefit/v1/options.pb.h"

namespace litefit::engine {
namespace {

using targets::Target;
using targets::Verdict;

absl::string_view Word(Verdict verdict) {
  constexpr absl::string_view kWords[] = {"FULL", "PARTIAL", "FAILS", "WRONG"};
  return kWords[static_cast<size_t>(verdict)];
}

// A target stands for its builds and releases, unless one of those was chosen.
std::vector<const Target*> Unchosen(const Request& request) {
  const auto is_split = [&](absl::string_view name) {
    return absl::c_any_of(request.targets, [&](const Target* target) {
      return target->identity().variant_of == name;
    });
  };
  const std::vector<const Target*> fallbacks = request.Fallbacks();
  std::vector<const Target*> others;
  for (const Target* target : targets::AllTargets()) {
    const absl::string_view whole = target->identity().variant_of;
    const bool counts = whole.empty() ? !is_split(target->name()) : is_split(whole);
    if (target->identity().scope == targets::Identity::kApp ||
        absl::c_linear_search(fallbacks, target))
      continue;
    if (counts && !absl::c_linear_search(request.targets, target)) others.push_back(target);
  }
  return others;
}

}  // namespace

std::string LossesElsewhere(const ir::Model& before, const ir::Model& after,
                            const Request& request) {
  if (request.options.targets().empty() || request.settings.is_for_litert_lm) return "";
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
