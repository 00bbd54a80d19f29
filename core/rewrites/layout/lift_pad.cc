// GPU runtimes pad rightly only at rank 4, and not along the first axis.
//
//   PAD(x[32,400], [[0,0],[56,56]])  =>  RESHAPE(PAD(x[1,1,32,400], ...), [32,512])

#include "core/rewrites/layout.h"

namespace litefit::rewrites {
namespace {

Candidate LiftPad(const Node& node, Builder& b, const Request& /*request*/) {
  const absl::StatusOr<ops::Padding> padding = ops::ReadPadding(node);
  if (!padding.ok()) return Decline("its paddings are known only at run time");
  const Value x = node.input(0);
  std::vector<bool> touched(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    touched[axis] = padding->before[axis] + padding->after[axis] > 0;
  }
  const Dims& shape = node.output().shape();
  const Value padded = EmitAxiswise(b, x, touched, shape, [&](Value y, const Layout& layout) {
    const Dims before = layout.Spread(padding->before, 0);
    const Dims after = layout.Spread(padding->after, 0);
    std::vector<int64_t> pairs;
    for (int axis = 0; axis < layout.rank(); ++axis) {
      pairs.insert(pairs.end(), {before[axis], after[axis]});
    }
    Values inputs = node.inputs_with(0, y);
    inputs[1] = b.Ints({layout.rank(), 2}, pairs);
    return b.Rebuild(node, inputs);
  });
  return b.Reshape(padded, shape);
}

}  // namespace

extern const Rewrite kLiftPad = {{"lift-pad", "Pads at rank 4, and never along the first axis."},
                                 AnyOf<kPad, kPadv2, kMirrorPad>,
                                 LiftPad,
                                 Repairs<rules::kPadFirstAxis, rules::kMirrorPadBatch>(AnyRule)};

}  // namespace litefit::rewrites
