// GPU runtimes multiply rightly only matrices that are not marked as transposed, one for one along
// a batch at rank 4, or by one constant matrix of rank 2 on the right.
//
//   BATCH_MATMUL(a, b, adj_y)             =>  BATCH_MATMUL(a, TRANSPOSE(b))
//   BATCH_MATMUL(a[1,4,5,6], b[1,1,6,7])  =>  BATCH_MATMUL(a, TILE(b, [1,4,1,1]))
//   BATCH_MATMUL(c, x)                    =>  TRANSPOSE(FULLY_CONNECTED(TRANSPOSE(x), c))

#include <algorithm>

#include "core/rewrites/layout.h"

namespace litefit::rewrites {
namespace {

DimSpan Batch(Value x) { return DimSpan(x.shape()).first(std::max(x.rank() - 2, 0)); }

Value Transposed(Builder& b, Value x) {
  if (x.rank() < 2) return b.Fail(Decline("an operand is not a matrix"));
  Dims permutation = ir::Iota(x.rank());
  std::swap(permutation[x.rank() - 1], permutation[x.rank() - 2]);
  return b.Transpose(x, permutation);
}

Value Operand(Builder& b, const Node& node, int slot, bool transposed = false) {
  const bool adjoint = node.option(slot == 0 ? opt::kAdjX : opt::kAdjY);
  return adjoint != transposed ? Transposed(b, node.input(slot)) : node.input(slot);
}

Value Multiply(Builder& b, const Node& node, Value left, Value right) {
  return b.Rebuild(node, {left, right}, node.attributes().Without(opt::kAdjX, opt::kAdjY));
}

// x with its matrices repeated over `batch`, and that batch merged into the second axis of four.
Value OverBatch(Builder& b, Value x, DimSpan batch) {
  const Dims matrix = {x.dim(-2), x.dim(-1)};
  const Value whole = b.BroadcastTo(x, ir::Concat({batch, matrix}));
  return b.Reshape(whole, ir::Concat({{1, ElementCount(batch)}, matrix}));
}

Candidate ExplicitTransposes(const Node& node, Builder& b, const Request& /*request*/) {
  const Value left = Operand(b, node, 0);
  const Value right = Operand(b, node, 1);
  if (Values{left, right} == node.inputs()) return Decline("no operand is transposed");
  return Multiply(b, node, left, right);
}

Candidate PlainBatch(const Node& node, Builder& b, const Request& /*request*/) {
  const DimSpan batch = Batch(node.output());
  Value left = node.input(0);
  Value right = node.input(1);
  if (StoredConstant(right) && ElementCount(Batch(right)) == 1) {
    right = b.Reshape(right, {right.dim(-2), right.dim(-1)});
    if (left.rank() != 3) left = OverBatch(b, left, batch);
  } else {
    // A dynamic axis may turn out to be broadcast, which merging it with another would hide.
    if (!IsStatic(batch) && std::ranges::count(batch, 1) + 1 < ir::Rank(batch)) {
      return DeclineAloud("its batch is dynamic; --input-shape or --pin-shapes fixes that");
    }
    left = OverBatch(b, left, batch);
    right = OverBatch(b, right, batch);
  }
  if (Values{left, right} == node.inputs()) return Decline("it has this form already");
  return b.Reshape(b.Rebuild(node, {left, right}), node.output().shape());
}

Candidate ConstantToTheRight(const Node& node, Builder& b, const Request& /*request*/) {
  const Value constant = node.input(0);
  if (!StoredConstant(constant) || StoredConstant(node.input(1))) {
    return Decline("the left side is not its one constant");
  }
  const Value x = Operand(b, node, 1, /*transposed=*/true);
  Value product;
  if (ElementCount(Batch(constant)) == 1 && constant.type() == Type::kF32) {
    const Value weights = Operand(b, node, 0);
    product = b.Emit(kFullyConnected,
                     {x, b.Reshape(weights, {weights.dim(-2), weights.dim(-1)}), Value()},
                     {opt::kKeepNumDims(true)});
  } else {
    product = Multiply(b, node, x, Operand(b, node, 0, /*transposed=*/true));
  }
  return b.Reshape(Transposed(b, product), node.output().shape());
}

// The copy is made on each inference, and costs less than the product that reads it.
Candidate CopyMatrices(const Node& node, Builder& b, const Request& /*request*/) {
  const DimSpan batch = Batch(node.output());
  const int64_t count = ElementCount(batch);
  if (!node.input(1).is_constant() || ElementCount(Batch(node.input(1))) < 2 || count < 2) {
    return Decline("the right side is not a batch of constant matrices");
  }
  const Value matrices = OverBatch(b, node.input(1), batch);
  const Value copy =
      b.Concat({b.SliceAxis(matrices, 1, 0, 1), b.SliceAxis(matrices, 1, 1, count - 1)}, 1);
  const Value product = b.Rebuild(node, {OverBatch(b, node.input(0), batch), copy});
  return b.Reshape(product, node.output().shape());
}

}  // namespace

extern const Rewrite kCopyMatrices = {
    {"copy-matrices", "Copies a batch of constant matrices, so that they count as runtime data."},
    AnyOf<kBatchMatmul>,
    CopyMatrices,
    Repairs<rules::kConstantRank, rules::kMatmulAdjoint, rules::kMatmulBroadcast>(IsGeneral)};

extern const Rewrite kExplicitTransposes = {
    {"explicit-transposes", "Transposes the operands of BATCH_MATMUL with ops of their own."},
    AnyOf<kBatchMatmul>,
    ExplicitTransposes,
    Repairs<rules::kMatmulAdjoint, rules::kMatmulBroadcast>(IsGeneral)};

extern const Rewrite kPlainMatmulBatch = {
    {"plain-matmul-batch", "Gives both sides of BATCH_MATMUL the same batch, at rank 4."},
    AnyOf<kBatchMatmul>,
    PlainBatch,
    Repairs<rules::kMatmulBroadcast>(AnyRule)};

extern const Rewrite kMatmulConstantRight = {
    {"matmul-constant-right", "Transposes a product, to put its constant on the right.",
     Fidelity::kRounding},
    AnyOf<kBatchMatmul>,
    ConstantToTheRight,
    Repairs<rules::kConstantData, rules::kMatmulAdjoint, rules::kMatmulBroadcast>(IsGeneral)};

}  // namespace litefit::rewrites
