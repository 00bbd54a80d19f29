// Constant indices with no pattern are still runs of rows, and every runtime slices.
//
//   GATHER(x, [7,8,9,0,4])  =>  CONCATENATION(SLICE(x, 7:10), STRIDED_SLICE(x, 0:5:4))

#include "core/rewrites/gather/normal_form.h"
#include "core/rewrites/gather/runs.h"
#include "litefit/v1/options.pb.h"

namespace litefit::rewrites {
namespace {

constexpr size_t kMaxRunsOnRequest = 2048;

Candidate SliceIndexRuns(const Node& node, Builder& b, const Request& request) {
  ASSIGN_OR_RETURN(const Gather gather, ReadNormalGather(node));
  if (StoredConstant(gather.table)) return Decline("the table is constant");
  ASSIGN_OR_RETURN(const std::vector<int64_t> rows, ConstantRows(gather, b));
  const std::vector<Run> runs = SplitIntoRuns(rows, kMaxRunsOnRequest);
  if (runs.size() > kMaxRunsOnRequest) return Decline("the indices form too many runs");
  if (runs.size() > kMaxCheapRuns && !request.options.require_full_gpu()) {
    return DeclineAloud("it takes hundreds of slices; --require-full-gpu allows that",
                        kNeedsCostlyForms);
  }
  int axis = gather.axis;
  const Value table = ViewForSlicing(gather.table, gather.table.shape(), axis, b);
  return Regroup(SliceRuns(table, axis, runs, b), gather.result.shape(), b);
}

}  // namespace

extern const Rewrite kSliceIndexRuns = {
    {"slice-index-runs", "Replaces a gather by constant indices with one slice per run of them."},
    AnyOf<kGather>,
    SliceIndexRuns,
    Repairs<rules::kGatherConstantIndices, rules::kGatherLastAxis, rules::kGatherUnitBatch>(
        IsGeneral)};

}  // namespace litefit::rewrites
