#pragma once

// The promise that no target ends worse than it began. The loop scores neighbourhoods and a pass
// scores nothing, but a verdict depends on partitioning: moving one op can pull a miscomputed one
// onto the GPU.

#include <set>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/engine/gain.h"
#include "core/engine/transaction.h"

namespace litefit::engine {

// What lets a target that ran the model rightly end with more on the CPU. Nothing lets it stop
// running rightly.
enum class Excuse : uint8_t {
  kNone,
  // That another target now runs rightly, and did not before.
  kMend,
  // That an option asked for the change.
  kFlag,
};

// OK if no target ends worse, and the cost is within the allowance, is asked for, or buys a mend.
// Else a decline that says what is worse.
absl::Status CheckNoRegression(const Assessments& before, const Assessments& after, Excuse excuse,
                               const Request& request, bool at_any_cost = false);

// What a stage can be run without: a pass, or all changes that stem from one op.
using Suspect = std::pair<int, int>;
using Suspects = std::set<Suspect>;

// What one run of a stage did.
struct Attempt {
  struct Group {
    std::vector<Suspect> suspects;
    // What their changes cost under it is settled, and what they gain may not be traded away.
    Excuse excuse = Excuse::kNone;
    // If they cost too much together, no part is tried. Each round would afford a few more.
    bool is_priced_whole = false;
  };

  Assessments assessments;
  // For all its changes together.
  Excuse excuse = Excuse::kNone;
  // They finish a mend, or what a flag has begun.
  bool at_any_cost = false;
  // Those that are least likely to be at fault first.
  std::vector<Group> groups;
};

struct Stage {
  // The graphs that it edits in place.
  absl::Span<Graph> graphs;
  int64_t most_attempts = 0;
  absl::FunctionRef<absl::StatusOr<Attempt>(const Suspects& left_out)> run;
  // Called when the latest run is the best so far.
  absl::FunctionRef<void(Attempt& attempt)> keep;
};

struct Bisection {
  Suspects left_out;
  // What went wrong with them all.
  absl::Status regression;
};

// Runs the stage. If a target would end worse than `floor`, it bisects the suspects, and makes the
// changes of the most that harm none. What it has not cleared when the attempts run out stays
// undone.
absl::StatusOr<Bisection> RunGuarded(const Stage& stage, Assessments floor, Job& job);

}  // namespace litefit::engine
