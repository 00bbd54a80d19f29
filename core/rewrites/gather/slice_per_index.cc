// A gather from primitive ops alone. Neither GPU runtime takes runtime slice bounds, so only
// --gather-strategy asks for this.
//
//   GATHER(table[V,D], ids[N])
//       =>  RESHAPE(CONCATENATION(STRIDED_SLICE(table[1,V,D], from [0,id,0], [1,1,D] long) for each
//       id))

#include "core/rewrites/gather/normal_form.h"
#include "core/rewrites/gather/runs.h"

namespace litefit::rewrites {
namespace {

constexpr int kLeastRank = 3;
constexpr int64_t kMaxIndices = int64_t{1} << 16;
// About what a slice and its tensors take in memory.
constexpr int64_t kBytesPerSlice = 1024;

Values Unstack(Value matrix, Builder& b) {
  return b.EmitAll(kUnpack, {matrix}, {opt::kAxis(0), opt::kNum(matrix.dim(0))});
}

Value SliceAtRuntime(Value table, Value ids, int axis, Builder& b) {
  const int rank = table.rank();
  Dims unit(rank, 0);
  unit[axis] = 1;
  const Value direction = b.Ints({1, rank}, unit);
  const Value first = b.Emit(b.Reshape(ids, {ids.dim(0), 1}) * direction);
  const Values begins = Unstack(first, b);
  const Value strides = b.Ints(Dims(rank, 1));
  // A slice of a given length has a size that is known at start-up, which GPU runtimes insist on.
  Dims lengths = table.shape();
  lengths[axis] = 1;
  const bool counted = IsStatic(lengths);
  const Values ends =
      counted ? Values(begins.size(), b.Ints(lengths)) : Unstack(b.Emit(first + direction), b);
  const int64_t others = ((int64_t{1} << rank) - 1) & ~(int64_t{1} << axis);
  const Attributes options = counted ? Attributes{opt::kOffset(true)}
                                     : Attributes{opt::kBeginMask(others), opt::kEndMask(others)};
  Values slices;
  for (size_t i = 0; i < begins.size() && b.status().ok(); ++i) {
    slices.push_back(b.Emit(kStridedSlice, {table, begins[i], ends[i], strides}, options));
  }
  return ConcatMany(std::move(slices), axis, b);
}

Candidate SlicePerIndex(const Node& node, Builder& b, const Request& /*request*/) {
  ASSIGN_OR_RETURN(const Gather gather, ReadGather(node));
  const int64_t count = ElementCount(gather.picked());
  if (count == kUnknown) {
    return DeclineAloud("the number of indices is dynamic; --input-shape or --pin-shapes fixes it");
  }
  if (count > kMaxIndices) return DeclineAloud("it has too many indices for one slice each");
  RETURN_IF_ERROR(b.Reserve(count * kBytesPerSlice));
  const Lookup lookup = Normalize(gather, b);
  const Value table = Regroup(lookup.table, WithRank(lookup.table.shape(), kLeastRank), b);
  RETURN_IF_ERROR(b.status());
  const int axis = lookup.axis + table.rank() - lookup.table.rank();
  if (!gather.indices.is_constant()) {
    return Regroup(SliceAtRuntime(table, lookup.rows, axis, b), gather.result.shape(), b);
  }
  ASSIGN_OR_RETURN(const std::vector<int64_t> rows, ConstantRows(gather, b));
  return Regroup(SliceRuns(table, axis, SplitIntoRuns(rows), b), gather.result.shape(), b);
}

}  // namespace

extern const Rewrite kSlicePerIndex = {
    {"slice-per-index", "Replaces a gather with one STRIDED_SLICE per index and a CONCATENATION."},
    IsGather,
    SlicePerIndex};

}  // namespace litefit::rewrites
