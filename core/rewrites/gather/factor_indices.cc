// Exporters write reshapes, slices, pads, flips, rolls and upsampling as a gather with one constant
// index per element. This finds the ops that were meant.
//
//   GATHER_ND(x[1,4,8,12], at[1,4,4,6,4])    =>  STRIDED_SLICE(x)
//   GATHER_ND(x[1,4,8,12], at[1,4,16,24,4])  =>  RESHAPE(TILE(RESHAPE(x, [1,32,12,1]), [1,1,2,2]))
//
// An axis whose positions follow no pattern keeps a GATHER, by that axis's short list alone.

#include <algorithm>
#include <utility>

#include "core/rewrites/gather/factoring.h"
#include "core/rewrites/gather/runs.h"

namespace litefit::rewrites {
namespace {

using ir::Times;
using Part = Factoring::Part;

// An axis of the table, and what is taken from it.
struct Axis {
  int64_t size = 0;
  // Both empty if it is taken whole.
  std::vector<int64_t> picks;
  std::vector<Run> runs;

  bool is_whole() const { return runs.empty(); }
  bool is_one_slice() const { return runs.size() == 1 && runs[0].stride > 0; }
  bool is_regular() const { return std::ssize(runs) <= kRegularRuns; }
};

// A factoring with the gather's outer and inner axes put around it.
struct Plan {
  std::vector<Axis> axes;
  std::vector<Part> parts;
};

Plan MakePlan(const Gather& gather, absl::Span<const int64_t> rows) {
  Factoring factoring = Factor(rows, gather.indexed(), gather.picked());
  std::vector<Axis> axes;
  for (const int64_t size : gather.outer()) axes.push_back({size});
  for (auto& [size, picks] : factoring.axes) {
    std::vector<Run> runs = SplitIntoRuns(picks, kRegularRuns);
    const bool whole = runs.size() == 1 && runs[0] == Run{.count = size};
    axes.push_back(whole ? Axis{size} : Axis{size, std::move(picks), std::move(runs)});
  }
  for (const int64_t size : gather.inner()) axes.push_back({size});

  Plan plan;
  // The table's own shape needs no reshape, so unit axes that factoring passed over go back in.
  int excess = std::ssize(axes) - kGpuRank;
  if (excess < 0 && gather.table.rank() > std::ssize(axes)) plan.axes.push_back({1});
  for (Axis& axis : axes) {
    if (excess > 0 && axis.is_whole() && !plan.axes.empty() && plan.axes.back().is_whole()) {
      plan.axes.back().size = Times(plan.axes.back().size, axis.size);
      --excess;
    } else {
      plan.axes.push_back(std::move(axis));
    }
  }
  int sources = 1;
  plan.parts.push_back({ElementCount(gather.outer()), 0});
  for (const Part& part : factoring.parts) {
    plan.parts.push_back({part.size, part.source < 0 ? -1 : part.source + 1});
    if (part.source >= 0) ++sources;
  }
  plan.parts.push_back({ElementCount(gather.inner()), sources});
  return plan;
}

// Takes every axis that is one slice with one op, where the rank allows.
Value SliceTogether(Value x, Dims& shape, std::vector<Axis>& axes, Builder& b) {
  if (std::ssize(axes) > kGpuRank || std::ranges::none_of(axes, &Axis::is_one_slice)) return x;
  int first = 0;
  x = ViewForSlicing(x, shape, first, b);
  if (!x) return {};
  Dims begin(x.rank(), 0);
  Dims stride(x.rank(), 1);
  Dims count = x.shape();
  for (size_t i = 0; i < axes.size(); ++i) {
    if (!axes[i].is_one_slice()) continue;
    const Run run = axes[i].runs[0];
    begin[first + i] = run.begin;
    stride[first + i] = run.stride;
    count[first + i] = shape[i] = run.count;
    axes[i] = {run.count};
  }
  return b.StridedSlice(x, begin, stride, count);
}

Value PickFromAxes(Value x, std::vector<Axis> axes, Builder& b) {
  Dims shape;
  for (const Axis& axis : axes) shape.push_back(axis.size);
  x = SliceTogether(x, shape, axes, b);
  for (int i = 0; i < std::ssize(axes); ++i) {
    const Axis& axis = axes[i];
    if (axis.is_whole()) continue;
    int at = i;
    x = ViewForSlicing(x, shape, at, b);
    x = axis.is_regular() ? SliceRuns(x, at, axis.runs, b) : b.Gather(x, b.Ints(axis.picks), at);
    shape[i] = std::ssize(axis.picks);
  }
  return x;
}

// The transposition of lowest rank that puts the parts in order.
struct Transposition {
  explicit Transposition(std::vector<Part> parts) {
    std::erase_if(parts, [](const Part& part) { return part.source < 0 || part.size == 1; });
    std::vector<Part> groups;
    for (size_t i = 0; i < parts.size(); ++i) {
      if (i > 0 && parts[i].source == parts[i - 1].source + 1) {
        groups.back().size = Times(groups.back().size, parts[i].size);
      } else {
        groups.push_back(parts[i]);
      }
    }
    if (std::ssize(groups) < kGpuRank) groups.insert(groups.begin(), {1, -1});
    shape.resize(groups.size());
    for (const Part& group : groups) {
      const auto earlier = [&](const Part& other) { return other.source < group.source; };
      permutation.push_back(std::ranges::count_if(groups, earlier));
      shape[permutation.back()] = group.size;
    }
  }

  bool is_identity() const { return std::ranges::is_sorted(permutation); }

  Dims shape;
  Dims permutation;
};

// TILE puts each multiple just ahead of its axis, so one op makes up to three repeats.
Value Repeat(Value x, const std::vector<Part>& parts, Builder& b) {
  Dims sizes = {1};
  Dims multiples = {1};
  bool after_repeat = false;
  for (const Part& part : parts) {
    const bool repeat = part.source < 0;
    if (repeat && !after_repeat) {
      sizes.push_back(1);
      multiples.push_back(1);
    }
    int64_t& product = repeat ? multiples.back() : sizes.back();
    product = Times(product, part.size);
    after_repeat = repeat;
  }
  while (sizes.size() > 1) {
    const size_t kept = sizes.size() - std::min<size_t>(sizes.size() - 1, kGpuRank - 1);
    const DimSpan inner = DimSpan(sizes).subspan(kept);
    const DimSpan times = DimSpan(multiples).subspan(kept);
    const Dims view = ir::Concat({{ElementCount(DimSpan(sizes).first(kept))}, inner});
    x = b.Tile(Regroup(x, WithRank(view, kGpuRank), b), WithRank(times, kGpuRank));
    sizes[kept - 1] = Times(sizes[kept - 1], Times(ElementCount(inner), ElementCount(times)));
    sizes.resize(kept);
    multiples.resize(kept);
  }
  return x;
}

Candidate FactorIndices(const Node& node, Builder& b, const Request& /*request*/) {
  ASSIGN_OR_RETURN(const Gather gather, ReadGather(node));
  if (gather.row_count() == kUnknown) return Decline("the number of rows is dynamic");
  ASSIGN_OR_RETURN(const std::vector<int64_t> rows, ConstantRows(gather, b));
  const Plan plan = MakePlan(gather, rows);
  const auto keeps_every_row = [&rows](const Axis& axis) {
    return !axis.is_regular() && axis.picks == rows;
  };
  if (std::ranges::any_of(plan.axes, keeps_every_row))
    return Decline("the indices have no pattern");

  Value x = PickFromAxes(gather.table, plan.axes, b);
  if (const Transposition order(plan.parts); !order.is_identity()) {
    x = b.Transpose(Regroup(x, order.shape, b), order.permutation);
  }
  return Regroup(Repeat(x, plan.parts, b), gather.result.shape(), b);
}

}  // namespace

bool IsRegular(const Gather& gather, absl::Span<const int64_t> rows) {
  if (gather.row_count() == kUnknown) return false;
  const Plan plan = MakePlan(gather, rows);
  return std::ranges::all_of(plan.axes, &Axis::is_regular) &&
         ir::Rank(Transposition(plan.parts).shape) <= kGpuRank;
}

extern const Rewrite kFactorIndices = {
    {"factor-indices",
     "Replaces a gather by constant indices with the slices, transposition and tiling that it "
     "amounts to."},
    IsGather,
    FactorIndices,
    Repairs<rules::kGatherConstantIndices>(AnyRule)};

}  // namespace litefit::rewrites
