#include "core/rewrites/gather/runs.h"

#include <cmath>
#include <map>
#include <utility>

#include "core/rewrites/gather/normal_form.h"

namespace litefit::rewrites {
namespace {

constexpr size_t kMaxConcatInputs = 64;
// Up to these lengths, a repeat and a reversal are spelt out element by element.
constexpr int64_t kMaxListedRepeats = 8;
constexpr int64_t kMaxListedReversal = 16;

Value SliceRun(Value x, int axis, const Run& run, Builder& b) {
  if (!b.status().ok()) return {};
  Dims begin(x.rank(), 0);
  Dims stride(x.rank(), 1);
  Dims count = x.shape();
  begin[axis] = run.begin;
  stride[axis] = run.stride;
  count[axis] = run.count;
  return b.StridedSlice(x, begin, stride, count);
}

// A long axis is reversed as a square of blocks, which takes far fewer slices than it has elements.
Value Reverse(Value x, int axis, Builder& b) {
  if (!b.status().ok()) return {};
  const int64_t length = x.dim(axis);
  const int64_t block = length > kMaxListedReversal ? std::lround(std::sqrt(length)) : 0;
  const int64_t in_blocks = block > 0 ? length / block * block : 0;
  Values parts;
  if (in_blocks == 0) {
    for (int64_t at = length - 1; at >= 0; --at) parts.push_back(b.SliceAxis(x, axis, at, 1));
    return b.Concat(parts, axis);
  }
  if (in_blocks < length) {
    parts.push_back(Reverse(b.SliceAxis(x, axis, in_blocks, length - in_blocks), axis, b));
  }
  const Value head = b.SliceAxis(x, axis, 0, in_blocks);
  const DimSpan shape = x.shape();
  const Value square = Regroup(head,
                               {ElementCount(shape.first(axis)), length / block, block,
                                ElementCount(shape.subspan(axis + 1))},
                               b);
  parts.push_back(Regroup(Reverse(Reverse(square, 1, b), 2, b), head.shape(), b));
  return b.Concat(parts, axis);
}

// Slices of one tensor along one axis, each made once.
class Slicer {
 public:
  Slicer(Value x, int axis, Builder& b) : x_(x), axis_(axis), b_(b) {}

  void Append(const Run& run, Values& parts) {
    if (run.stride > 0) {
      parts.push_back(Forwards(run));
    } else if (run.count <= (run.stride == 0 ? kMaxListedRepeats : kMaxListedReversal)) {
      for (int64_t i = 0; i < run.count; ++i) {
        parts.push_back(Forwards({.begin = run.begin + i * run.stride}));
      }
    } else if (run.stride == 0) {
      Dims multiples(x_.rank(), 1);
      multiples[axis_] = run.count;
      parts.push_back(b_.Tile(Forwards({.begin = run.begin}), multiples));
    } else {
      const int64_t last = run.begin + (run.count - 1) * run.stride;
      parts.push_back(Reverse(Forwards({last, -run.stride, run.count}), axis_, b_));
    }
  }

 private:
  Value Forwards(const Run& run) {
    Value& slice = made_[run];
    if (!slice) slice = SliceRun(x_, axis_, run, b_);
    return slice;
  }

  Value x_;
  int axis_;
  Builder& b_;
  std::map<Run, Value> made_;
};

}  // namespace

std::vector<Run> SplitIntoRuns(absl::Span<const int64_t> picks, size_t most) {
  std::vector<Run> runs;
  while (!picks.empty() && runs.size() <= most) {
    const int64_t stride = picks.size() > 1 ? picks[1] - picks[0] : 1;
    size_t count = 1;
    while (count < picks.size() && picks[count] - picks[count - 1] == stride) ++count;
    // Any two positions make a run, but one that does not go forwards saves no slice.
    if (count == 2 && stride <= 0) count = 1;
    runs.push_back({picks[0], count > 1 ? stride : 1, static_cast<int64_t>(count)});
    picks.remove_prefix(count);
  }
  return runs;
}

Value ViewForSlicing(Value x, DimSpan shape, int& axis, Builder& b) {
  const int rank = ir::Rank(shape);
  if (rank > kGpuRank) {
    return Regroup(x, ir::AroundAxis(shape, std::exchange(axis, kLiftedAxis)), b);
  }
  if ((rank == 3 && shape[0] == 1) || UnknownDims(shape) > 1) return Regroup(x, shape, b);
  axis += kGpuRank - rank;
  return Regroup(x, WithRank(shape, kGpuRank), b);
}

Value SliceRuns(Value x, int axis, absl::Span<const Run> runs, Builder& b) {
  if (!b.status().ok()) return {};
  Slicer slicer(x, axis, b);
  Values parts;
  for (const Run& run : runs) slicer.Append(run, parts);
  return ConcatMany(std::move(parts), axis, b);
}

Value ConcatMany(Values parts, int axis, Builder& b) {
  return b.Concat(b.Grouped(std::move(parts), axis, kMaxConcatInputs), axis);
}

}  // namespace litefit::rewrites
