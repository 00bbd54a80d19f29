#include "core/advice/advisor.h"

#include <algorithm>
#include <bit>
#include <deque>
#include <functional>
#include <utility>

#include "absl/strings/str_join.h"
#include "core/base/status.h"

namespace litefit::advice {
namespace {

// The trials of one call may go over this many ops in all, within these counts.
constexpr int64_t kMaxTriedOps = 100'000;
constexpr int64_t kMinTrials = 2;
constexpr int64_t kMaxTrials = 48;

// The smallest first, and of those the mildest.
std::vector<FlagSet> SubsetsOf(FlagSet flags) {
  std::vector<FlagSet> subsets;
  for (FlagSet subset = 0; subset <= flags; ++subset) {
    if ((subset & ~flags) == 0) subsets.push_back(subset);
  }
  std::ranges::stable_sort(subsets, {}, [](FlagSet subset) { return std::popcount(subset); });
  return subsets;
}

// The verdicts, worst first, so that less is better.
using Rank = std::vector<int>;

Rank RankOf(const v1::Report& report) {
  Rank rank;
  for (const v1::TargetReport& target : report.targets()) rank.push_back(target.after().verdict());
  std::ranges::sort(rank, std::greater());
  return rank;
}

struct Run {
  // A trial that gave no result has no models, and ranks last.
  Rank rank = {v1::Verdict_ARRAYSIZE};
  Ending ending;
  // With its promises and its changes of the interface.
  v1::Suggestion suggestion;
  // Of the first target.
  v1::Estimate cost;
};

Run RunOf(const v1::Report& report, Ending ending) {
  Run run{RankOf(report), std::move(ending)};
  for (const v1::TargetReport& target : report.targets()) {
    v1::Promise& promise = *run.suggestion.add_promises();
    promise.set_target(target.target());
    promise.set_verdict(target.after().verdict());
    promise.set_gpu_work_share(target.after().gpu_work_share());
  }
  run.cost = report.targets(0).after().cost();
  *run.suggestion.mutable_interface_changes() = report.interface_changes();
  return run;
}

bool AnyGain(const Ending& start, const Ending& trial) {
  for (size_t model = 0; model < trial.models.size(); ++model) {
    for (const auto& [target, left] : trial.models[model]) {
      if (start.models[model].at(target).GainsFrom(left)) return true;
    }
  }
  return false;
}

// The trials for one choice of targets.
struct Search {
  // Flags seldom harm, so all of them together show what can be reached.
  absl::Status Explore() {
    ASSIGN_OR_RETURN(const Rank start, Try(0));
    if (start.front() == v1::VERDICT_FULL || runs[0].ending.models.empty()) return absl::OkStatus();
    // Often the mildest is enough.
    ASSIGN_OR_RETURN(const Rank mildest, Try(Added(leads.flags) & -Added(leads.flags)));
    if (mildest.front() == v1::VERDICT_FULL) return absl::OkStatus();
    FlagSet all = 0;
    // One flag can bring up the need for another.
    while (all != Added(leads.flags)) {
      all = Added(leads.flags);
      RETURN_IF_ERROR(Try(all).status());
    }
    if (runs[all].rank != start) return Narrow(all);
    return AnyGain(runs[0].ending, runs[all].ending) ? TryEach(all) : absl::OkStatus();
  }

  absl::StatusOr<Rank> Try(FlagSet flags) {
    const auto [entry, is_new] = runs.try_emplace(flags);
    if (is_new && trials_left-- > 0) {
      v1::Options tried = options;
      leads.Apply(flags, tried);
      Ending ending;
      const absl::StatusOr<v1::Report> report = trial(tried, ending, leads);
      if (report.ok()) entry->second = RunOf(*report, std::move(ending));
      // That the model does not suit the flags is no error of the call.
      if (!absl::IsInvalidArgument(report.status()) && !absl::IsInternal(report.status()))
        RETURN_IF_ERROR(report.status());
    }
    return entry->second.rank;
  }

  absl::Status TryEach(FlagSet flags) {
    for (; flags != 0; flags &= flags - 1) RETURN_IF_ERROR(Try(flags & -flags).status());
    return absl::OkStatus();
  }

  // A flag without which all the others fall short is in every set that is worth a trial.
  absl::Status Narrow(FlagSet all) {
    FlagSet needed = 0;
    for (FlagSet rest = all; rest != 0; rest &= rest - 1) {
      ASSIGN_OR_RETURN(const Rank without, Try(all & ~(rest & -rest)));
      if (runs[all].rank < without) needed |= rest & -rest;
    }
    const Rank goal = Winner().second.rank;
    for (const FlagSet others : SubsetsOf(all & ~needed)) {
      ASSIGN_OR_RETURN(const Rank rank, Try(needed | others));
      if (rank <= goal) break;
    }
    return absl::OkStatus();
  }

  // A command only gains flags.
  const std::pair<const FlagSet, Run>& Winner() const {
    return *std::ranges::min_element(runs, {}, [](const auto& entry) {
      return std::tuple(entry.first != Added(entry.first), entry.second.rank,
                        std::popcount(entry.first));
    });
  }

  v1::Suggestion Suggestion() const {
    const auto& [flags, run] = Winner();
    v1::Suggestion suggestion = run.suggestion;
    if (flags == 0) suggestion.clear_interface_changes();
    if (!alone.empty()) {
      suggestion.add_flags("--target");
      suggestion.add_flags(alone);
    }
    for (std::string& word : leads.Words(flags)) suggestion.add_flags(std::move(word));
    for (std::string& effect : Effects(flags)) suggestion.add_effects(std::move(effect));
    suggestion.set_lossy(IsLossy(flags));
    if (RequiresFullGpu(flags) && run.rank.front() != v1::VERDICT_FULL) {
      suggestion.add_effects(
          "The command writes the result and exits with 1, since not every target ends FULL.");
    }
    return suggestion;
  }

  v1::Options options;
  Leads leads;
  Trial trial;
  int64_t& trials_left;
  // The only target, and the chosen one that it stands in for. Empty for the call's own targets.
  std::string alone;
  std::string stands_for;
  std::map<FlagSet, Run> runs;
};

v1::Verdict VerdictOf(const v1::Suggestion& suggestion, const std::string& target) {
  const auto found = std::ranges::find(suggestion.promises(), target, &v1::Promise::target);
  return found == suggestion.promises().end() ? v1::VERDICT_WRONG : found->verdict();
}

// The trials that speak of this model on this target. Those for the same device come first, then
// those with the fewest flags.
std::vector<Leftovers::Alternative> Alternatives(const std::deque<Search>& searches, size_t model,
                                                 const std::string& target) {
  std::multimap<std::pair<bool, size_t>, Leftovers::Alternative> ordered;
  for (const Search& search : searches) {
    const bool is_alone = !search.alone.empty();
    for (const auto& [flags, run] : search.runs) {
      if (run.ending.models.empty() || (is_alone ? search.stands_for != target : flags == 0))
        continue;
      std::vector<std::string> phrases = search.leads.Phrases(flags);
      if (is_alone) phrases.insert(phrases.begin(), "with --target " + search.alone);
      ordered.insert({{is_alone || ChangesDevice(flags), phrases.size()},
                      {absl::StrJoin(phrases, " and "),
                       &run.ending.models[model].at(is_alone ? search.alone : target),
                       RequiresFullGpu(flags)}});
    }
  }
  std::vector<Leftovers::Alternative> alternatives;
  for (auto& entry : ordered) alternatives.push_back(std::move(entry.second));
  return alternatives;
}

Search& SearchAlone(const std::string& target, const std::string& stands_for,
                    std::deque<Search>& searches) {
  const auto known = std::ranges::find(searches, target, &Search::alone);
  if (known != searches.end()) return *known;
  const Search& own = searches.front();
  Search& search = searches.emplace_back(
      Search{own.options, {}, own.trial, own.trials_left, target, stands_for});
  search.options.clear_targets();
  search.options.add_targets(target);
  return search;
}

absl::Status OfferOwnResults(const Leads& leads, std::deque<Search>& searches, v1::Report& report) {
  for (const v1::TargetReport& target : report.targets()) {
    if (!leads.slowed.contains(target.target()) || target.after().verdict() >= v1::VERDICT_FAILS)
      continue;
    Search& search = SearchAlone(target.target(), target.target(), searches);
    ASSIGN_OR_RETURN(const Rank rank, search.Try(0));
    const Run& run = search.runs[0];
    if (rank.front() >= v1::VERDICT_FAILS ||
        !IsWorthOwnResult(target.after().cost().gpu_seconds(), run.cost.gpu_seconds()))
      continue;
    *(*report.add_own_results() = run.suggestion.promises(0)).mutable_cost() = run.cost;
  }
  return absl::OkStatus();
}

}  // namespace

void Ending::Add(const engine::Fitted& result, const engine::Job& job, Leads& leads) {
  leads.Add(result, job);
  auto& by_target = models.emplace_back();
  for (size_t index = 0; const targets::Target* target : job.request.targets)
    by_target.try_emplace(std::string(target->name()), result, job, index++);
}

absl::Status Advise(const v1::Options& options, const Ending& ending, const Leads& leads,
                    Trial trial, v1::Report& report) {
  const int64_t ops = std::max({report.input().ops(), report.output().ops(), 1});
  int64_t trials_left = std::clamp(kMaxTriedOps / ops, kMinTrials, kMaxTrials);
  std::deque<Search> searches;
  Search& own = searches.emplace_back(Search{options, leads, trial, trials_left});
  own.options.set_verbose(false);
  own.options.set_dump_ir(false);
  own.runs[0] = RunOf(report, ending);
  RETURN_IF_ERROR(own.Explore());
  v1::Suggestion suggestion = own.Suggestion();

  for (const auto& [target, chosen] : own.leads.targets) {
    if (VerdictOf(suggestion, chosen) == v1::VERDICT_FULL) continue;
    Search& search = SearchAlone(target, chosen, searches);
    RETURN_IF_ERROR(search.Explore());
    if (v1::Suggestion single = search.Suggestion();
        VerdictOf(single, target) < VerdictOf(suggestion, chosen))
      *suggestion.add_single_targets() = std::move(single);
  }
  RETURN_IF_ERROR(OfferOwnResults(leads, searches, report));
  RETURN_IF_ERROR(own.TryEach(leads.flags & ~Added(leads.flags)));
  if (!suggestion.flags().empty() || !suggestion.single_targets().empty())
    *report.mutable_suggestion() = std::move(suggestion);

  for (int model = 0; const auto& by_target : ending.models) {
    v1::Report& part =
        report.parts().empty() ? report : *report.mutable_parts(model)->mutable_report();
    for (v1::TargetReport& target : *part.mutable_targets()) {
      by_target.at(target.target())
          .WriteRemedies(Alternatives(searches, model, target.target()), *target.mutable_after());
    }
    ++model;
  }
  return absl::OkStatus();
}

}  // namespace litefit::advice
