// OpenGL multiplies matrices only if the second is a constant. A small product of two computed ones
// is all its terms, summed.
//
//   BATCH_MATMUL(a[H,M,K], b[H,K,N])  =>  SUM(MUL(TILE(b)[H*M,K,N], a[H*M,K,1]), axis 1)

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

constexpr int64_t kMaxTerms = int64_t{1} << 22;

Candidate Apply(const Node& node, Builder& b, const Request& /*request*/) {
  const Value left = node.input(0);
  const Value right = node.input(1);
  const Value result = node.output();
  if (left.type() != Type::kF32 || right.type() != Type::kF32 || StoredConstant(right) ||
      !left.is_static() || !right.is_static() || result.element_count() == 0)
    return Decline("it is no product of computed floats of a fixed size");
  const bool is_layer = node.code() == kFullyConnected;
  if (is_layer && (node.input(2) || node.has_activation()))
    return Decline("its bias and its activation are to be separated first");
  const bool by_rows = is_layer || node.option(opt::kAdjY);
  const int64_t depth = right.dim(by_rows ? -1 : -2);
  const int64_t columns = result.dim(-1);
  const int64_t all_rows = result.element_count() / columns;
  const int64_t matrices = ElementCount(DimSpan(right.shape()).first(right.rank() - 2));
  if (node.option(opt::kAdjX) || left.element_count() != ir::Times(all_rows, depth) ||
      (matrices > 1 && matrices * result.dim(-2) != all_rows))
    return Decline("its operands are to be transposed or broadcast first");
  if (ir::Times(result.element_count(), depth) > kMaxTerms)
    return DeclineAloud("it has more than 4 million terms to hold at once");
  const Dims each = {right.dim(-2), right.dim(-1)};
  const Value copies =
      b.Tile(b.Reshape(right, {1, matrices, each[0], each[1]}), {1, 1, all_rows / matrices, 1});
  const Value terms =
      b.Emit(kMul, {b.Reshape(copies, {1, all_rows, each[0], each[1]}),
                    b.Reshape(left, {1, all_rows, by_rows ? 1 : depth, by_rows ? depth : 1})});
  return b.Reshape(b.Reduce(kSum, terms, {by_rows ? 3 : 2}), result.shape());
}

}  // namespace

extern const Rewrite kMatmulBySums = {
    {"matmul-by-sums", "Multiplies two computed matrices term by term, and sums.",
     Fidelity::kRounding},
    AnyOf<kBatchMatmul, kFullyConnected>,
    Apply,
    Repairs<rules::kNoShader>()};

}  // namespace litefit::rewrites
