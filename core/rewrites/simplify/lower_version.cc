// Runtimes cap the version of each op, and converters often stamp a higher one than its operands
// need.
//
//   SLICE.v5(x[1,100,32,4])  =>  SLICE.v1(x)

#include "core/ops/versions.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate LowerVersion(const Node& node, Builder& b, const Request& /*request*/) {
  if (node.op().version <= 1) return Decline("its version is the lowest");
  const std::optional<int32_t> needed = ops::RequiredVersion(node.graph(), node.op());
  if (!needed || *needed >= node.op().version) return Decline("its operands need this version");
  return b.Rebuild(node, node.inputs());
}

}  // namespace

extern const Rewrite kLowerVersion = {
    {"lower-version", "Gives an op the lowest version that its operands need."},
    AnyOp,
    LowerVersion};

}  // namespace litefit::rewrites
