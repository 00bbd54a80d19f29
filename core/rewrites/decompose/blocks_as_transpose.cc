// Converters put SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND around dilated convolutions. No GPU
// runtime has them, but they only pad, transpose and crop.
//
//   SPACE_TO_BATCH_ND(x[N,H,W,C], [p,q])  =>  TRANSPOSE(PAD(x) as [N,H/p,p,W/q,q,C]) as [p*q*N,...]

#include <algorithm>

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

// The two ops see one tensor of shape [blocks..., batch, cells..., channels] in two orders.
struct Blocks {
  Blocks(DimSpan blocks, DimSpan batched) {
    const int count = ir::Rank(blocks);
    const int64_t batch = batched.front() / std::max<int64_t>(ElementCount(blocks), 1);
    in_batch = ir::Concat({blocks, {batch}, batched.subspan(1)});
    to_space = {count};
    padded = {batch};
    for (int axis = 0; axis < count; ++axis) {
      to_space.insert(to_space.end(), {count + 1 + axis, axis});
      padded.push_back(batched[axis + 1] * blocks[axis]);
    }
    to_space.push_back(2 * count + 1);
    padded.push_back(batched.back());
  }

  Dims in_batch;
  // The permutation from that order to [batch, cell, block, ..., channels].
  Dims to_space;
  // The shape in space, margins included.
  Dims padded;
};

Candidate BlocksAsTranspose(const Node& node, Builder& b, const Request& /*request*/) {
  const bool to_batch = node.code() == kSpaceToBatchNd;
  const Value x = node.input(0);
  const Value batched = to_batch ? node.output() : x;
  const std::optional<Dims> sizes = ReadDims(node.input(1).tensor());
  const std::optional<Dims> margins = ReadDims(node.input(2).tensor());
  if (!sizes || !margins || !x.is_static() || !node.output().is_static()) {
    return Decline("its shapes are known only at run time");
  }
  if (x.rank() != ir::Rank(*sizes) + 2 || margins->size() != 2 * sizes->size() ||
      ElementCount(*sizes) <= 0) {
    return Decline("its blocks do not cover the inner axes");
  }
  const Blocks blocks(*sizes, batched.shape());
  if (!to_batch) {
    Dims begin(x.rank(), 0);
    for (size_t axis = 0; axis < sizes->size(); ++axis) begin[axis + 1] = (*margins)[2 * axis];
    const Value spread = b.Transpose(b.Reshape(x, blocks.in_batch), blocks.to_space);
    return b.Slice(b.Reshape(spread, blocks.padded), begin, node.output().shape());
  }
  Dims in_space;
  for (const int64_t axis : blocks.to_space) in_space.push_back(blocks.in_batch[axis]);
  const Value amounts = b.Ints({x.rank(), 2}, ir::Concat({{0, 0}, *margins, {0, 0}}));
  const Value padded = x.shape() == blocks.padded ? x : b.Emit(kPad, {x, amounts});
  return b.Reshape(b.Transpose(b.Reshape(padded, in_space), ir::Inverse(blocks.to_space)),
                   batched.shape());
}

}  // namespace

extern const Rewrite kBlocksAsTranspose = {
    {"blocks-as-transpose", "Writes SPACE_TO_BATCH_ND or BATCH_TO_SPACE_ND as a transpose."},
    AnyOf<kSpaceToBatchNd, kBatchToSpaceNd>,
    BlocksAsTranspose,
    Repairs<rules::kUnsupportedOp>(IsGeneral)};

}  // namespace litefit::rewrites
