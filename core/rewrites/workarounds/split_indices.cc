// The delegate keeps constant indices in one row of a texture, which the frames of a sound outgrow.
//
//   GATHER(x, ids[20000])  =>  CONCATENATION(GATHER(x, ids[:16384]), GATHER(x, ids[16384:]))

#include <algorithm>

#include "core/analysis/gather.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

constexpr int64_t kMaxParts = 64;

Candidate SplitIndices(const Node& node, Builder& b, const Request& request) {
  const analysis::Gather gather = analysis::Gather::Of(node);
  if (!gather.indices.is_constant() || gather.indices.rank() != 1 || gather.batch_dims != 0)
    return Decline("its indices are not a constant list");
  const int64_t count = gather.indices.dim(0);
  const int64_t each = request.limits().texture_side;
  if (count <= each || count / each >= kMaxParts) return Decline("no few parts of it would fit");
  Values parts;
  for (int64_t first = 0; first < count; first += each) {
    const Value ids = b.SliceAxis(gather.indices, 0, first, std::min(each, count - first));
    parts.push_back(b.Gather(gather.table, ids, gather.axis));
  }
  return b.Concat(parts, gather.axis);
}

}  // namespace

extern const Rewrite kSplitIndices = {
    {"split-indices", "Gathers by a long list of constants a part at a time."},
    AnyOf<kGather>,
    SplitIndices,
    Repairs<rules::kConstantTooLong>()};

}  // namespace litefit::rewrites
