// GPU runtimes know only RESHAPE, and only with a constant shape. One dynamic dimension needs no
// arithmetic: it is what the others leave.
//
//   SQUEEZE(x), EXPAND_DIMS(x), RESHAPE(x, PACK(batch, 172, 88))  =>  RESHAPE(x, [-1,172,88])

#include <algorithm>

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

constexpr int kMaxShapeOps = 32;

// Whether the value follows from shapes alone. Only then does the recorded result hold for any
// data.
bool FollowsFromShapes(Value value, int& ops_left) {
  const Node maker = value.producer();
  if (!value || value.is_constant() || maker.Is(kShape, kRank)) return true;
  if (--ops_left < 0 || !ops::IsUnderstood(maker)) return false;
  return std::ranges::all_of(maker.inputs(),
                             [&](Value input) { return FollowsFromShapes(input, ops_left); });
}

// The shape that a RESHAPE is given, as far as it is known.
Dims TargetShape(const Node& node) {
  Dims shape = node.output().shape();
  const int64_t count = node.input(0).element_count();
  if (UnknownDims(shape) != 1 || count <= 0) return shape;
  int64_t& open = *std::ranges::find(shape, kUnknown);
  open = 1;
  open = count / std::max<int64_t>(ElementCount(shape), 1);
  return shape;
}

Candidate PlainReshape(const Node& node, Builder& b, const Request& /*request*/) {
  const bool single =
      node.op().inputs.size() == 1 && node.op().outputs.size() == 1 && !node.has_activation();
  if (!ops::IsReshape(node.code()) && !single) return Decline("it has several parts");
  if (int ops_left = kMaxShapeOps; !FollowsFromShapes(node.input(1), ops_left)) {
    return Decline("its shape depends on data");
  }
  if (node.output().unknown_dims() > 1) {
    return DeclineAloud("two dimensions are dynamic; --input-shape or --pin-shapes fixes them");
  }
  return b.Reshape(node.input(0), TargetShape(node));
}

}  // namespace

extern const Rewrite kPlainReshape = {
    {"plain-reshape", "Writes an op that only changes a shape as RESHAPE with a constant shape."},
    AnyOf<kReshape, kSqueeze, kExpandDims, kPack, kUnpack, kConcatenation>,
    PlainReshape,
    Repairs<rules::kReshapeInt64Shape, rules::kIdleOpDropped, rules::kSingleConcat,
            rules::kConcatWithoutBatch>(IsGeneral)};

}  // namespace litefit::rewrites
