// Slices of one tensor that are joined again only reorder an axis, as a roll or a rotary embedding
// does.
//
//   CONCATENATION(-x[..., 2:4], x[..., 0:2])  =>  MUL(GATHER(x, [2,3,0,1], last axis), [-1,-1,1,1])

#include <algorithm>
#include <optional>
#include <vector>

#include "core/rewrites/rewrite.h"
#include "litefit/v1/options.pb.h"

namespace litefit::rewrites {
namespace {

constexpr int64_t kMaxIndices = 1024;

// What `value` is the negative of, or nothing.
Value Negated(Value value) {
  const Node maker = value.producer();
  if (value.type() != Type::kF32 || !maker || !ops::IsUnderstood(maker)) return {};
  if (maker.code() == kNeg) return maker.input(0);
  const std::optional<analysis::WithNumber> scaling = analysis::ReadScaling(maker);
  return scaling && scaling->number == -1 && scaling->x.shape() == value.shape() ? scaling->x
                                                                                 : Value();
}

// What `part` is cut from along `axis` alone, with its places there added to `indices`.
Value SourceOf(Value part, int axis, Dims& indices) {
  const Node maker = part.producer();
  if (!maker.Is(kSlice, kStridedSlice) || !ops::IsUnderstood(maker)) return {};
  const Value source = maker.input(0);
  const absl::StatusOr<ops::SliceSpec> slice = ops::ReadSlice(maker);
  if (!slice.ok() || source.dim(axis) < 0 || slice->count != part.shape()) return {};
  for (int other = 0; other < source.rank(); ++other) {
    if (other != axis && !slice->whole[other]) return {};
  }
  for (int64_t step = 0; step < part.dim(axis); ++step)
    indices.push_back(slice->begin[axis] + step * slice->stride[axis]);
  return source;
}

// Some runtimes take constant indices only once an op has made them.
template <bool kHidesIndices>
Candidate JoinAsGather(const Node& join, Builder& b, const Request& request) {
  if (request.options.gather_strategy() > v1::GATHER_STRATEGY_AUTO)
    return Decline("--gather-strategy would take it apart again");
  const Value result = join.output();
  const int axis = NormalAxis(join.option(opt::kAxis), result.rank()).value_or(0);
  if (!analysis::IsPlain(join, kConcatenation) || result.dim(axis) < 0 || result.is_quantized() ||
      result.dim(axis) > kMaxIndices)
    return Decline("it is not a short axis of a fixed size");
  Value source;
  Dims indices;
  std::vector<double> signs;
  for (const Value& part : join.inputs()) {
    const Value positive = Negated(part);
    const Value own = SourceOf(positive ? positive : part, axis, indices);
    if (!own || (source && own != source)) return Decline("the parts are no slices of one tensor");
    source = own;
    signs.resize(indices.size(), positive ? -1 : 1);
  }
  Value places = b.Ints(indices);
  if (kHidesIndices) places = b.Emit(kConcatenation, {places}, {opt::kAxis(0)});
  const Value gathered = b.Gather(source, places, axis);
  if (std::ranges::count(signs, -1) == 0) return gathered;
  Dims shape(result.rank(), 1);
  shape[axis] = result.dim(axis);
  return b.Emit(gathered * b.Floats(shape, signs));
}

constexpr Label kLabel = {"join-as-gather",
                          "Reorders an axis with one GATHER, in place of slices that are joined."};

}  // namespace

extern const Rewrite kJoinAsGather = {kLabel, AnyOf<kConcatenation>, JoinAsGather<false>,
                                      kCleansUp};
extern const Rewrite kJoinAsHiddenGather = {kLabel, AnyOf<kConcatenation>, JoinAsGather<true>,
                                            kCleansUp};

}  // namespace litefit::rewrites
