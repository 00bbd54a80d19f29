// GPU runtimes fuse neighbouring ops into one kernel. That loses a result which is also an output,
// and a long chain reads more textures than one kernel may. A copy in between stops it.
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
  const bool chained = IsBinaryElementwise(operands[kSlot].producer().code()) ||
                       IsUnaryElementwise(operands[kSlot].producer().code());
  if (operands[1 - kSlot].is_constant() || (!chained && operands[0] != operands[1])) {
    return Decline("the operand ends no chain, and is not given twice");
  }
  operands[kSlot] = ThroughOwnKernel(b, operands[kSlot]);
  return b.Rebuild(node, operands);
}

constexpr Label kCopyOperand = {
    "copy-operand", "Copies an operand that is given twice, or that ends a long fused chain."};

}  // namespace

extern const Rewrite kExportCopy = {
    {"export-copy", "Returns a copy of a result that fusion with the next op would lose."},
    AnyOp,
    ExportCopy};
extern const Rewrite kCopyFirstOperand = {kCopyOperand, ir::IsBinaryElementwise, CopyOperand<0>};
extern const Rewrite kCopySecondOperand = {kCopyOperand, ir::IsBinaryElementwise, CopyOperand<1>};

}  // namespace litefit::rewrites
