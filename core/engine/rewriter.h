#pragma once

#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "core/engine/job.h"
#include "core/engine/rewrite.h"
#include "core/engine/scoring.h"
#include "core/ir/names.h"

namespace litefit::engine {

using Catalogue = absl::Span<const Rewrite* const>;

// One use of one rewrite.
struct Step {
  const Rewrite* rewrite = nullptr;
  OpId op = kNoOp;
  // Its own, without that of the steps which followed from it.
  Cost cost;
  double price = 0;
  v1::Check check = v1::CHECK_SHAPES;
};

// A rewrite of one op, with the repairs and clean-ups that followed from it.
struct Change {
  std::vector<Step> steps;
  Score score;
};

// Which rewrites give the candidates for an op.
enum class Turn : uint8_t {
  // Those that answer its findings, and the clean-ups.
  kUsual,
  // The guards that shorten, whether or not it has a finding.
  kShorten,
  kLastResort,
};

// Tries rewrites on the ops of one graph. A candidate is built in place, its neighbourhood is
// cleaned up, the ops that it emitted are repaired in turn, and the whole is scored and undone.
// Only then is the best one made again and checked, so a candidate is committed whole or not at
// all.
//
// An error ends the call: it comes from the monitor, never from a rewrite.
class Rewriter {
 public:
  Rewriter(Graph& graph, Catalogue catalogue, Job& job)
      : Rewriter(graph, catalogue, job.request, job) {}
  // `request` stands in for the job's.
  Rewriter(Graph& graph, Catalogue catalogue, const Request& request, Job& job)
      : graph_(graph),
        catalogue_(catalogue),
        request_(request),
        job_(job),
        clean_ups_end_(catalogue.rend() - std::ranges::find(catalogue.rbegin(), catalogue.rend(),
                                                            Role::kCleanUp, &Rewrite::role)) {}

  // Commits the best candidate for a live op, if one beats leaving it. Nothing is journalled.
  // With `costly`, it may exceed the job's allowance.
  absl::StatusOr<std::optional<Change>> Improve(OpId op, Turn turn = Turn::kUsual,
                                                bool costly = false);
  // Whether the latest call of Improve passed over a better candidate for its cost.
  bool withheld_costly() const { return remarks_.withheld_costly; }

  // Journals what a flag or a limit keeps from improving the op. It changes nothing.
  absl::StatusOr<Remarks> Explain(OpId op);

 private:
  struct Trial {
    Change change;
    Draft draft;
  };
  // Which rewrites may be used at the op that is being improved.
  struct Permissions {
    bool costly = false;
    bool rounding = false;
    Turn turn = Turn::kUsual;

    bool Allow(const Rewrite& rewrite) const;
  };

  // A trial in progress.
  struct Frame {
    const Rewrite* rewrite;
    // What its op broke.
    targets::BrokenRules rules;
  };

  Permissions Granted() const;

  void Begin(Permissions permissions);
  size_t KeyOf(OpId op, const targets::BrokenRules& rules) const;
  std::optional<Trial> Search(OpId op);
  std::optional<Trial> SearchAmong(Catalogue rewrites, OpId op);
  SearchResult ResultOf(const Change& change) const;
  bool JournalWithheld(OpId op, const SearchResult& best);
  bool IsCostly(const Change& change) const;
  int Stalls(const targets::BrokenRules& rules) const;
  std::optional<Trial> Best(OpId op, bool repair);
  bool Shortens() const { return permissions_.turn == Turn::kShorten && nesting_.empty(); }
  bool WithinLastResort() const;
  bool IsItsTurn(const Frame& frame, OpId op) const;
  std::optional<Trial> TryEach(OpId op, targets::BrokenRules rules);
  std::optional<Trial> Try(OpId op, const Frame& frame, Baseline& baseline);
  void FollowUp(const Graph::Mark& mark, OpId root, std::vector<Step>& steps);
  bool Replay(std::vector<Step>& steps, bool keep);
  void Conclude(const Trial& trial, absl::string_view verdict);

  Graph& graph_;
  Catalogue catalogue_;
  const Request& request_;
  Job& job_;
  // No later place of the catalogue, or of a part of it, holds a clean-up.
  size_t clean_ups_end_;

  Permissions permissions_;
  // Outermost first.
  std::vector<Frame> nesting_;
  // The rewrites that failed their check at the current op.
  std::vector<const Rewrite*> discredited_;
  // How many more candidates the current op may build.
  int fuel_ = 0;
  // Since the current op was begun.
  Remarks remarks_;
  // The ops for which the current search found no repair, each with how deep it was then.
  absl::flat_hash_map<size_t, size_t> dead_ends_;
};

}  // namespace litefit::engine
