#include "core/suggest.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

#include "absl/strings/str_split.h"
#include "core/base/status.h"

namespace litefit {
namespace {

using v1::Options;

// The trials of one call may go over this many ops in all, within these counts.
constexpr int64_t kMaxTriedOps = 100'000;
constexpr int64_t kMinTrials = 2;
constexpr int64_t kMaxTrials = 48;

struct Flag {
  absl::string_view words;
  absl::string_view effect;
  bool (*is_set)(const Options&);
  void (*set)(Options&, const Options& offered);
  bool lossy = false;
};

constexpr absl::string_view kKeepSignature = "--keep-signature";

// The mildest first.
constexpr Flag kFlags[] = {
    {"--require-full-gpu",
     "allows costly forms, such as a lookup that works through its whole table on each inference.",
     [](const Options& o) { return o.require_full_gpu(); },
     [](Options& o, const Options&) { o.set_require_full_gpu(true); }},
    {"--narrow-io", "changes types or shapes that the app feeds and reads.",
     [](const Options& o) { return o.narrow_io(); },
     [](Options& o, const Options&) { o.set_narrow_io(true); }},
    {"--pin-shapes",
     "fixes the inputs at their stored sizes, so the app cannot resize them. --input-shape chooses "
     "other sizes.",
     [](const Options& o) { return o.pin_shapes(); },
     [](Options& o, const Options&) { o.set_pin_shapes(true); }},
    {"--state-as-io",
     "leaves the state to the app, which feeds each call's state outputs to the next call.",
     [](const Options& o) { return o.state_as_io(); },
     [](Options& o, const Options&) { o.set_state_as_io(true); }},
    {kKeepSignature, "drops the signatures that write variables, such as those for training.",
     [](const Options& o) { return !o.keep_signatures().empty(); },
     [](Options& o, const Options& offered) {
       *o.mutable_keep_signatures() = offered.keep_signatures();
     }},
    {"--dequantize", "is lossy: results are no longer rounded to their quantisation steps.",
     [](const Options& o) { return o.dequantize(); },
     [](Options& o, const Options&) { o.set_dequantize(true); },
     /*lossy=*/true},
    {"--precision fp32",
     "holds only if the app sets the GPU to fp32, which is slower. Phones use fp16 by default.",
     [](const Options& o) { return o.precision() == v1::PRECISION_FP32; },
     [](Options& o, const Options&) { o.set_precision(v1::PRECISION_FP32); }},
};

// A bit for each of kFlags.
using FlagSet = unsigned;

FlagSet FlagsOf(const Options& options) {
  FlagSet flags = 0;
  for (size_t bit = 0; bit < std::size(kFlags); ++bit)
    flags |= FlagSet{kFlags[bit].is_set(options)} << bit;
  return flags;
}

std::vector<const Flag*> Members(FlagSet flags) {
  std::vector<const Flag*> members;
  for (; flags != 0; flags &= flags - 1) members.push_back(&kFlags[std::countr_zero(flags)]);
  return members;
}

std::vector<std::string> WordsOf(const Flag& flag, const Options& offered) {
  if (flag.words != kKeepSignature) return absl::StrSplit(flag.words, ' ');
  std::vector<std::string> words;
  for (const std::string& key : offered.keep_signatures())
    words.insert(words.end(), {std::string(flag.words), key});
  return words;
}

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
  // What a trial that gave no result has.
  if (report.targets().empty()) return {v1::Verdict_ARRAYSIZE};
  Rank rank;
  for (const v1::TargetReport& target : report.targets()) rank.push_back(target.after().verdict());
  std::ranges::sort(rank, std::greater());
  return rank;
}

// The trials for one choice of targets.
class Search {
 public:
  Search(Options options, Leads leads, Trial trial, int64_t& trials_left)
      : options_(std::move(options)),
        leads_(std::move(leads)),
        trial_(trial),
        trials_left_(trials_left) {
    options_.set_verbose(false);
    options_.set_dump_ir(false);
  }

  void Know(const v1::Report& without_flags) { reports_[0] = without_flags; }

  // Flags seldom harm, so all of them together show what can be reached.
  absl::StatusOr<v1::Suggestion> Run() {
    ASSIGN_OR_RETURN(const Rank start, Try(0));
    if (start.front() == v1::VERDICT_FULL) return Best();
    // Often the mildest is enough.
    ASSIGN_OR_RETURN(const Rank mildest, Try(Offered() & -Offered()));
    if (mildest.front() == v1::VERDICT_FULL) return Best();
    FlagSet all = 0;
    // One flag can bring up the need for another.
    while (all != Offered()) {
      all = Offered();
      RETURN_IF_ERROR(Try(all).status());
    }
    if (RankOf(reports_[all]) != start) RETURN_IF_ERROR(Narrow(all));
    return Best();
  }

  const Leads& leads() const { return leads_; }

 private:
  FlagSet Offered() const { return FlagsOf(leads_.offered) & ~FlagsOf(options_); }

  absl::StatusOr<Rank> Try(FlagSet flags) {
    const auto [entry, is_new] = reports_.try_emplace(flags);
    if (is_new && trials_left_-- > 0) {
      Options options = options_;
      for (const Flag* flag : Members(flags)) flag->set(options, leads_.offered);
      absl::StatusOr<v1::Report> report = trial_(options, leads_);
      if (!report.ok() && !engine::IsUnsuited(report.status())) return report.status();
      if (report.ok()) entry->second = *std::move(report);
    }
    return RankOf(entry->second);
  }

  // A flag without which all the others fall short is in every set that is worth a trial.
  absl::Status Narrow(FlagSet all) {
    const Rank together = RankOf(reports_[all]);
    FlagSet needed = 0;
    for (const FlagSet one : SubsetsOf(all)) {
      if (!std::has_single_bit(one)) continue;
      ASSIGN_OR_RETURN(const Rank without, Try(all & ~one));
      if (together < without) needed |= one;
    }
    const Rank goal = RankOf(Winner().second);
    for (const FlagSet others : SubsetsOf(all & ~needed)) {
      ASSIGN_OR_RETURN(const Rank rank, Try(needed | others));
      if (rank <= goal) break;
    }
    return absl::OkStatus();
  }

  const std::pair<const FlagSet, v1::Report>& Winner() const {
    return *std::ranges::min_element(reports_, {}, [](const auto& entry) {
      return std::pair(RankOf(entry.second), std::popcount(entry.first));
    });
  }

  v1::Suggestion Best() const {
    const auto& [flags, report] = Winner();
    v1::Suggestion suggestion;
    for (const Flag* flag : Members(flags)) {
      for (std::string& word : WordsOf(*flag, leads_.offered))
        suggestion.add_flags(std::move(word));
      suggestion.add_effects(absl::StrCat(flag->words, " ", flag->effect));
      suggestion.set_lossy(suggestion.lossy() || flag->lossy);
    }
    for (const v1::TargetReport& target : report.targets()) {
      v1::Promise& promise = *suggestion.add_promises();
      promise.set_target(target.target());
      promise.set_verdict(target.after().verdict());
      promise.set_gpu_work_share(target.after().gpu_work_share());
    }
    if (flags != 0) *suggestion.mutable_interface_changes() = report.interface_changes();
    if (std::ranges::count(Members(flags), &kFlags[0]) > 0 &&
        RankOf(report).front() != v1::VERDICT_FULL) {
      suggestion.add_effects(
          "The command writes the result and exits with 1, since not every target ends FULL.");
    }
    return suggestion;
  }

  Options options_;
  Leads leads_;
  Trial trial_;
  int64_t& trials_left_;
  std::map<FlagSet, v1::Report> reports_;
};

v1::Verdict VerdictOf(const v1::Suggestion& suggestion, const std::string& target) {
  for (const v1::Promise& promise : suggestion.promises()) {
    if (promise.target() == target) return promise.verdict();
  }
  return v1::VERDICT_WRONG;
}

}  // namespace

void Leads::Add(const std::vector<engine::Offer>& offers) {
  for (const engine::Offer& offer : offers) {
    Options one;
    offer.make(one);
    // Trials that have been made hold for the values that they had.
    for (const Flag* flag : Members(FlagsOf(one) & ~FlagsOf(offered))) flag->set(offered, one);
    for (const std::string& target : one.targets()) targets.emplace(target, target);
  }
}

bool Leads::HasFlags() const { return FlagsOf(offered) != 0; }

absl::StatusOr<std::optional<v1::Suggestion>> Suggest(const Options& options,
                                                      const v1::Report& report, const Leads& leads,
                                                      Trial trial) {
  if (!leads.HasFlags() && leads.targets.empty()) return std::nullopt;
  const int64_t ops = std::max({report.input().ops(), report.output().ops(), 1});
  int64_t trials_left = std::clamp(kMaxTriedOps / ops, kMinTrials, kMaxTrials);
  Search search(options, leads, trial, trials_left);
  search.Know(report);
  ASSIGN_OR_RETURN(v1::Suggestion suggestion, search.Run());

  for (const auto& [target, chosen] : search.leads().targets) {
    if (VerdictOf(suggestion, chosen) == v1::VERDICT_FULL) continue;
    Options alone = options;
    alone.clear_targets();
    alone.add_targets(target);
    ASSIGN_OR_RETURN(v1::Suggestion single, Search(alone, {}, trial, trials_left).Run());
    if (VerdictOf(single, target) >= VerdictOf(suggestion, chosen)) continue;
    std::vector<std::string> words = {"--target", target};
    words.insert(words.end(), single.flags().begin(), single.flags().end());
    single.mutable_flags()->Assign(words.begin(), words.end());
    *suggestion.add_single_targets() = std::move(single);
  }
  if (suggestion.flags().empty() && suggestion.single_targets().empty()) return std::nullopt;
  return suggestion;
}

}  // namespace litefit
