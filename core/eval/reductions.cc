// Ops whose every element combines many: reductions, running sums and matrix products.

#include <algorithm>
#include <vector>

#include "core/eval/families.h"
#include "core/ir/op_traits.h"
#include "core/ir/operands.h"

namespace litefit::eval {
namespace {

using enum ir::OpCode;
using ir::Dims;
using ir::DimSpan;
using ir::Node;
using ir::Value;

double Combine(ir::OpCode code, double total, double next) {
  switch (code) {
    case kReduceProd:
      return total * next;
    case kArgMax:
    case kReduceAny:
    case kReduceMax:
      return std::max(total, next);
    case kArgMin:
    case kReduceAll:
    case kReduceMin:
      return std::min(total, next);
    default:
      return total + next;
  }
}

Reader Reduce(const Node& node, const Reader& source) {
  const Dims& shape = SizesOf(node.input(0));
  const std::vector<bool> reduced = *ReadReducedAxes(node.graph(), node.op());
  Dims kept = shape;
  Dims window = shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) (reduced[axis] ? kept : window)[axis] = 1;
  const int64_t count = ir::ElementCount(window);
  const bool gives_place = !IsReduction(node.code());
  return {[=, &source, strides = ir::Strides(shape)](int64_t index) -> Element {
            const auto offset = [&](int axis, int64_t at) { return at * strides[axis]; };
            const int64_t base = MapIndex(kept, index, offset);
            Element total;
            int64_t place = 0;
            for (int64_t i = 0; i < count; ++i) {
              const Element next = source.at(base + MapIndex(window, i, offset));
              if (!next) return std::nullopt;
              const double combined = total ? Combine(node.code(), *total, *next) : *next;
              if (combined != total) place = i;
              total = combined;
            }
            if (!total) return std::nullopt;
            if (gives_place) return static_cast<double>(place);
            return Finish(node,
                          node.code() == kMean ? *total / static_cast<double>(count) : *total);
          },
          ir::Times(source.work, count)};
}

// The sum of term(i) for i in [begin, end).
template <typename Term>
Element Sum(int64_t begin, int64_t end, const Term& term) {
  double total = 0;
  for (int64_t i = begin; i < end; ++i) {
    const Element next = term(i);
    if (!next) return std::nullopt;
    total += *next;
  }
  return total;
}

Element Product(Element a, Element b) { return a && b ? Element(*a * *b) : std::nullopt; }

Reader Cumsum(const Node& node, const Reader& source) {
  const std::vector<bool> axes = *ReadReducedAxes(node.graph(), node.op());
  const AroundAxis line(SizesOf(node.input(0)),
                        static_cast<int>(std::find(axes.begin(), axes.end(), true) - axes.begin()));
  const int64_t own = node.attributes().Int("exclusive") != 0 ? 0 : 1;
  const bool reverse = node.attributes().Int("reverse") != 0;
  return {[=, &source](int64_t index) {
            const int64_t at = line.Along(index);
            const Element total =
                Sum(reverse ? at + 1 - own : 0, reverse ? line.extent : at + own, [&](int64_t i) {
                  return source.at(line.Index(line.Outer(index), i, index % line.inner));
                });
            return total ? Finish(node, *total) : total;
          },
          ir::Times(source.work, line.extent)};
}

Reader FullyConnected(const Node& node, const Inputs& inputs) {
  const Reader& x = inputs(node.input(0));
  const Reader& weights = inputs(node.input(1));
  const Reader* bias = node.input(2) ? &inputs(node.input(2)) : nullptr;
  const int64_t units = SizesOf(node.input(1))[0];
  const int64_t depth = SizesOf(node.input(1))[1];
  return {[=, &x, &weights](int64_t index) -> Element {
            const Element total = Sum(0, depth, [&](int64_t k) {
              return Product(x.at(index / units * depth + k),
                             weights.at(index % units * depth + k));
            });
            const Element offset = bias != nullptr ? bias->at(index % units) : 0.0;
            return total && offset ? Finish(node, *total + *offset) : std::nullopt;
          },
          ir::Times(MoreWork(x.work, weights.work), depth)};
}

// One side of a BATCH_MATMUL, as matrices of [lines, depth] broadcast over the result's batch.
class Matrices {
 public:
  Matrices(const Reader& source, DimSpan shape, bool depth_last, DimSpan batch)
      : depth_(shape[shape.size() - (depth_last ? 1 : 2)]),
        lines_(shape[shape.size() - (depth_last ? 2 : 1)]),
        depth_last_(depth_last),
        all_(Broadcast(source, shape, ir::Concat({batch, shape.last(2)}))) {}

  int64_t depth() const { return depth_; }
  int64_t lines() const { return lines_; }
  int64_t work() const { return all_.work; }
  Element At(int64_t matrix, int64_t line, int64_t k) const {
    return all_.at(matrix * lines_ * depth_ +
                   (depth_last_ ? line * depth_ + k : k * lines_ + line));
  }

 private:
  int64_t depth_;
  int64_t lines_;
  bool depth_last_;
  Reader all_;
};

Reader BatchMatmul(const Node& node, const Inputs& inputs) {
  DimSpan batch = SizesOf(node.output());
  batch.remove_suffix(2);
  const auto side = [&](int slot, bool depth_last) {
    return Matrices(inputs(node.input(slot)), SizesOf(node.input(slot)), depth_last, batch);
  };
  const Matrices left = side(0, node.attributes().Int("adj_x") == 0);
  const Matrices right = side(1, node.attributes().Int("adj_y") != 0);
  return {[=](int64_t index) {
            const int64_t row = index / right.lines();
            const int64_t matrix = row / left.lines();
            const Element total = Sum(0, left.depth(), [&](int64_t k) {
              return Product(left.At(matrix, row % left.lines(), k),
                             right.At(matrix, index % right.lines(), k));
            });
            return total ? Finish(node, *total) : total;
          },
          ir::Times(MoreWork(left.work(), right.work()), left.depth())};
}

bool IsPlainFullyConnected(const Node& node) {
  const Value weights = node.input(1);
  return weights.rank() == 2 && node.attributes().Int("weights_format") == 0 &&
         (!node.input(2) || ir::ElementCount(SizesOf(node.input(2))) == SizesOf(weights)[0]);
}

}  // namespace

Support ReductionSupport(const Node& node) {
  if (!std::ranges::all_of(node.inputs(), IsUnscaled)) return Support::kNone;
  const Support summed = IsFloat(node.output().type()) ? Support::kRounding : Support::kExact;
  if (node.code() == kBatchMatmul) return summed;
  if (node.code() == kFullyConnected) return IsPlainFullyConnected(node) ? summed : Support::kNone;
  const bool adds = node.code() == kSum || node.code() == kMean || node.code() == kCumsum ||
                    node.code() == kReduceProd;
  if (!adds && !IsReduction(node.code()) && node.code() != kArgMax && node.code() != kArgMin) {
    return Support::kNone;
  }
  const absl::StatusOr<std::vector<bool>> axes = ReadReducedAxes(node.graph(), node.op());
  if (!axes.ok()) return Support::kNone;
  if (node.code() == kCumsum && std::count(axes->begin(), axes->end(), true) != 1) {
    return Support::kNone;
  }
  return adds ? summed : Support::kExact;
}

Reader CompileReduction(const Node& node, int /*slot*/, const Inputs& inputs) {
  switch (node.code()) {
    case kBatchMatmul:
      return BatchMatmul(node, inputs);
    case kFullyConnected:
      return FullyConnected(node, inputs);
    case kCumsum:
      return Cumsum(node, inputs(node.input(0)));
    default:
      return Reduce(node, inputs(node.input(0)));
  }
}

}  // namespace litefit::eval
