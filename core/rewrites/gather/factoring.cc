#include "core/rewrites/gather/factoring.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <set>
#include <utility>

#include "core/rewrites/gather/runs.h"

namespace litefit::rewrites {
namespace {

using List = std::vector<int64_t>;

// One term of the sum rows[i, j, ...] = base + offsets_0[i] + offsets_1[j] + ...
struct Term {
  // The least is 0.
  List offsets;
  // Their greatest common divisor, which is 0 for a repeat; and the largest.
  int64_t step = 0;
  int64_t span = 0;
};

struct Sum {
  int64_t base = 0;
  // Outermost first.
  std::vector<Term> terms;
};

// Whether each block of `length` values is the first one, shifted.
bool RepeatsEvery(const List& values, int64_t length) {
  for (int64_t block = length; block < std::ssize(values); block += length) {
    const int64_t shift = values[block] - values[0];
    for (int64_t i = 1; i < length; ++i) {
      if (values[block + i] != values[i] + shift) return false;
    }
  }
  return true;
}

// Returns the first block, and leaves the first value of each block.
List Peel(List& values, int64_t length) {
  List block(values.begin(), values.begin() + length);
  const size_t blocks = values.size() / length;
  for (size_t i = 0; i < blocks; ++i) values[i] = values[i * length];
  values.resize(blocks);
  return block;
}

Term MakeTerm(List offsets) {
  Term term{.offsets = std::move(offsets)};
  const int64_t least = std::ranges::min(term.offsets);
  for (int64_t& offset : term.offsets) {
    offset -= least;
    if (term.step != 1) term.step = std::gcd(term.step, offset);
    term.span = std::max(term.span, offset);
  }
  return term;
}

// The shortest block above 1 that the values repeat, which may be all of them.
int64_t Period(const List& values) {
  const int64_t count = std::ssize(values);
  int64_t shortest = count;
  for (int64_t length = 2; length * length <= count; ++length) {
    if (count % length != 0) continue;
    if (RepeatsEvery(values, length)) return length;
    if (RepeatsEvery(values, count / length)) shortest = count / length;
  }
  return shortest;
}

// Splits as finely as it can, innermost first.
void AppendTerms(List values, std::vector<Term>& terms) {
  while (values.size() > 1) terms.push_back(MakeTerm(Peel(values, Period(values))));
}

Sum Separate(List rows, DimSpan picked) {
  Sum sum{.base = std::ranges::min(rows)};
  int64_t length = 1;
  for (auto size = picked.rbegin(); size != picked.rend(); ++size) {
    length *= *size;
    if (length <= 1 || std::ssize(rows) % length != 0 || !RepeatsEvery(rows, length)) continue;
    AppendTerms(Peel(rows, std::exchange(length, 1)), sum.terms);
  }
  AppendTerms(std::move(rows), sum.terms);
  std::ranges::reverse(sum.terms);
  return sum;
}

// Whether an axis of the table can end at this stride: no sum of the smaller terms carries over it.
bool CanCut(const Sum& sum, int64_t stride) {
  int64_t reach = sum.base % stride;
  for (const Term& term : sum.terms) {
    if (term.step % stride != 0) reach += term.span;
  }
  return reach < stride;
}

// Adds cuts between the terms. Each cut divides the next.
void Refine(const Sum& sum, std::set<int64_t>& cuts) {
  for (const Term& term : sum.terms) {
    if (term.step == 0) continue;
    int64_t stride = *cuts.upper_bound(term.step);
    for (const Term& other : sum.terms) {
      if (other.step >= term.step) stride = std::gcd(stride, other.step);
    }
    if (CanCut(sum, stride)) cuts.insert(stride);
  }
}

// outer[i] * scale + inner[j] / divisor, for each i and then each j.
List Combine(const List& outer, int64_t scale, const List& inner, int64_t divisor) {
  List all;
  all.reserve(outer.size() * inner.size());
  for (const int64_t high : outer) {
    for (const int64_t low : inner) all.push_back(high * scale + low / divisor);
  }
  return all;
}

int64_t RunCount(const List& picks) { return std::ssize(SplitIntoRuns(picks)); }

// The axis between two cuts. Appends its terms to `order` as its picks go through them.
Factoring::Axis AxisBetween(const Sum& sum, int64_t low, int64_t high, std::vector<int>& order) {
  std::vector<int> members;
  for (int index = 0; index < std::ssize(sum.terms); ++index) {
    const int64_t step = sum.terms[index].step;
    if (step % low == 0 && step % high != 0) members.push_back(index);
  }
  const auto picks_of = [&](const std::vector<int>& terms) {
    List picks = {sum.base % high / low};
    for (const int index : terms) picks = Combine(picks, 1, sum.terms[index].offsets, low);
    return picks;
  };
  Factoring::Axis axis{high / low, picks_of(members)};
  // Sliding windows overlap, and are many; taken by their place in the window they are few runs.
  std::vector<int> rotated = members;
  for (size_t turn = 1; turn < members.size() && RunCount(axis.picks) > kRegularRuns; ++turn) {
    std::ranges::rotate(rotated, rotated.end() - 1);
    List picks = picks_of(rotated);
    if (2 * RunCount(picks) > RunCount(axis.picks)) continue;
    axis.picks = std::move(picks);
    members = rotated;
  }
  order.insert(order.end(), members.begin(), members.end());
  return axis;
}

// Joins `inner` to `outer` if one list of picks does as well as the two.
bool Absorb(Factoring::Axis& outer, const Factoring::Axis& inner) {
  List picks = Combine(outer.picks, inner.size, inner.picks, 1);
  const int64_t apart = std::max(RunCount(outer.picks), RunCount(inner.picks));
  if (RunCount(picks) > std::min(apart, kRegularRuns)) return false;
  outer = {outer.size * inner.size, std::move(picks)};
  return true;
}

}  // namespace

Factoring Factor(absl::Span<const int64_t> rows, DimSpan indexed, DimSpan picked) {
  const Sum sum = Separate({rows.begin(), rows.end()}, picked);
  std::set<int64_t> own_cuts = {1, ElementCount(indexed)};
  for (const int64_t stride : ir::Strides(indexed)) {
    if (CanCut(sum, stride)) own_cuts.insert(stride);
  }
  std::set<int64_t> cuts = own_cuts;
  Refine(sum, cuts);

  Factoring factoring;
  std::vector<int> order;
  for (auto high = cuts.rbegin(); std::next(high) != cuts.rend(); ++high) {
    Factoring::Axis axis = AxisBetween(sum, *std::next(high), *high, order);
    if (own_cuts.contains(*high) || !Absorb(factoring.axes.back(), axis)) {
      factoring.axes.push_back(std::move(axis));
    }
  }
  for (const Term& term : sum.terms) factoring.parts.push_back({std::ssize(term.offsets)});
  for (int place = 0; place < std::ssize(order); ++place) {
    factoring.parts[order[place]].source = place;
  }
  return factoring;
}

}  // namespace litefit::rewrites
