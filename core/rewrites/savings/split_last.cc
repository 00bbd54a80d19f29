// A tensor is cut into parts with one kernel, and as late as can be, so that what each part goes
// through is done once.
//
//   SLICE(x, 0:8), SLICE(x, 8:16)                 =>  SPLIT(x)
//   TRANSPOSE(RESHAPE(part)) for each of SPLIT(x)  =>  SPLIT(TRANSPOSE(RESHAPE(x)))

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "core/rewrites/layout.h"
#include "core/rewrites/savings/parts.h"

namespace litefit::rewrites {
namespace {

constexpr int kMaxSharedMoves = 8;

// Where a slice that cuts `axis` alone begins.
std::optional<int64_t> BeginAlong(const Node& node, int axis) {
  if (!node.Is(kSlice, kStridedSlice) || !ops::IsUnderstood(node)) return std::nullopt;
  const absl::StatusOr<ops::SliceSpec> slice = ops::ReadSlice(node);
  if (!slice.ok() || slice->count != node.output().shape() || slice->stride[axis] != 1)
    return std::nullopt;
  for (int other = 0; other < ir::Rank(slice->count); ++other) {
    if (other != axis && !slice->whole[other]) return std::nullopt;
  }
  return slice->begin[axis];
}

Candidate SlicesAsSplit(const Node& slice, Builder& b, const Request& /*request*/) {
  const Value whole = slice.input(0);
  if (whole.type() != Type::kF32 || !whole.is_static() || whole.rank() != slice.output().rank() ||
      whole.shape() == slice.output().shape() ||
      whole.graph().consumers(whole.id()).size() > kMaxParts)
    return Decline("it is not one of a few slices of floats");
  const auto axis = static_cast<int>(
      std::ranges::mismatch(whole.shape(), slice.output().shape()).in1 - whole.shape().begin());
  std::map<int64_t, Value> by_begin;
  for (const Node& user : whole.users()) {
    if (const std::optional<int64_t> begin = BeginAlong(user, axis))
      by_begin.emplace(*begin, user.output());
  }
  Values olds;
  int64_t end = 0;
  for (const auto& [begin, part] : by_begin) {
    if (begin != end || part.dim(axis) < 1) break;
    end += part.dim(axis);
    olds.push_back(part);
  }
  if (end != whole.dim(axis) || !absl::c_linear_search(olds, slice.output()))
    return Decline("the slices do not cover the axis");
  const Values parts = SplitInto(b, whole, axis, SizesAlong(olds, axis));
  RETURN_IF_ERROR(b.status());
  for (size_t part = 0; part < parts.size(); ++part) b.Replace(olds[part], parts[part]);
  return NewOutputs();
}

// The results of the ops that alone read each part, if all are of this kind.
std::optional<Values> Following(const Values& parts, bool (*is_of_kind)(OpCode)) {
  Values results;
  for (const Value& part : parts) {
    const Node user = part.sole_user();
    if (!is_of_kind(user.code()) || !ops::IsUnderstood(user) || !user.output().is_static())
      return std::nullopt;
    results.push_back(user.output());
  }
  return results;
}

// The axis along which reshaped parts are still parts of one tensor. `outer` elements lay before
// the one that was split.
std::optional<int> AxisAfterReshape(const Values& parts, int64_t outer) {
  const Dims& first = parts.front().shape();
  std::optional<int> found;
  for (int axis = 0; axis < ir::Rank(first); ++axis) {
    const auto lines_up = [&](const Value& part) {
      Dims shape = part.shape();
      if (shape.size() == first.size()) shape[axis] = first[axis];
      return shape == first;
    };
    if (ElementCount(DimSpan(first).first(axis)) == outer && absl::c_all_of(parts, lines_up))
      found = axis;
  }
  return found;
}

// A tensor whose parts are `olds`, once each has had its own permutation, if there are any.
struct Cut {
  Value whole;
  int axis = 0;
  Dims sizes;
  Values olds;
  std::vector<Dims> permutations;
};

bool TakeReshapes(Cut& cut, Builder& b) {
  const std::optional<Values> reshaped = Following(cut.olds, ops::IsReshape);
  const int64_t outer = ElementCount(DimSpan(cut.whole.shape()).first(cut.axis));
  const std::optional<int> axis = reshaped ? AxisAfterReshape(*reshaped, outer) : std::nullopt;
  if (!axis) return false;
  Dims shape = reshaped->front().shape();
  const Dims sizes = SizesAlong(*reshaped, *axis);
  shape[*axis] = absl::c_accumulate(sizes, int64_t{0});
  cut = {b.Reshape(cut.whole, shape), *axis, sizes, *reshaped};
  return true;
}

bool TakeTransposes(Cut& cut, Builder& b) {
  const std::optional<Values> transposed = Following(cut.olds, AnyOf<kTranspose>);
  if (!transposed) return false;
  std::vector<Dims> permutations;
  for (const Value& part : *transposed) {
    const absl::StatusOr<Dims> permutation = ops::ReadPermutation(part.producer());
    if (!permutation.ok()) return false;
    permutations.push_back(*permutation);
  }
  const auto count = [&](const Dims& one) { return std::ranges::count(permutations, one); };
  const Dims shared = std::ranges::max(permutations, {}, count);
  if (count(shared) == std::ssize(permutations)) permutations.clear();
  const Dims inverse = ir::Inverse(shared);
  for (Dims& permutation : permutations) {
    for (int64_t& from : permutation) from = inverse[from];
  }
  cut = {b.Transpose(cut.whole, shared), static_cast<int>(inverse[cut.axis]), cut.sizes,
         *transposed, permutations};
  return true;
}

Candidate SplitLast(const Node& split, Builder& b, const Request& /*request*/) {
  const Value whole = split.input(split.Is(kSplit) ? 1 : 0);
  const Values olds = split.outputs();
  const std::optional<int> axis = ops::ReadPartsAxis(split);
  if (!axis || whole.type() != Type::kF32 || !whole.is_static() || olds.size() < 2 ||
      olds.size() > kMaxParts || whole.element_count() == 0)
    return Decline("it is no split of floats into a few parts");
  Cut cut = {whole, *axis, SizesAlong(olds, *axis), olds};
  for (int step = 0; step < kMaxSharedMoves && cut.permutations.empty() && b.status().ok();
       ++step) {
    if (!TakeReshapes(cut, b) && !TakeTransposes(cut, b)) break;
  }
  if (cut.olds == olds) return Decline("its parts go different ways");
  const Values parts = SplitInto(b, cut.whole, cut.axis, cut.sizes);
  RETURN_IF_ERROR(b.status());
  for (size_t part = 0; part < parts.size(); ++part) {
    b.Replace(cut.olds[part], cut.permutations.empty()
                                  ? parts[part]
                                  : b.Transpose(parts[part], cut.permutations[part]));
  }
  return NewOutputs();
}

}  // namespace

extern const Rewrite kSlicesAsSplit = {
    {"slices-as-split", "Cuts a tensor into its parts with one SPLIT, in place of slices."},
    AnyOf<kSlice, kStridedSlice>,
    SlicesAsSplit,
    kCleansUp};

extern const Rewrite kSplitLast = {
    {"split-last", "Reshapes and transposes a tensor before it is split, not each part after."},
    AnyOf<kSplit, kSplitV>,
    SplitLast,
    kCleansUp};

}  // namespace litefit::rewrites
