// GPU runtimes fuse neighbouring ops into one kernel. That loses a result which is also an output,
// and a long chain reads more textures than one kernel may. A copy in between stops it. It also
// clears the spare channels that round the last axis up to a multiple of 4.
//
//   y = ABS(x), returned and read by TANH  =>  t = ABS(x), TANH(t), y = RESHAPE(t)
//   ADD(chain, z)                          =>  ADD(RESHAPE(TRANSPOSE(RESHAPE(chain))), z)

#include <algorithm>
#include <vector>

#include "core/ir/op_traits.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate ExportCopy(const Node& node, Builder& b, const Request& request) {
  const Value result = node.output();
  if (node.op().outputs.size() != 1) return Decline("it has several results");
  std::vector<Node> fused;
  for (const Node& user : result.users()) {
    if (!request.IsRefused(node.graph(), user.id())) fused.push_back(user);
  }
  const bool leaves = result.is_graph_output() || result.users().size() > 1;
  if (!leaves || fused.size() != 1 || !fused.front().IsUnderstood()) {
    return Decline("its result does not both leave the GPU and feed one op there");
  }
  const Value inner = b.Rebuild(node, node.inputs()).front();
  b.Replace(result, b.Copy(inner, result.shape()));
  Values operands = fused.front().inputs();
  std::ranges::replace(operands, result, inner);
  const Values results = b.Rebuild(fused.front(), operands);
  for (size_t slot = 0; slot < results.size(); ++slot) {
    b.Replace(fused.front().output(slot), results[slot]);
  }
  return NewOutputs();
}

// Transposing an axis of size 1 moves nothing, but no runtime sees that and drops it.
Value ThroughOwnKernel(Builder& b, Value x) {
  if (x.rank() == 0) return b.Fail(Decline("it is a scalar"));
  const int64_t rows = ir::ElementCount(DimSpan(x.shape()).first(x.rank() - 1));
  return b.Reshape(b.Transpose(b.Reshape(x, {1, 1, rows, x.dim(-1)}), {0, 2, 1, 3}), x.shape());
}

template <int kSlot>
Candidate CopyOperand(const Node& node, Builder& b, const Request& /*request*/) {
  Values operands = node.inputs();
  const Value operand = node.input(kSlot);
  const bool repeated = std::ranges::count(operands, operand) > 1;
  if (!operand || ir::StoredConstant(operand) || (!operand.producer() && !repeated)) {
    return Decline("no op makes the operand, and it is not given twice");
  }
  operands[kSlot] = ThroughOwnKernel(b, operand);
  return b.Rebuild(node, operands);
}

Candidate CopyResult(const Node& node, Builder& b, const Request& /*request*/) {
  if (node.output().users().size() != 1) return Decline("its result does not feed just one op");
  return ThroughOwnKernel(b, b.Rebuild(node, node.inputs()).front());
}

bool MayNeedCopies(OpCode code) {
  using enum OpCode;
  return IsBinaryElementwise(code) ||
         AnyOf<kBatchMatmul, kConcatenation, kConv2D, kFullyConnected, kMean, kPack, kPad,
               kReduceProd, kSelect, kSelectV2, kSum>(code);
}

constexpr Label kCopyOperand = {"copy-operand",
                                "Copies an operand that is given twice, ends a long fused chain, "
                                "or has unclean spare channels."};

}  // namespace

extern const Rewrite kExportCopy = {
    {"export-copy", "Returns a copy of a result that fusion with the next op would lose."},
    AnyOp,
    ExportCopy};
extern const Rewrite kCopyFirstOperand = {kCopyOperand, MayNeedCopies, CopyOperand<0>};
extern const Rewrite kCopySecondOperand = {kCopyOperand, MayNeedCopies, CopyOperand<1>};
extern const Rewrite kCopyResult = {
    {"copy-result", "Copies a result, so that its op is not merged into the next."},
    AnyOf<OpCode::kAdd, OpCode::kConcatenation, OpCode::kPad, OpCode::kPadv2>,
    CopyResult};

}  // namespace litefit::rewrites
