// GPU runtimes take the rows of FULLY_CONNECTED from the last axis of a tensor of rank 2 to 4, and
// reshape neither its input nor its result.
//
//   FULLY_CONNECTED(x[1,4,4,8], w[10,128])  =>  FULLY_CONNECTED(RESHAPE(x, [1,128]), w)

#include "core/eval/fold.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate PlainFullyConnected(const Node& node, Builder& b, const Request& /*request*/) {
  const Dims& shape = node.output().shape();
  if (shape.empty() || node.op().outputs.size() != 1) return Decline("its result is unusual");

  const Values inputs =
      node.inputs_with(0, b.Reshape(node.input(0), {ir::RowCount(shape), node.input(1).dim(-1)}));
  if (inputs == node.inputs()) return Decline("its input is a matrix already");
  return b.Reshape(b.Rebuild(node, inputs), shape);
}

// GPU kernels take a bias only as a constant, and only beside constant weights.
Candidate SeparateBias(const Node& node, Builder& b, const Request& /*request*/) {
  const int slot = node.code() == kTransposeConv ? 3 : 2;
  const Value bias = node.input(slot);
  if (!bias || bias.type() != Type::kF32 || !bias.is_static())
    return Decline("it has no float bias");
  if (StoredConstant(bias) && (StoredConstant(node.input(1)) || node.code() != kFullyConnected)) {
    return Decline("its bias is a constant that the kernel takes");
  }
  if (!StoredConstant(bias) && bias.producer() &&
      eval::FoldSupport(bias.producer()) == ops::Support::kExact) {
    return Decline("its bias is to be folded");
  }
  // The CPU's convolutions insist on one.
  const Values inputs = node.inputs_with(
      slot, node.code() == kFullyConnected ? Value() : b.Filled({bias.element_count()}, 0));
  const ir::Activation activation = node.activation();
  return b.Emit(
      kAdd, {b.Rebuild(node, inputs, node.attributes().Without(opt::kActivation)), b.Flatten(bias)},
      {opt::kActivation(activation)});
}

}  // namespace

extern const Rewrite kPlainFullyConnected = {
    {"plain-fully-connected", "Reshapes the input of FULLY_CONNECTED to a matrix beforehand."},
    AnyOf<kFullyConnected>,
    PlainFullyConnected,
    Repairs<rules::kFullyConnectedReshapes, rules::kLastAxisMisplaced,
            rules::kQuantizedWeightsFlatten>(AnyRule)};

extern const Rewrite kSeparateBias = {
    {"separate-bias", "Adds the bias of a product or a convolution with an op of its own.",
     Fidelity::kRounding},
    AnyOf<kFullyConnected, kConv2D, kDepthwiseConv2D, kTransposeConv>,
    SeparateBias,
    Repairs<rules::kRuntimeWeights, rules::kBiasDropped>(IsGeneral)};

}  // namespace litefit::rewrites
