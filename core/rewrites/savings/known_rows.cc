// Ids that are read from a table of equal numbers are known, as BERT's token types are.
//
//   GATHER(rows, GATHER([0,0,0,0], places))  =>  TILE(row 0)

#include <optional>

#include "core/analysis/gather.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate KnownRows(const Node& node, Builder& b, const Request& /*request*/) {
  const analysis::Gather gather = analysis::Gather::Of(node);
  const Node source = analysis::SkipViews(gather.indices).producer();
  if (!analysis::IsGather(source.code()) || !ops::IsUnderstood(source) || gather.depth != 1 ||
      gather.is_batched() || !gather.result.is_static() || !gather.table.is_static() ||
      gather.table.type() != Type::kF32 || gather.result.type() != Type::kF32)
    return Decline("it does not read floats by ids from another table");
  const std::optional<double> id = analysis::UniformValue(analysis::Gather::Of(source).table);
  if (!id || *id < 0 || *id >= static_cast<double>(gather.row_count()))
    return Decline("the ids differ");
  const Value row = b.SliceAxis(gather.table, gather.axis, static_cast<int64_t>(*id), 1);
  const Dims shape = ir::Concat({gather.outer(), Dims(gather.picked().size(), 1), gather.inner()});
  return b.BroadcastTo(b.Reshape(row, shape), gather.result.shape());
}

}  // namespace

extern const Rewrite kKnownRows = {
    {"known-rows", "Takes the one row that ids from a table of equal numbers can name."},
    analysis::IsGather,
    KnownRows,
    kCleansUp,
    eval::Seeds::kNone};

}  // namespace litefit::rewrites
