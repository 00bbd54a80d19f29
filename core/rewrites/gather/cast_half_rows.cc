// GPU runtimes dequantise float16 only as a constant, but they cast it at any time.
//
//   DEQUANTIZE(GATHER(table: f16, ids))  =>  CAST(GATHER(table, ids), f32)
//   GATHER(DEQUANTIZE(table: f16), ids)  =>  the same

#include <algorithm>

#include "core/rewrites/gather/tables.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate CastHalfRows(const Node& node, Builder& b, const Request& /*request*/) {
  const Value rows = node.input(0);
  if (rows.type() != Type::kF16 || rows.is_constant())
    return Decline("it reads no runtime float16");
  return b.Cast(rows, Type::kF32);
}

Candidate GatherHalfRows(const Node& node, Builder& b, const Request& request) {
  ASSIGN_OR_RETURN(const Gather gather, ReadGather(node));
  if (gather.table.is_constant() || StoredConstant(gather.table).type() != Type::kF16 ||
      gather.indices.is_constant())
    return Decline("it reads no float16 table by runtime indices");
  if (!request.limits().gathers_float16) {
    const bool suits_one = std::ranges::any_of(request.targets, [](const targets::Target* target) {
      return target->limits().gathers_float16;
    });
    constexpr absl::string_view kWhy =
        "one target's older CPU kernels gather no float16; --target can leave it out";
    return suits_one ? DeclineAloud(kWhy, kNeedsFewerTargets) : Decline(kWhy);
  }
  const Lookup lookup = Normalize(gather, b);
  const Value table = StoredConstant(lookup.table);
  if (!table) return Decline("the table has no view of that shape");
  return Regroup(GatherHalves({table, lookup.rows, lookup.axis}, b), gather.result.shape(), b);
}

}  // namespace

extern const Rewrite kCastFloat16 = {
    {"cast-float16", "Widens float16 values that are made at run time with a CAST."},
    AnyOf<kDequantize>,
    CastHalfRows,
    Repairs<rules::kTensorType>(AnyRule)};

extern const Rewrite kGatherFloat16 = {
    {"gather-float16", "Gathers from a float16 table as it is stored, and widens only the rows."},
    IsGather,
    GatherHalfRows,
    Repairs<rules::kGatherFloat16Table>(AnyRule)};

}  // namespace litefit::rewrites
