#pragma once

#include <compare>

#include "absl/container/inlined_vector.h"
#include "core/ir/names.h"
#include "core/ops/cost.h"

namespace litefit::engine {

// Counts of findings, the worst kind first, so that less is better.
struct Findings {
  int wrong = 0;
  int fatal = 0;
  int refused = 0;
  // Nearly free on the CPU, and apt to merge with a neighbour later.
  int refused_reshapes = 0;
  // The warnings about a formula, which a guard mends for every input.
  int formulas = 0;
  int warnings = 0;
  // Those of the above that are about the values that fp16 holds.
  int about_half = 0;

  void Add(const Findings& more, int times = 1);
  auto operator<=>(const Findings&) const = default;
};

using FindingsByTarget = absl::InlinedVector<Findings, 2>;

// How an edit changed the findings and the cost. All zeros is "leave it".
struct Score {
  // Over all chosen targets.
  Findings total() const;
  // Whether some target has more miscomputed ops, or as many and more fatal ones.
  bool EndangersATarget() const;
  // What forms that leave the same findings are compared by, in seconds. The GPU's time counts
  // most, then the size of the file and the time of a CPU that has to run it.
  double Price() const;

  FindingsByTarget by_target;
  ops::Cost cost;
  // With the ops on the first target's GPU, and on the CPU.
  double gpu_seconds = 0;
  double cpu_seconds = 0;
  // Whether an op that the edit adds is miscomputed or fatal somewhere.
  bool adds_hazard = false;
  // Whether one joins float constants, which every target then does on each inference.
  bool copies_constants = false;
  // How many more ops there are for which some back end, chosen or not, has no kernel.
  int unportable_ops = 0;
};

}  // namespace litefit::engine
