// The CPU ignores a fused TANH or SIGN_BIT that the GPU applies, and the GPU ignores any activation
// of TRANSPOSE_CONV.
//
//   ADD(a, b) with TANH           =>  ADD(a, b)
//   TRANSPOSE_CONV(x) with RELU   =>  RELU(TRANSPOSE_CONV(x))

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

constexpr auto kActivates = AnyOf<kAdd, kSub, kMul, kDiv, kConv2D, kDepthwiseConv2D,
                                  kFullyConnected, kTransposeConv, kAveragePool2D, kMaxPool2D>;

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
  using ir::Activation;
  for (const auto& [fused, code] : {std::pair(Activation::kRelu, kRelu),
                                    {Activation::kReluN1To1, kReluN1To1},
                                    {Activation::kRelu6, kRelu6}}) {
    if (node.activation() == fused) return b.Emit(code, {WithoutActivation(node, b)});
  }
  return Decline("it clamps nothing");
}

}  // namespace

extern const Rewrite kDropIgnoredActivation = {
    {"drop-ignored-activation", "Removes a fused activation that the CPU ignores."},
    kActivates,
    DropActivation,
    Repairs<rules::kIgnoredActivation>(IsGeneral)};
extern const Rewrite kSeparateActivation = {
    {"separate-activation", "Applies a fused activation with an op of its own."},
    kActivates,
    SeparateActivation,
    Repairs<rules::kTransposeConvActivation, rules::kClampFromZero>(IsGeneral)};

}  // namespace litefit::rewrites
