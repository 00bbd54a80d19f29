// A runtime that cannot build a gather by constant indices takes them once an op has made them.
//
//   GATHER(x, ids)  =>  GATHER(x, CONCATENATION(ids))
//                   =>  GATHER(x, CAST(RESHAPE(CONCATENATION(ids as f32[N,1,1,1]))))
//
// The second form is for a runtime that has no integer ops.

#include "core/rewrites/gather/factoring.h"
#include "core/rewrites/gather/normal_form.h"

namespace litefit::rewrites {
namespace {

// A larger result is better gathered on each inference than stored.
constexpr int64_t kMaxFoldedBytes = int64_t{16} << 20;

template <Type kCarrier>
Candidate HideIndices(const Node& node, Builder& b, const Request& request) {
  ASSIGN_OR_RETURN(const Gather gather, ReadNormalGather(node));
  ASSIGN_OR_RETURN(const std::vector<int64_t> rows, ConstantRows(gather, b));
  if (rows.size() == 1) return Decline("one index needs no hiding");
  const Value constant = StoredConstant(gather.table);
  if (constant && StoredBytes(gather.result.tensor()) <= kMaxFoldedBytes) {
    return Decline("it can be folded");
  }
  const bool can_slice =
      !constant && gather.table.is_static() && request.settings.denied_ops.empty();
  if (can_slice && IsRegular(gather, rows)) return Decline("a few slices do the same");

  Value ids = gather.indices;
  if (kCarrier == Type::kF32) {
    if (!CountsExactlyInFloats(gather.row_count(), request)) {
      return Decline("the GPU's floats cannot hold every row number");
    }
    ids = b.Constant(MakeInts(kCarrier, {std::ssize(rows), 1, 1, 1}, rows));
  }
  ids = b.Emit(kConcatenation, {ids}, {opt::kAxis(0)});
  return GatherLike(gather, {gather.table, b.Cast(b.Flatten(ids), Type::kI32), gather.axis}, b);
}

constexpr Label kLabel = {
    "hide-constant-indices",
    "Passes a gather's constant indices through an op, for a runtime that needs runtime ones."};

}  // namespace

extern const Rewrite kHideIndices = {kLabel, AnyOf<kGather>, HideIndices<Type::kI32>,
                                     Repairs<rules::kGatherConstantIndices>(IsGeneral)};
extern const Rewrite kHideIndicesAsFloats = {kLabel, AnyOf<kGather>, HideIndices<Type::kF32>,
                                             Repairs<rules::kGatherConstantIndices>(IsGeneral)};

}  // namespace litefit::rewrites
