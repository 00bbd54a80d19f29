#pragma once

// Patterns that read like the expressions which they match. A pattern is a test of a Value, and may
// capture parts of it on the way:
//
//   Value d;
//   MadeBy<kDiv>(Any(d), MadeBy<kReduceMax>(MadeBy<kAbs>(Same(d))))(quotient)

#include <utility>

#include "core/analysis/patterns.h"
#include "core/analysis/range.h"

namespace litefit::analysis {

inline auto Any(Value& found) {
  return [&found](Value value) { return static_cast<bool>(found = value); };
}

// A view of what an earlier part has captured or, with `kSkip`, a copy.
template <Value (*kSkip)(Value) = SkipViews>
auto Same(const Value& earlier) {
  return [&earlier](Value value) { return kSkip(value) == kSkip(earlier); };
}

// A constant whose elements are all one number, from `least` to `most`.
inline auto Number(double least = -kInfinity, double most = kInfinity) {
  return [=](Value value) {
    const std::optional<double> number = UniformValue(value);
    return number && *number >= least && *number <= most;
  };
}

// A view of the result of such an op, with no activation, whose first operands match. Those of an
// op that commutes may come in either order.
template <OpCode kCode, typename... Patterns>
auto MadeBy(Patterns... operands) {
  return [=](Value value) {
    const Node node = SkipViews(value).producer();
    const auto from = [&](int slot, int step) {
      return ((operands(node.input(std::exchange(slot, slot + step)))) && ...);
    };
    return IsPlain(node, kCode) &&
           (from(0, 1) || (AnyOf<kAdd, kMaximum, kMinimum, kMul>(kCode) && from(1, -1)));
  };
}

// The same, or a copy of it.
template <typename Pattern>
auto Copied(Pattern pattern) {
  return [=](Value value) { return pattern(SkipCopies(value)); };
}

// With or without such an op on it, whose other operands match `rest`.
template <OpCode kCode, typename Pattern, typename... Rest>
auto Maybe(Pattern pattern, Rest... rest) {
  return [=](Value value) { return MadeBy<kCode>(pattern, rest...)(value) || pattern(value); };
}

}  // namespace litefit::analysis
