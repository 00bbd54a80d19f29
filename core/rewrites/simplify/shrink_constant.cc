// Converters broadcast constants ahead of time. As a scalar again, such a constant is lined up
// rightly whatever the ranks.
//
//   LESS(x[4,100], zeros[4,100])  =>  LESS(x, 0)

#include <cstring>

#include "core/rewrites/layout.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate ShrinkConstant(const Node& node, Builder& b, const Request& /*request*/) {
  const int slot = node.input(0).is_constant() ? 0 : 1;
  const Tensor& constant = node.input(slot).tensor();
  if (!HasPlainData(constant) || constant.rank() == 0 || ElementCount(constant.shape) == 0 ||
      node.input(1 - slot).shape() != node.output().shape() ||
      (constant.quantization && !constant.quantization->per_tensor())) {
    return Decline("it has no constant that the other operand covers");
  }
  const size_t width = ByteWidth(constant.type);
  const char* data = constant.data.data();
  if (std::memcmp(data, data + width, StoredBytes(constant) - width) != 0) {
    return Decline("the constant's elements differ");
  }
  Tensor scalar = MakeConstant(constant.type, {}, Buffer::Own({data, width}));
  scalar.quantization = constant.quantization;
  return b.Rebuild(node, node.inputs_with(slot, b.Constant(std::move(scalar))));
}

}  // namespace

extern const Rewrite kShrinkConstant = {
    {"shrink-constant", "Replaces a constant operand whose elements are all equal by a scalar."},
    [](OpCode code) { return ops::IsBinaryElementwise(code) && code != kPrelu && code != kPow; },
    ShrinkConstant,
    Repairs<rules::kBroadcastConstantBatch>(MayRestOnOperands)};

}  // namespace litefit::rewrites
