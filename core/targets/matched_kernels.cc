// Both runtimes look for some patterns of ops, and replace each with one kernel or with other
// weights. They check too little as they do.

#include <algorithm>

#include "core/analysis/flat_rows.h"
#include "core/analysis/range.h"
#include "core/ops/parameters.h"
#include "core/targets/elementwise.h"
#include "core/targets/fusion.h"
#include "core/targets/hazards.h"
#include "core/targets/layout.h"

namespace litefit::targets::hazards {
namespace {

using fusion::SourceOf;
using fusion::Successor;
using fusion::Writer;

// At this ratio of mean to spread, a difference of squares keeps only three of float32's digits.
constexpr double kFarMean = 100;

bool ReducesChannels(const OpView& op) {
  const std::optional<Dims> axes = op.Ints(1);
  return op.Is(kMean, kSum) && op.rank(0) > 1 && axes && op.NamesLastAxis() &&
         std::ranges::all_of(*axes,
                             [&](int64_t axis) { return axis == -1 || axis == op.rank(0) - 1; });
}

// d = x - MEAN(x), then d * RSQRT(MEAN(d * d) + epsilon): the six ops before the last.
constexpr size_t kNormOps = 6;
using Norm = absl::InlinedVector<OpView, kNormOps>;

std::optional<Norm> NormFrom(const OpView& mean) {
  if (!mean.Is(kMean) || !ReducesChannels(mean)) return std::nullopt;
  const std::optional<OpView> sub = Successor(mean);
  if (!sub || !sub->Is(kSub) || sub->RuntimeInputs() != 2 ||
      SourceOf(*sub, 1).tensor() != mean.op().output()) {
    return std::nullopt;
  }
  std::vector<OpView> readers = sub->GpuReaders();
  const auto squares = [](const OpView& op) {
    return op.Is(kSquare) || (op.Is(kMul) && op.op().input(0) == op.op().input(1));
  };
  if (readers.size() != 2) return std::nullopt;
  if (!squares(readers[0])) std::swap(readers[0], readers[1]);
  if (!squares(readers[0]) || !readers[1].Is(kMul)) return std::nullopt;

  Norm norm = {mean, *sub, readers[0]};
  for (const OpCode code : {kMean, kAdd, kRsqrt}) {
    const std::optional<OpView> next = Successor(norm.back());
    if (!next || !next->Is(code) || next->RuntimeInputs() != 1) return std::nullopt;
    norm.push_back(*next);
  }
  const std::optional<OpView> last = Successor(norm.back());
  const bool matches = last && last->id() == readers[1].id() && ReducesChannels(norm[3]) &&
                       std::ranges::none_of(norm, fusion::HasActivation);
  return matches ? std::optional(norm) : std::nullopt;
}

// SUM(MUL(SLICE(source), multiplier)), or MEAN.
struct Dot {
  OpView reduction;
  OpView product;
  OpView slice;
  TensorId multiplier;
};

std::optional<Dot> DotAt(const OpView& concat, int slot) {
  const std::optional<OpView> reduction = Writer(concat, slot);
  if (!reduction || !ReducesChannels(*reduction)) return std::nullopt;
  const std::optional<OpView> product = Writer(*reduction, 0);
  if (!product || !product->Is(kMul) || product->RuntimeInputs() != 2) return std::nullopt;
  for (const int side : {0, 1}) {
    const std::optional<OpView> slice = Writer(*product, side);
    if (slice && slice->Is(kSlice, kStridedSlice)) {
      return Dot{*reduction, *product, *slice, SourceOf(*product, 1 - side).tensor()};
    }
  }
  return std::nullopt;
}

// Whether the slice only shifts along the height and the width.
bool IsShift(const OpView& slice) {
  const absl::StatusOr<ops::SliceSpec> spec =
      ops::ReadSlice(slice.graph(), slice.op(), ops::Sizes::kStored);
  return spec.ok() && !spec->whole.empty() && spec->whole.front() && spec->whole.back() &&
         std::ranges::all_of(spec->stride, [](int64_t stride) { return stride == 1; });
}

}  // namespace

// The kernel takes everything but the shifts from the first of its dot products.
bool CorrelationFused(const OpView& op) {
  if (op.input_count() < 2) return false;
  const std::optional<Dot> first = DotAt(op, 0);
  if (!first) return false;
  bool alike =
      NormalAxis(op.Option(opt::kAxis), ir::Rank(op.out_shape())) == ir::Rank(op.out_shape()) - 1;
  for (int slot = 0; slot < op.input_count(); ++slot) {
    const std::optional<Dot> dot = DotAt(op, slot);
    if (!dot) return false;
    alike = alike && IsShift(dot->slice) && dot->reduction.Is(first->reduction.code()) &&
            dot->multiplier == first->multiplier &&
            SourceOf(dot->slice, 0).tensor() == SourceOf(first->slice, 0).tensor();
    for (const OpView& inner : {dot->reduction, dot->product, dot->slice})
      alike = alike && !inner.HasSeveralUses();
  }
  return !alike;
}

bool GroupedScale(const OpView& op) {
  const int64_t group_in = LastDim(op.shape(1));
  if (!op.constant(1) || group_in % 4 != 0 || LastDim(op.shape(0)) <= group_in) return false;
  // A scalar that stands between them is merged first.
  std::optional<OpView> writer = op;
  for (int step = 0; step < 4; ++step) {
    writer = Writer(*writer, FirstOperand(*writer));
    if (!writer || !fusion::IsChannelwise(*writer) || fusion::HasActivation(*writer) ||
        !Successor(*writer))
      return false;
    const int slot = ConstantSlot(*writer);
    if (writer->Is(kMul) && LastDim(writer->shape(slot)) > 1) return true;
  }
  return false;
}

bool NormFarMean(const OpView& op) {
  if (!NormFrom(op)) return false;
  const Interval x = analysis::OrdinaryRange(op.value(0));
  return std::abs(x.least + x.most) > kFarMean * (x.most - x.least) / analysis::kOrdinary.most;
}

bool NormFlatRows(const OpView& op) {
  return NormFrom(op) && op.value(0).type() == Type::kF32 &&
         analysis::MayBeFlat(op.value(0), LastDim(op.shape(0))) && !NormFarMean(op) &&
         !NormOtherInput(op);
}

// The match compares the ops that write the two operands, not the tensors.
bool NormOtherInput(const OpView& op) {
  const std::optional<Norm> norm = NormFrom(op);
  if (!norm || SourceOf(op, 0).tensor() == SourceOf((*norm)[1], 0).tensor()) return false;
  const std::optional<OpView> averaged = Writer(op, 0);
  const std::optional<OpView> centred = Writer((*norm)[1], 0);
  return averaged ? centred && averaged->id() == centred->id() : !centred;
}

bool IsInsideNorm(const OpView& op) {
  if (!op.Is(kMean, kSub, kSquare, kMul, kAdd, kRsqrt)) return false;
  const auto is_op = [&](const OpView& inner) { return inner.id() == op.id(); };
  std::optional<OpView> first = op;
  for (size_t step = 0; first && step < kNormOps; ++step) {
    if (const std::optional<Norm> norm = NormFrom(*first)) return std::ranges::any_of(*norm, is_op);
    first = Writer(*first, first->Is(kSub) || first->constant(0) ? 1 : 0);
  }
  return false;
}

bool OutputInsideNorm(const OpView& op) {
  return op.HasSeveralUses() && op.LeavesGpu() && IsInsideNorm(op);
}

// An ADD that one op feeds is taken to have one operand, and is dropped.
bool SplitAdd(const OpView& op) {
  if (op.op().input(0) == op.op().input(1)) return false;
  const std::optional<OpView> split = op.GpuProducer(0);
  const std::optional<OpView> other = op.GpuProducer(1);
  if (!split || !other || split->id() != other->id() || !split->SoleGpuConsumer()) return false;
  return !split->Is(kUnpack) ||
         PartsKeepLayout(split->shape(0), op.shape(0), split->Option(opt::kAxis));
}

bool WideningMerged(const OpView& op) {
  if (!fusion::IsChannelwise(op) || LastDim(op.shape(FirstOperand(op))) == LastDim(op.out_shape()))
    return false;
  const std::optional<OpView> next = fusion::HasActivation(op) ? std::nullopt : Successor(op);
  return fusion::MergesIntoWriter(op) || (next && fusion::HasConstantWeights(*next));
}

}  // namespace litefit::targets::hazards
