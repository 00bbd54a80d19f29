#include "core/analysis/patterns.h"

#include <algorithm>

#include "core/analysis/match.h"
#include "core/analysis/range.h"
#include "core/ir/names.h"
#include "core/ops/traits.h"

namespace litefit::analysis {
namespace {

// A file may hold any number of views in a row.
constexpr int kMaxSkipped = 16;

template <typename Test>
Value Skip(Value value, const Test& test) {
  for (int step = 0; step < kMaxSkipped && test(value.producer()); ++step)
    value = value.producer().input(0);
  return value;
}

bool MovesOnlyUnitAxes(const Node& transpose) {
  const Value x = transpose.input(0);
  const std::optional<Dims> order = ReadDims(transpose.input(1).tensor());
  if (!order) return false;
  int last = -1;
  for (const int64_t named : *order) {
    const std::optional<int> axis = NormalAxis(named, x.rank());
    if (!axis || (x.dim(*axis) != 1 && std::exchange(last, *axis) > *axis)) return false;
  }
  return true;
}

}  // namespace

bool IsView(const Node& node) {
  if (node.Is(kSlice, kTile))
    return node.output().is_static() && node.output().shape() == node.input(0).shape();
  return ops::IsReshape(node.code()) || (node.code() == kTranspose && MovesOnlyUnitAxes(node));
}

Value SkipViews(Value value) { return Skip(value, IsView); }

Value SkipCopies(Value value) {
  return Skip(value, [](const Node& node) {
    return IsView(node) || node.Is(kTranspose, kTile, kBroadcastTo);
  });
}

Node SoleReader(Value value) {
  Node reader = value.sole_user();
  for (int step = 0; step < kMaxSkipped && IsView(reader); ++step)
    reader = reader.output().sole_user();
  return reader;
}

std::optional<double> UniformValue(Value value) {
  const Value stored = StoredConstant(value);
  const std::optional<Interval> range = stored ? RealInterval(stored.tensor()) : std::nullopt;
  return range && !range->nan && range->least == range->most ? std::optional(range->least)
                                                             : std::nullopt;
}

bool IsPlain(const Node& node, OpCode code) {
  return node && node.code() == code && !node.has_activation();
}

std::optional<WithNumber> ReadWithNumber(const Node& node) {
  if (!ops::IsBinaryElementwise(node.code()) || !IsPlain(node, node.code())) return std::nullopt;
  for (const int slot : {1, 0}) {
    if (const std::optional<double> number = UniformValue(node.input(slot)))
      return WithNumber{node.input(1 - slot), *number};
    if (!node.Is(kAdd, kMul, kMaximum, kMinimum)) break;
  }
  return std::nullopt;
}

std::optional<WithNumber> ReadScaling(const Node& node) {
  std::optional<WithNumber> scaling = node.Is(kMul, kDiv) ? ReadWithNumber(node) : std::nullopt;
  if (scaling && node.code() == kDiv) scaling->number = 1 / scaling->number;
  return scaling;
}

Value SquaredOperand(const Node& node) {
  const bool squares =
      node.code() == kSquare ||
      (node.code() == kMul && node.input(0).shape() == node.input(1).shape() &&
       SkipViews(node.input(0)) == SkipViews(node.input(1)) && IsPlain(node, kMul)) ||
      (node.code() == kPow && UniformValue(node.input(1)) == 2 &&
       node.input(0).shape() == node.output().shape());
  return squares ? node.input(0) : Value();
}

Value LiftedOperand(const Node& node) {
  if (node.code() != kAdd || node.input(0).shape() != node.input(1).shape()) return {};
  Value q;
  const auto is_zero = MadeBy<kSub>(Number(1, 1), Maybe<kAbs>(MadeBy<kSign>(Same(q))));
  const auto lift = Maybe<kMul>(is_zero, Number(std::numeric_limits<double>::min()));
  return MadeBy<kAdd>(Any(q), lift)(node.output()) ? q : Value();
}

double TermsOf(const Node& reduction) {
  const auto count = [](Value value) { return static_cast<double>(ElementCount(value.sizes())); };
  return count(reduction.input(0)) / std::max(count(reduction.output()), 1.0);
}

}  // namespace litefit::analysis
