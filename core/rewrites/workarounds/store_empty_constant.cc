// A runtime takes a tensor with no elements for a constant only if the file gives it a buffer.
//
//   RESHAPE(x, an empty shape with no buffer)  =>  RESHAPE(x, an empty constant)

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate StoreEmptyConstant(const Node& node, Builder& b, const Request& /*request*/) {
  const auto lacks_buffer = [&](TensorId id) {
    return Value(node.graph(), id).tensor().lacks_buffer;
  };
  if (std::ranges::none_of(node.op().inputs, lacks_buffer))
    return Decline("its constants are stored");
  Values inputs = node.inputs();
  for (Value& input : inputs) {
    if (!lacks_buffer(input.id())) continue;
    Tensor stored = input.tensor();
    stored.lacks_buffer = false;
    stored.extras = nullptr;
    input = b.Constant(std::move(stored));
  }
  return b.RebuildAll(node, inputs);
}

}  // namespace

extern const Rewrite kStoreEmptyConstant = {
    {"store-empty-constant", "Gives a constant with no elements a buffer."},
    AnyOp,
    StoreEmptyConstant,
    Repairs<rules::kDynamicTensor, rules::kEmptyTensor>(IsGeneral)};

}  // namespace litefit::rewrites
