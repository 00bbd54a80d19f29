#pragma once

// What a rewrite is. To add one, write a function like this, define its Rewrite, and list that in
// catalogue.inc:
//
//   Candidate Apply(const Node& node, Builder& b, const Request& request) {
//     if (...) return Decline("the reason");
//     return b.Reshape(b.Gather(...), node.output().shape());
//   }
//
// It need not make sure that the result is better, nor that the ops which it emits are accepted:
// the loop repairs those in turn, scores the whole, and undoes what does not pay.

#include <cstdint>

#include "core/analysis/patterns.h"
#include "core/base/interval.h"
#include "core/base/status.h"
#include "core/engine/rewrite.h"
#include "core/ir/names.h"
#include "core/ops/infer.h"
#include "core/ops/options.h"
#include "core/ops/parameters.h"
#include "core/ops/traits.h"
#include "core/targets/rules.h"

namespace litefit::rewrites {

namespace rules = targets::rules;
using enum engine::Need;
using engine::AnyOp;
using engine::Candidate;
using engine::Decline;
using engine::DeclineAloud;
using engine::Fidelity;
using engine::Label;
using engine::NewOutputs;
using engine::Request;
using engine::Rewrite;
using engine::Role;
using ops::Builder;

using engine::Purpose;
using targets::AnyRule;
using targets::IsGeneral;

// Whether to reshape, swap or expand an op's operands might answer the rule.
inline bool MayRestOnOperands(const targets::Rule* rule) {
  return !rule->Is(targets::Rule::kAboutTheOp);
}

template <const targets::Rule&... kRules>
constexpr Purpose Repairs(decltype(Purpose::also) also = nullptr, Role role = Role::kRepair) {
  return {role, targets::kListOf<kRules...>, also};
}
template <const targets::Rule&... kRules>
constexpr Purpose Guards() {
  return Repairs<kRules...>(nullptr, Role::kGuard);
}
inline constexpr Purpose kCleansUp = {Role::kCleanUp};

// Whether the numbers 0 to count - 1 survive the GPU's floats.
inline bool CountsExactlyInFloats(int64_t count, const Request& request) {
  constexpr int64_t kLargestFp32Whole = int64_t{1} << 24;
  return count != kUnknown &&
         count - 1 <=
             (request.settings.fp16 ? static_cast<int64_t>(kLargestWholeHalf) : kLargestFp32Whole);
}

}  // namespace litefit::rewrites
