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
  const int64_t rows = ir::ElementCount(DimSpan(shape).first(shape.size() - 1));
  Values inputs = node.inputs();
  inputs[0] = b.Reshape(inputs[0], {rows, node.input(1).dim(-1)});
  if (inputs == node.inputs()) return Decline("its input is a matrix already");
  return b.Reshape(b.Rebuild(node, inputs).front(), shape);
}

// GPU kernels take a bias only as a constant, and only beside constant weights.
Candidate SeparateBias(const Node& node, Builder& b, const Request& /*request*/) {
  const int slot = node.code() == kTransposeConv ? 3 : 2;
  const Value bias = node.input(slot);
  if (!bias || bias.type() != Type::kF32 || !bias.is_static())
    return Decline("it has no float bias");
  if (ir::StoredConstant(bias) &&
      (ir::StoredConstant(node.input(1)) || node.code() != kFullyConnected)) {
    return Decline("its bias is a constant that the kernel takes");
  }
  if (!ir::StoredConstant(bias) && bias.producer() &&
      eval::FoldSupport(bias.producer()) == ops::Support::kExact) {
    return Decline("its bias is to be folded");
  }
  Values inputs = node.inputs();
  inputs[slot] = {};
  if (node.code() != kFullyConnected) {
    // The CPU's convolutions insist on one.
    RETURN_IF_ERROR(b.Reserve(StoredBytes(bias.tensor())));
    inputs[slot] =
        b.Constant(ir::MakeConstant(Type::kF32, {bias.element_count()},
                                    Buffer::Own(std::string(StoredBytes(bias.tensor()), '\0'))));
  }
  const ir::Activation activation = node.attributes().Get(opt::kActivation);
  Attributes attributes = node.attributes();
  attributes.Erase(opt::kActivation);
  return b.Emit(kAdd, {b.Rebuild(node, inputs, attributes).front(), b.Flatten(bias)},
                {opt::kActivation(activation)});
}

}  // namespace

extern const Rewrite kPlainFullyConnected = {
    {"plain-fully-connected", "Reshapes the input of FULLY_CONNECTED to a matrix beforehand."},
    AnyOf<kFullyConnected>,
    PlainFullyConnected,
    Repairs<rules::kFullyConnectedReshapes, rules::kLastAxisMisplaced,
            rules::kQuantizedWeightsFlatten>(MayRestOnOperands)};

extern const Rewrite kSeparateBias = {
    {"separate-bias", "Adds the bias of a product or a convolution with an op of its own.",
     Fidelity::kRounding},
    AnyOf<kFullyConnected, kConv2D, kDepthwiseConv2D, kTransposeConv>,
    SeparateBias,
    Repairs<rules::kRuntimeWeights, rules::kBiasDropped>(IsGeneral)};

}  // namespace litefit::rewrites
