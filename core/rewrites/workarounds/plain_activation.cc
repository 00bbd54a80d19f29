// The CPU ignores a fused TANH or SIGN_BIT that the GPU applies, and the GPU ignores any activation
// of TRANSPOSE_CONV.
//
//   ADD(a, b) with TANH           =>  ADD(a, b)
//   TRANSPOSE_CONV(x) with RELU   =>  RELU(TRANSPOSE_CONV(x))

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Value WithoutActivation(const Node& node, Builder& b) {
  return b.Rebuild(node, node.inputs(), node.attributes().Without(opt::kActivation));
}

Candidate DropActivation(const Node& node, Builder& b, const Request& /*request*/) {
  if (node.activation() < ir::Activation::kTanh) return Decline("the CPU applies its activation");
  if (node.code() == kFullyConnected && node.input(0).type() == Type::kF32 &&
      node.input(1).is_quantized()) {
    return Decline("the kernel for quantised weights applies every activation");
  }
  return WithoutActivation(node, b);
}

Candidate SeparateActivation(const Node& node, Builder& b, const Request& /*request*/) {
  // By activation.
  constexpr OpCode kClamps[] = {kRelu, kReluN1To1, kRelu6};
  if (!node.has_activation() || node.activation() >= ir::Activation::kTanh)
    return Decline("it clamps nothing");
  return b.Emit(kClamps[static_cast<int>(node.activation()) - 1], {WithoutActivation(node, b)});
}

}  // namespace

extern const Rewrite kDropIgnoredActivation = {
    {"drop-ignored-activation", "Removes a fused activation that the CPU ignores."},
    AnyOf<kAdd, kSub, kMul, kDiv, kConv2D, kDepthwiseConv2D, kFullyConnected, kTransposeConv,
          kAveragePool2D, kMaxPool2D>,
    DropActivation,
    Repairs<rules::kIgnoredActivation>(IsGeneral)};
extern const Rewrite kSeparateActivation = {
    {"separate-activation", "Applies the activation of TRANSPOSE_CONV with an op of its own."},
    AnyOf<kTransposeConv>,
    SeparateActivation,
    Repairs<rules::kTransposeConvActivation>(IsGeneral)};

}  // namespace litefit::rewrites
