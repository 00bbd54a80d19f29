#include "core/targets/kernel_layouts.h"

#include "core/targets/elementwise.h"

namespace litefit::targets {
namespace {

// Whether the kernel has every axis aligned right, where a tensor's first is the batch.
bool AlignsRight(const OpView& op) {
  return IsBinary(op) && op.RuntimeInputs() == 2 && op.rank(0) != op.rank(1);
}

// A product of batches has them all along the height.
bool StacksMatrices(const OpView& op) { return op.Is(kBatchMatmul) && op.rank(1) > 2; }

Bhwc Stacked(DimSpan shape) {
  const auto [batch, height, width, channels] = ConstantLayout(shape);
  return {1, ir::Times(batch, height), width, channels};
}

// A part of `whole`, with a size of 1 along the op's axis.
Bhwc PartLayout(const OpView& op, DimSpan whole) {
  Dims part(whole.begin(), whole.end());
  if (const std::optional<int> axis = NormalAxis(op.Option(opt::kAxis), ir::Rank(whole)))
    part[*axis] = 1;
  return RuntimeLayout(part);
}

}  // namespace

Bhwc LayoutRead(const OpView& op, int slot) {
  if (StacksMatrices(op)) return Stacked(op.shape(slot));
  if (AlignsRight(op) || (op.Is(kGather) && slot == 1)) return ConstantLayout(op.shape(slot));
  return op.Is(kPack) ? PartLayout(op, op.out_shape()) : RuntimeLayout(op.shape(slot));
}

Bhwc LayoutWritten(const OpView& op) {
  if (StacksMatrices(op)) return Stacked(op.out_shape());
  if (AlignsRight(op)) return ConstantLayout(op.out_shape());
  if (op.Is(kUnpack)) return PartLayout(op, op.shape(0));
  if (op.Is(kFullyConnected)) {
    Bhwc rows = RuntimeLayout(op.shape(0));
    if (rows[kChannels] != LastDim(op.shape(1))) return RuntimeLayout(op.out_shape());
    rows[kChannels] = LastDim(op.out_shape());
    return rows;
  }
  if (!ops::IsReduction(op.code()) && !op.Is(kArgMax)) return RuntimeLayout(op.out_shape());
  Dims kept(op.shape(0).begin(), op.shape(0).end());
  for (const int64_t axis : op.Ints(1).value_or(Dims())) {
    if (const std::optional<int> place = NormalAxis(axis, op.rank(0))) kept[*place] = 1;
  }
  return RuntimeLayout(kept);
}

}  // namespace litefit::targets
