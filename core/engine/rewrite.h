#pragma once

// What the engine knows of a rewrite.

#include <cstdint>
#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/engine/decline.h"
#include "core/engine/request.h"
#include "core/eval/compare.h"
#include "core/ir/names.h"
#include "core/ops/builder.h"

namespace litefit::engine {

using ops::Builder;

// The values that take the place of a node's outputs, in order. It is empty when the rewrite has
// named all that it replaces through Builder::Replace.
struct NewOutputs {
  NewOutputs() = default;
  NewOutputs(Value value) : values{value} {}          // NOLINT(google-explicit-constructor)
  NewOutputs(Values all) : values(std::move(all)) {}  // NOLINT(google-explicit-constructor)
  Values values;
};

using Candidate = absl::StatusOr<NewOutputs>;

enum class Fidelity : uint8_t { kExact, kRounding, kLossy };

enum class Role : uint8_t {
  // Tried on an op with a finding, and kept if fewer findings are left.
  kRepair,
  // A repair of values that fp16 does not hold. No other rewrite may make such a finding go away.
  kGuard,
  // Also tried on the ops around any change, and kept if it costs less and adds no finding.
  kCleanUp,
  // Tried only on an op that is still miscomputed or fatal when all else has been.
  kLastResort,
};

// What a rewrite is for.
struct Purpose {
  // A repair is tried only on an op that breaks a rule which it answers.
  bool Answers(const targets::Rule* rule) const {
    return absl::c_linear_search(rules, rule) || (also != nullptr && also(rule));
  }

  Role role = Role::kRepair;
  // Those that it was made for.
  absl::Span<const targets::Rule* const> rules;
  // A class of others that it may mend, or bring nearer to that.
  bool (*also)(const targets::Rule* rule) = nullptr;
};

// The report's entry for a rewrite, or for a whole-model pass.
struct Label {
  // Stable.
  absl::string_view name;
  // One sentence.
  absl::string_view summary;
  Fidelity fidelity = Fidelity::kExact;
};

struct Rewrite {
  Label label;
  // The ops that it is tried on.
  bool (*matches)(OpCode code);
  // The node is understood: see ops::IsUnderstood.
  Candidate (*apply)(const Node& node, Builder& b, const Request& request);
  Purpose purpose;
  // The seeded numbers that it holds for. It may take its operands to be of a kind, such as a mask.
  eval::Seeds holds_for = eval::Seeds::kAny;
  // The evaluator computes its results.
  bool folds = false;
  // It may be tried on arithmetic that decides a size, as a fold and a last resort may.
  bool suits_sizes = false;
  // A guard that is also faster than the formula, and so needs no finding.
  bool shortens = false;

  Role role() const { return purpose.role; }
};

inline bool AnyOp(OpCode /*code*/) { return true; }

}  // namespace litefit::engine
