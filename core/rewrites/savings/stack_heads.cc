// The runtimes multiply matrices that lie along one axis, so attention over a batch is reshaped
// before and after each product. With batch and heads as one axis throughout, it is not.
//
//   BATCH_MATMUL(SOFTMAX(BATCH_MATMUL(q, k)), v), each [B,H,..]  =>  the same, each [1,H*B,..]

#include <utility>

#include "absl/algorithm/container.h"
#include "core/rewrites/layout.h"

namespace litefit::rewrites {
namespace {

constexpr int kMaxDepth = 8;

// One split of a merged layer must still give queries, keys and values. So what it cuts goes
// outermost: the heads, unless the values are cut along the batch.
bool IsCutAlongBatch(Value values) {
  return values.producer().Is(kSplit, kSplitV) && ops::ReadPartsAxis(values.producer()) == 0;
}

class Stacker {
 public:
  Stacker(Value values, Builder& b)
      : batch_(values.dim(0)), heads_(values.dim(1)), swaps_(!IsCutAlongBatch(values)), b_(b) {}

  bool Takes(const Node& product) const {
    return ops::IsA(product, kBatchMatmul) && IsWhole(product.input(0)) &&
           IsWhole(product.input(1)) && !StoredConstant(product.input(1));
  }

  Value Rebuilt(const Node& node, int depth = 0) {
    Values operands = node.inputs();
    for (Value& operand : operands) operand = Stacked(operand, depth + 1);
    return b_.Rebuild(node, operands);
  }

  Value Unstacked(Value x) {
    if (!swaps_) return b_.Reshape(x, {batch_, heads_, x.dim(2), x.dim(3)});
    return b_.Transpose(b_.Reshape(x, {heads_, batch_, x.dim(2), x.dim(3)}), {1, 0, 2, 3});
  }

 private:
  bool IsWhole(Value x) const {
    return x.type() == Type::kF32 && x.is_static() && x.rank() == kGpuRank && x.dim(0) == batch_ &&
           x.dim(1) == heads_;
  }

  Value Stacked(Value x, int depth) {
    const Dims shape = WithRank(x.shape(), kGpuRank);
    if (shape[0] == 1 && shape[1] == 1) return x;
    const Node maker = x.producer();
    if (depth < kMaxDepth && IsWhole(x) && x.sole_user() && ops::IsUnderstood(maker)) {
      const auto is_whole = [&](Value operand) { return IsWhole(operand); };
      if (Takes(maker) || (maker.Is(kSoftmax, kAdd, kSub, kMul, kDiv, kTanh) &&
                           absl::c_any_of(maker.inputs(), is_whole)))
        return Rebuilt(maker, depth);
      // Keys are moved like the rest, and turned last.
      const absl::StatusOr<Dims> permutation =
          maker.Is(kTranspose) ? ops::ReadPermutation(maker) : Dims();
      if (permutation.ok() && !permutation->empty() && (*permutation)[2] == 3) {
        Dims upright = *permutation;
        std::swap(upright[2], upright[3]);
        return b_.Transpose(Stacked(b_.Transpose(maker.input(0), upright), depth + 1),
                            {0, 1, 3, 2});
      }
    }
    return Moved(b_.BroadcastTo(b_.Reshape(x, shape), {batch_, heads_, shape[2], shape[3]}));
  }

  Value Moved(Value x) {
    return b_.Reshape(swaps_ ? b_.Transpose(x, {1, 0, 2, 3}) : x,
                      {1, heads_ * batch_, x.dim(2), x.dim(3)});
  }

  const int64_t batch_;
  const int64_t heads_;
  const bool swaps_;
  Builder& b_;
};

Candidate StackHeads(const Node& product, Builder& b, const Request& /*request*/) {
  Stacker stacker(product.input(1), b);
  if (product.output().dim(0) < 2 || !stacker.Takes(product) ||
      !product.input(0).producer().Is(kSoftmax))
    return Decline("it does not end attention over a batch");
  return stacker.Unstacked(stacker.Rebuilt(product));
}

}  // namespace

extern const Rewrite kStackHeads = {
    {"stack-heads",
     "Takes attention's batch and heads as one axis, as the runtimes multiply them."},
    AnyOf<kBatchMatmul>,
    StackHeads,
    kCleansUp};

}  // namespace litefit::rewrites
