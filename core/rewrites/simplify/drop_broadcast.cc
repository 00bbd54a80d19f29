// An elementwise op broadcasts by itself, whatever the sizes.
//
//   MUL(x[1,2,N,4], BROADCAST_TO(y[1,2,1,4], [1,2,N,4]))  =>  MUL(x, y)

#include <vector>

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate DropBroadcast(const Node& node, Builder& b, const Request& /*request*/) {
  const Value wide = node.output();
  const std::vector<Node> users = wide.users();
  if (wide.is_graph_output() || users.size() > ir::kMaxFanOut)
    return Decline("its result is needed");
  for (const Node& user : users) {
    Values operands = user.inputs();
    if (!ops::IsBinaryElementwise(user.code()) || user.code() == kPrelu || !ops::IsUnderstood(user))
      return Decline("an op that does not broadcast reads it");
    const int slot = operands[0] == wide ? 0 : 1;
    const Dims shape = user.output().tensor().written_shape();
    if (operands[1 - slot] == wide || operands[1 - slot].tensor().written_shape() != shape ||
        !IsStatic(shape))
      return Decline("the other operand does not span the result");

    operands[slot] = b.Lift(node.input(0), ir::Rank(shape));
    b.Replace(user.output(), b.Rebuild(user, operands));
  }
  return NewOutputs();
}

}  // namespace

extern const Rewrite kDropBroadcast = {
    {"drop-broadcast", "Leaves a broadcast to the elementwise ops that read it."},
    AnyOf<kBroadcastTo>,
    DropBroadcast,
    Repairs<rules::kUnsupportedOp>(IsGeneral)};

}  // namespace litefit::rewrites
