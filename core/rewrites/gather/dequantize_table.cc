// A runtime that gathers only from a computed float tensor counts a dequantised constant as one,
// and makes it once, when it loads the model. The file keeps the 8-bit table.
//
//   DEQUANTIZE(GATHER(table[V,D], ids))  =>  GATHER(DEQUANTIZE(table[1,1,V,D]), ids) {axis=2}

#include "core/rewrites/gather/tables.h"
#include "litefit/v1/options.pb.h"

namespace litefit::rewrites {
namespace {

// As float32, such a table takes 64 MiB of a device's memory.
constexpr int64_t kMaxElements = int64_t{1} << 24;

template <bool kWithZeroPoint>
Candidate DequantizeTable(const Node& node, Builder& b, const Request& request) {
  ASSIGN_OR_RETURN(const Gather gather, ReadNormalGather(node));
  const Node dequantize = DequantizerOfRows(gather);
  if (!dequantize) return Decline("the rows are not dequantised from a constant");
  if (HasZeroPoint(gather.table.tensor()) != kWithZeroPoint) return Decline("it rounds otherwise");
  if (gather.table.element_count() > kMaxElements && !request.options.require_full_gpu()) {
    return DeclineAloud(
        "the table would take four times its size in memory; --require-full-gpu allows that",
        kNeedsCostlyForms);
  }
  const Value lifted = b.Reshape(gather.table, LiftedShape(Normalize(gather, b)));
  const Value rows = b.Gather(b.Rebuild(dequantize, {lifted}), gather.indices, kLiftedAxis);
  b.Replace(dequantize.output(), Regroup(rows, dequantize.output().shape(), b));
  return NewOutputs();
}

constexpr absl::string_view kSummary =
    "Gathers from an 8-bit table that the runtime dequantises once, when it loads the model.";

}  // namespace

extern const Rewrite kDequantizeTable = {{"dequantize-table", kSummary},
                                         AnyOf<kGather>,
                                         DequantizeTable<false>,
                                         Repairs<rules::kGatherConstantTable>(IsGeneral)};

extern const Rewrite kDequantizeAsymmetricTable = {
    {"dequantize-asymmetric-table", kSummary, Fidelity::kRounding},
    AnyOf<kGather>,
    DequantizeTable<true>,
    Repairs<rules::kGatherConstantTable>(IsGeneral)};

}  // namespace litefit::rewrites
