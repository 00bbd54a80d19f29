// An elementwise op joins the kernel before it only if its other operand is ready by then, and only
// if no kernel that moves data lies between.
//
//   y = LAYER(x), z = LAYER(x), y * z   =>  z = LAYER(x), y = LAYER(x), y * z
//   GELU(TRANSPOSE(y))                  =>  TRANSPOSE(GELU(y))
//   TRANSPOSE(part of a split * 0.5)    =>  TRANSPOSE(part) * 0.5

#include <optional>
#include <vector>

#include "core/rewrites/layout.h"

namespace litefit::rewrites {
namespace {

constexpr int kMaxChain = 8;

// The ops that lead to `value` alone, made again at the builder's place, back to one that computes.
Value Delayed(Value value, Builder& b, int ops_left = kMaxChain) {
  const Node maker = value.producer();
  if (!maker || ops_left == 0 || !value.sole_user() || maker.outputs().size() != 1 ||
      !ops::IsUnderstood(maker) || value.graph().HasSideEffects(maker.op()) ||
      StoredConstant(value))
    return value;
  Values inputs = maker.inputs();
  if (IsPointwise(maker.code()) || ops::IsReshape(maker.code())) {
    for (Value& input : inputs) input = Delayed(input, b, ops_left - 1);
  }
  return b.Rebuild(maker, inputs);
}

template <int kSlot>
Candidate DelayOperand(const Node& node, Builder& b, const Request& /*request*/) {
  const Value operand = node.input(kSlot);
  if (!node.input(1 - kSlot).producer() || StoredConstant(node.input(1 - kSlot)) ||
      operand.shape() != node.output().shape())
    return Decline("it waits for no other op");
  const Value delayed = Delayed(operand, b);
  if (delayed == operand) return Decline("other ops read the operand too");
  return b.Rebuild(node, node.inputs_with(kSlot, delayed));
}

Candidate ComputeBeforeMoving(const Node& node, Builder& b, const Request& /*request*/) {
  std::vector<Node> moves;
  Value x = node.input(0);
  for (; moves.size() < kMaxChain && x.sole_user(); x = x.producer().input(0)) {
    const Node move = x.producer();
    if ((!move.Is(kTranspose) && !ops::IsReshape(move.code())) || !ops::IsUnderstood(move)) break;
    moves.push_back(move);
  }
  if (moves.empty() || x.type() != Type::kF32 || node.output().type() != Type::kF32)
    return Decline("it follows no reshape or transpose of floats");
  x = b.Rebuild(node, {x});
  for (auto move = moves.rbegin(); move != moves.rend(); ++move)
    x = b.Rebuild(*move, move->inputs_with(0, x));
  return x;
}

Candidate ScaleAfterMoving(const Node& transpose, Builder& b, const Request& /*request*/) {
  const Value scaled = transpose.input(0);
  const std::optional<analysis::WithNumber> scaling = analysis::ReadScaling(scaled.producer());
  if (!scaling || !scaled.producer().Is(kMul) || scaled.type() != Type::kF32 ||
      scaling->x.shape() != scaled.shape())
    return Decline("it follows no product with one number");
  return b.Emit(b.Rebuild(transpose, transpose.inputs_with(0, scaling->x)) * scaling->number);
}

constexpr Label kLabel = {"chain-ops",
                          "Reorders ops, so that an elementwise one joins the kernel before it."};

}  // namespace

extern const Rewrite kDelayFirstOperand = {kLabel, ops::IsBinaryElementwise, DelayOperand<0>,
                                           kCleansUp};
extern const Rewrite kDelaySecondOperand = {kLabel, AnyOf<kAdd, kMul>, DelayOperand<1>, kCleansUp};
extern const Rewrite kScaleAfterMoving = {kLabel, AnyOf<kTranspose>, ScaleAfterMoving, kCleansUp};
extern const Rewrite kComputeBeforeMoving = {kLabel, ops::IsUnaryElementwise, ComputeBeforeMoving,
                                             kCleansUp};

}  // namespace litefit::rewrites
