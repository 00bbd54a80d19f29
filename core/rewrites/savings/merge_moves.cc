// Reshapes and transposes that follow one another reorder the elements once in all.
//
//   TRANSPOSE(RESHAPE(TRANSPOSE(x[1,4,4,8], [0,3,1,2]), [1,8,16]), [0,2,1])  =>  RESHAPE(x,
//   [1,16,8])

#include <algorithm>
#include <numeric>
#include <optional>
#include <vector>

#include "core/rewrites/layout.h"

namespace litefit::rewrites {
namespace {

constexpr size_t kMaxMoves = 8;

// An axis, or a part of one, with its stride in the source.
struct Run {
  int64_t size = 1;
  int64_t stride = 1;

  bool operator==(const Run&) const = default;
};
// Outermost first. None has size 1, and no two neighbours could be one.
using Order = std::vector<Run>;

void Append(Run run, Order& order) {
  if (run.size == 1) return;
  if (order.empty() || order.back().stride != run.size * run.stride) return order.push_back(run);
  order.back() = {order.back().size * run.size, run.stride};
}

// The runs of each axis of `shape`. Nothing if an axis ends within a run that it does not divide.
std::optional<std::vector<Order>> ByAxis(Order order, DimSpan shape) {
  std::vector<Order> axes;
  auto next = order.begin();
  for (int64_t left : shape) {
    Order& axis = axes.emplace_back();
    while (left > 1) {
      const int64_t taken = std::min(left, next->size);
      if (left % taken != 0 || next->size % taken != 0) return std::nullopt;
      left /= taken;
      next->size /= taken;
      axis.push_back({taken, next->stride * next->size});
      if (next->size == 1) ++next;
    }
  }
  return axes;
}

std::optional<Order> Transposed(const Order& order, DimSpan shape, DimSpan permutation) {
  const std::optional<std::vector<Order>> axes = ByAxis(order, shape);
  if (!axes) return std::nullopt;
  Order result;
  for (const int64_t axis : permutation) {
    for (const Run& run : (*axes)[axis]) Append(run, result);
  }
  return result;
}

Order Untouched(Value x) {
  Order order;
  Append({x.element_count(), 1}, order);
  return order;
}

// With the source's own axes, and then no reshape if it can be helped.
std::optional<Dims> PermutationOfSource(Value x, const Order& order, DimSpan shape) {
  if (x.rank() > kGpuRank) return std::nullopt;
  std::optional<Dims> found;
  Dims permutation = ir::Iota(x.rank());
  do {
    if (Transposed(Untouched(x), x.shape(), permutation) != order) continue;
    if (std::ranges::equal(permutation, shape, {}, [&](int64_t axis) { return x.dim(axis); }))
      return permutation;
    if (!found) found = permutation;
  } while (std::ranges::next_permutation(permutation).found);
  return found;
}

// The axes of size 1 go first. `axes` has at most one run for each axis of the result.
Value TransposeInto(Builder& b, Value x, const std::vector<Order>& axes) {
  const auto run_of = [&](int64_t axis) {
    return axes[axis].empty() ? Run{1, kHuge} : axes[axis].front();
  };
  Dims sources = ir::Iota(axes.size());
  std::ranges::stable_sort(sources, std::greater(), [&](int64_t at) { return run_of(at).stride; });
  Dims shape;
  Dims permutation(axes.size());
  for (const int64_t axis : sources) {
    permutation[axis] = ir::Rank(shape);
    shape.push_back(run_of(axis).size);
  }
  return b.Transpose(b.Reshape(x, shape), permutation);
}

int64_t SizeOf(Order::const_iterator begin, Order::const_iterator end) {
  return std::accumulate(begin, end, int64_t{1},
                         [](int64_t size, const Run& run) { return size * run.size; });
}

// For more runs than a transpose has axes. Each step swaps two neighbouring groups of them, and the
// accelerator makes one kernel of steps that keep the channels.
Value SwapGroups(Builder& b, Value x, const Order& order) {
  Order now = order;
  std::ranges::sort(now, std::greater(), &Run::stride);
  while (now != order) {
    const auto [first, wanted] = std::ranges::mismatch(now, order);
    const auto second = std::find(first, now.end(), *wanted);
    const auto rest = std::mismatch(second, now.end(), wanted, order.end()).first;
    const Dims groups = {SizeOf(now.begin(), first), SizeOf(first, second), SizeOf(second, rest),
                         SizeOf(rest, now.end())};
    x = b.Transpose(b.Reshape(x, groups), {0, 2, 1, 3});
    std::rotate(first, second, rest);
  }
  return x;
}

Candidate Reorder(Builder& b, Value x, const Order& order, DimSpan shape) {
  if (order.size() <= 1) return b.Reshape(x, shape);
  if (const std::optional<Dims> permutation = PermutationOfSource(x, order, shape))
    return b.Reshape(b.Transpose(x, *permutation), shape);
  if (const std::optional<std::vector<Order>> axes = ByAxis(order, shape);
      axes && std::ranges::all_of(*axes, [](const Order& axis) { return axis.size() <= 1; }))
    return TransposeInto(b, x, *axes);
  if (order.size() > kGpuRank) return b.Reshape(SwapGroups(b, x, order), shape);
  std::vector<Order> axes(kGpuRank - order.size());
  for (const Run& run : order) axes.push_back({run});
  return b.Reshape(TransposeInto(b, x, axes), shape);
}

bool IsMove(OpCode code) { return ops::IsReshape(code) || code == kTranspose; }

// The last first.
std::vector<Node> MovesUpTo(Node node) {
  std::vector<Node> moves;
  while (moves.size() < kMaxMoves && IsMove(node.code()) && ops::IsUnderstood(node)) {
    const Value x = node.input(0);
    if (!x.is_static() || x.element_count() < 2 || x.element_count() >= kHuge ||
        !SameQuantization(x, node.output()))
      break;
    moves.push_back(node);
    node = x.graph().consumers(x.id()).size() == 1 ? x.producer() : Node();
  }
  return moves;
}

std::optional<Order> OrderAfter(const std::vector<Node>& moves) {
  std::optional<Order> order = Untouched(moves.back().input(0));
  for (auto move = moves.rbegin(); order && move != moves.rend(); ++move) {
    if (move->code() != kTranspose) continue;
    const absl::StatusOr<Dims> permutation = ops::ReadPermutation(*move);
    if (!permutation.ok()) return std::nullopt;
    order = Transposed(*order, move->input(0).shape(), *permutation);
  }
  return order;
}

Candidate MergeMoves(const Node& node, Builder& b, const Request& /*request*/) {
  for (std::vector<Node> moves = MovesUpTo(node); !moves.empty(); moves.pop_back()) {
    if (std::ranges::count(moves, kTranspose, &Node::code) == 0) break;
    const std::optional<Order> order = OrderAfter(moves);
    if (!order || (moves.size() == 1 && order->size() > 1)) continue;
    return Reorder(b, moves.back().input(0), *order, node.output().shape());
  }
  return Decline("no transpose before it merges with it");
}

}  // namespace

extern const Rewrite kMergeMoves = {
    {"merge-moves",
     "Makes a run of reshapes and transposes as short as its order of elements allows."},
    IsMove,
    MergeMoves,
    kCleansUp};

}  // namespace litefit::rewrites
