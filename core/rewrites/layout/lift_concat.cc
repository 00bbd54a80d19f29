// GPU runtimes join tensors of rank 4 at most, and take constant parts only at that rank. PACK is a
// concatenation along a new axis of size 1.
//
//   PACK(a[1,10,10,128], b, axis 3)  =>  RESHAPE(CONCATENATION(a[1,100,1,128], b, axis 2))

#include "core/rewrites/layout.h"

namespace litefit::rewrites {
namespace {

Candidate LiftConcat(const Node& node, Builder& b, const Request& /*request*/) {
  const Value whole = node.output();
  const std::optional<int> axis = ops::ReadPartsAxis(node);
  if (!axis) return Decline("it joins scalars");
  const bool packs = node.code() == kPack;
  const Layout layout(whole.shape(), AlongAxis(whole.rank(), *axis));
  Values parts;
  for (const Value& part : node.inputs()) {
    Dims shape = whole.shape();
    shape[*axis] = packs ? 1 : part.dim(*axis);
    if (shape[*axis] != 0) parts.push_back(b.Reshape(part, layout.Shape(shape)));
  }
  if (parts.empty() || parts == node.inputs()) return Decline("it has this layout already");
  Attributes attributes = packs ? Attributes() : node.attributes();
  attributes.Set(opt::kAxis, layout.Axis(*axis));
  return b.Reshape(b.EmitAs(whole.tensor(), kConcatenation, parts, attributes), whole.shape());
}

}  // namespace

extern const Rewrite kLiftConcat = {
    {"lift-concat", "Writes CONCATENATION or PACK as a concatenation at rank 4."},
    AnyOf<kConcatenation, kPack>,
    LiftConcat,
    Repairs<rules::kConstantRank, rules::kEmptyTensor>(AnyRule)};

}  // namespace litefit::rewrites
