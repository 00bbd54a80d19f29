// Where LiteRT's current GPU accelerator gives up or goes wrong. Each predicate is named after its
// rule.

#include <bit>

#include "absl/algorithm/container.h"
#include "core/analysis/bounds.h"
#include "core/analysis/patterns.h"
#include "core/ir/edit.h"
#include "core/ops/traits.h"
#include "core/targets/elementwise.h"
#include "core/targets/fusion.h"
#include "core/targets/hazards.h"
#include "core/targets/layout.h"
#include "core/targets/rules.h"
#include "core/targets/runtime.h"

namespace litefit::targets {
namespace {

using fusion::kMaxChain;
using fusion::LinkSlot;
using fusion::Writer;

// What WebGPU lets one shader read.
constexpr int kMaxTextures = 16;
constexpr int kMaxBuffers = 10;

bool UnresolvedCustomOp(const OpView& op) {
  constexpr absl::string_view kOnCpu[] = {"AudioSpectrogram", "Mfcc", "NumericVerify",
                                          "TFLite_Detection_PostProcess", "aeq.hadamard_rotation"};
  return !absl::c_linear_search(kOnCpu, op.op().custom_name) && Refusal(op) != nullptr;
}

bool VariableTensor(const OpView& op) {
  return op.AnyTensor([](const Tensor& tensor) { return tensor.is_variable; });
}

bool VariantTensor(const OpView& op) {
  return op.AnyTensor([](const Tensor& tensor) { return tensor.type == Type::kVariant; });
}

// A constant that is read as floats is baked into the kernel. Any other becomes a second tensor.
bool IsBaked(const Tensor& constant) {
  return IsFloat(constant.type) || constant.quantization != nullptr ||
         ElementCount(constant.stored_shape) == 1;
}

bool BroadcastLayout(const OpView& op) {
  const int slot = ConstantSlot(op);
  if (slot < 0) return false;
  const DimSpan constant = op.shape(slot);
  const DimSpan runtime = op.shape(1 - slot);
  const Bhwc layout = IsBaked(op.in(slot)) ? ConstantLayout(constant) : RuntimeLayout(constant);
  return !LinesUp(layout, constant, op.out_shape()) ||
         !LinesUp(RuntimeLayout(runtime), runtime, op.out_shape());
}

bool BroadcastConstantBatch(const OpView& op) {
  const int slot = ConstantSlot(op);
  return slot >= 0 && IsBaked(op.in(slot)) && ConstantLayout(op.shape(slot))[kBatch] > 1 &&
         FirstDim(op.shape(1 - slot)) == 1;
}

bool IntegerConstantFirst(const OpView& op) {
  return ConstantSlot(op) == 0 && !IsBaked(op.in(0)) && IsLinkable(op) &&
         !op.Is(kAdd, kMul, kMaximum, kMinimum, kEqual, kNotEqual, kLogicalAnd, kLogicalOr);
}

bool QuantizedUnequalRanks(const OpView& op) {
  return op.RuntimeInputs() == 2 && op.rank(0) != op.rank(1) && op.out().quantization != nullptr;
}

// A kernel takes in the elementwise ops that follow it, as long as their other operands are ready.
bool TooManyTextures(const OpView& op) {
  int textures = 1;
  int buffers = 0;
  std::optional<OpView> last_operand;
  OpView link = op;
  for (int step = 0; step < kMaxChain && IsLinkable(link); ++step) {
    const int slot = LinkSlot(link);
    if (IsBinary(link) && (!link.constant(1 - slot) || ElementCount(link.shape(1 - slot)) > 1)) {
      const DimSpan shape = link.shape(1 - slot);
      const bool is_vector = link.constant(1 - slot) && ElementCount(shape) == LastDim(shape);
      ++(is_vector ? buffers : textures);
      if (textures > kMaxTextures || buffers > kMaxBuffers) return true;
      const std::optional<OpView> operand = Writer(link, 1 - slot);
      if (operand && (!last_operand || last_operand->Precedes(*operand))) last_operand = operand;
    }
    const fusion::Source source = fusion::SourceOf(link, slot);
    const std::optional<OpView> previous = source.reader.Producer(source.slot);
    if (!previous || (last_operand && !last_operand->Precedes(*previous))) return false;
    const TensorId joint = source.tensor();
    if (op.graph().consumers(joint).size() > 1 || op.graph().IsOutput(joint)) return false;
    if (!previous->OnGpu()) return false;
    link = *previous;
  }
  return false;
}

// A dequantised constant is aligned right, but stands for a runtime tensor.
bool ConstantRank(const OpView& op) {
  return op.constant(0) && ConstantLayout(op.shape(0)) != RuntimeLayout(op.shape(0));
}

// The runtime claims these ops with a constant of any type, and aborts on one that it cannot read.
bool ConstantType(const OpView& op) {
  using enum Type;
  constexpr TypeSet kReadable = {kF32, kF16, kI8, kU8, kI4, kI2, kBool, kI32};
  if (!IsBinary(op) && !op.Is(kGather, kConcatenation, kPack, kSelect, kSelectV2)) return false;
  return op.AnyTensor([&](const Tensor& t) { return t.constant && !kReadable.Has(t.type); });
}

bool BlockwiseWeights(const OpView& op) {
  const bool has_kernel = op.Is(kFullyConnected) && op.in(1).type == Type::kI4;
  return !has_kernel && op.AnyTensor(hazards::IsBlockwise);
}

bool LookupOperands(const OpView& op) { return op.constant(0) || op.rank(1) != 2; }

bool LookupTable(const OpView& op) {
  const Quantization* quantization = op.in(1).quantization.get();
  return !op.constant(1) || (quantization != nullptr && !quantization->opaque &&
                             quantization->scales.size() != FirstDim(op.shape(1)));
}

// A constant right side of rank 2 makes the op a FULLY_CONNECTED.
bool HasPlainWeights(const OpView& op) { return op.constant(1) && op.rank(1) == 2; }

bool MatmulBroadcast(const OpView& op) {
  return !HasPlainWeights(op) && hazards::BroadcastsMatrices(op);
}

bool MatmulAdjoint(const OpView& op) {
  return HasPlainWeights(op) && (op.Option(opt::kAdjX) || op.Option(opt::kAdjY));
}

bool ReverseLastAxis(const OpView& op) {
  const int64_t channels = RuntimeLayout(op.shape(0))[kChannels];
  return channels > 4 && channels % 4 != 0 && op.NamesLastAxis();
}

// The runtime drops a split and the concatenation of its parts, and has the op before them write
// the concatenation's result.
bool SplitConcatInput(const OpView& op) {
  const std::optional<OpView> split = fusion::FeedingSplit(op);
  return split && !Writer(*split, split->DataSlot()) &&
         RuntimeLayout(op.out_shape()) == RuntimeLayout(split->shape(split->DataSlot()));
}

bool SplitConcatOrder(const OpView& op) {
  const std::optional<OpView> split = fusion::FeedingSplit(op);
  if (!split || SplitConcatInput(op)) return false;
  if (fusion::Rearranges(op, *split) || split->LeavesGpu()) return true;
  const std::optional<OpView> source = Writer(*split, split->DataSlot());
  return source && (source->LeavesGpu() || !source->SoleGpuConsumer());
}

// Otherwise each passes through a reshape.
bool PartsStayAsTheyAre(const OpView& split) {
  return !split.Is(kUnpack) ||
         PartsKeepLayout(split.shape(0), split.out_shape(), split.Option(opt::kAxis));
}

// The first of the parts that one kernel writes with `part`. Kernels take three each, and the last
// up to four.
TensorId FirstOfItsKernel(const OpView& split, TensorId part) {
  constexpr int kPartsPerKernel = 3;
  const ir::TensorIds& parts = split.op().outputs;
  const int64_t place = std::min(absl::c_find(parts, part) - parts.begin(), std::ssize(parts) - 2);
  return parts[std::max<int64_t>(place, 0) / kPartsPerKernel * kPartsPerKernel];
}

// An op is appended to a split's kernel through that first part.
bool SplitLinked(const OpView& op) {
  if (op.RuntimeInputs() != 2) return false;
  for (const int slot : {0, 1}) {
    const std::optional<OpView> split = Writer(op, 1 - slot);
    if (!split || !split->Is(kSplit, kSplitV, kUnpack) || !PartsStayAsTheyAre(*split)) continue;
    const TensorId other = fusion::SourceOf(op, 1 - slot).tensor();
    const TensorId first = FirstOfItsKernel(*split, other);
    fusion::Source source = fusion::SourceOf(op, slot);
    const bool through_other =
        slot != LinkSlot(op) && RuntimeLayout(op.shape(1 - slot)) == RuntimeLayout(op.out_shape());
    if (first == other || (source.tensor() == first && through_other)) continue;
    for (int step = 0; step < kMaxChain && source.tensor() != first; ++step) {
      const std::optional<OpView> link = source.reader.GpuProducer(source.slot);
      if (!link || !IsLinkable(*link)) break;
      source = fusion::SourceOf(*link, LinkSlot(*link));
    }
    if (source.tensor() == first) return true;
  }
  return false;
}

// It multiplies for a square or a cube.
bool NegativeBase(const OpView& op) {
  const double exponent = ElementCount(op.shape(1)) == 1 ? op.FirstNumber(1) : 0;
  return exponent != 2 && exponent != 3 && hazards::NegativeBase(op);
}

bool SingleSplit(const OpView& op) { return op.output_count() == 1; }

bool TopKShortAxis(const OpView& op) { return LastDim(op.shape(0)) < 4; }

bool TopKTail(const OpView& op) {
  return LastDim(op.shape(0)) > 4 && LastDim(op.shape(0)) % 4 != 0;
}

bool ArgMaxPadding(const OpView& op) {
  return LastDim(op.shape(0)) % 4 != 0 && op.RunsAlongChannels();
}

// Threads share a long axis. Where each takes several elements, they are compared out of order.
bool ArgMaxTies(const OpView& op) {
  constexpr int64_t kFewestThreads = 64;
  constexpr int64_t kMostThreads = 256;
  const std::optional<Dims> named = op.Ints(1);
  const std::optional<int> axis = named ? NormalAxis(FirstDim(*named), op.rank(0)) : std::nullopt;
  if (!axis) return false;
  const int64_t size = op.shape(0)[*axis];
  const int64_t steps = op.RunsAlongChannels() ? (size + 3) / 4 : size;
  const bool one_each = steps <= kMostThreads && std::has_single_bit(static_cast<uint64_t>(steps));
  return steps > kFewestThreads && !one_each;
}

// Only a CAST, and an op that picks among values of one scale, are right.
bool Int16AsIntegers(const OpView& op) {
  const auto is_scaled = [](const Tensor& tensor) {
    return tensor.type == Type::kI16 && tensor.quantization != nullptr;
  };
  if (op.Is(kCast) || !op.AnyTensor(is_scaled)) return false;
  const bool picks = op.Is(kAbs, kMaximum, kMinimum, kReduceMax, kReduceMin) ||
                     !analysis::MovedOperands({op.graph(), op.id()}).empty();
  return !picks || op.AnyTensor([&](const Tensor& tensor) {
    return is_scaled(tensor) && !SameQuantization(tensor, op.out());
  });
}

bool IntegerPad(const OpView& op) {
  return !IsFloat(op.out().type) && op.out().quantization == nullptr;
}

bool BlocksBatch(const OpView& op) { return FirstDim(op.shape(0)) > 1; }

bool BiasDropped(const OpView& op) { return !op.constant(1) && op.constant(2); }

bool OneHotIndices(const OpView& op) {
  return op.rank(0) == 0 || (op.rank(0) == 3 && op.shape(0)[1] > 1);
}

// A BATCH_MATMUL with a batch reads each operand through a reshape of its own.
bool RepeatedOperand(const OpView& op) {
  if (op.Is(kBatchMatmul) && FirstDim(op.shape(0)) > 1) return false;
  return fusion::ReadsTwice(op, /*keeps_reshapes=*/true);
}

bool GroupedConvolution(const OpView& op) {
  const int64_t channels = LastDim(op.shape(0));
  const int64_t group_in = LastDim(op.shape(1));
  if (group_in <= 0 || channels / group_in <= 1) return false;
  if (!op.constant(1)) return true;
  const int64_t group_out = FirstDim(op.shape(1)) / (channels / group_in);
  const bool depthwise = group_in == 1 && group_out == 1;
  return !depthwise && (group_in % 4 != 0 || group_out % 4 != 0);
}

bool DepthwiseMultiplier(const OpView& op) {
  if (op.Option(opt::kDepthMultiplier) <= 1) return false;
  const bool pointwise = ElementCount(op.shape(1)) == LastDim(op.shape(1));
  return !op.constant(1) || (pointwise && LastDim(op.shape(0)) > 1);
}

bool UpdateSliceLayout(const OpView& op) {
  return op.shape(0) != op.shape(1) && ConstantLayout(op.shape(0)) != RuntimeLayout(op.shape(0));
}

constexpr int kDeepestIndex = 4;

// Whether each element is one of an input's, or is known not to be negative.
bool IsFedOrNatural(Value index, int depth = 0) {
  if (index.is_graph_input() || analysis::IntegerRange(index).least >= 0) return true;
  const Node maker = index.producer();
  const auto from = [depth](Value part) { return IsFedOrNatural(part, depth + 1); };
  if (depth == kDeepestIndex || !maker || maker.op().inputs.size() > 4) return false;
  if (maker.Is(kConcatenation, kPack)) return std::ranges::all_of(maker.inputs(), from);
  return (ops::IsReshape(maker.code()) || maker.Is(kSlice, kStridedSlice)) && from(maker.input(0));
}

// LiteRT-LM feeds positions, which are not negative.
bool UpdateSliceNegative(const OpView& op) {
  return analysis::IntegerRange(op.value(2)).least < 0 &&
         !(op.settings().is_for_litert_lm && IsFedOrNatural(op.value(2)));
}

// An integer constant is read from a texture too.
bool AddsTwoTextures(const OpView& op) {
  if (!op.Is(kAdd, kAddN) || fusion::HasActivation(op)) return false;
  const int slot = ConstantSlot(op);
  return slot < 0 ? op.RuntimeInputs() == 2 : !IsBaked(op.in(slot));
}

bool AddFusedIntoReduction(const OpView& op) {
  const std::optional<OpView> next = AddsTwoTextures(op) ? fusion::Successor(op) : std::nullopt;
  return next && next->Is(kReduceMax, kReduceMin, kReduceProd) &&
         RuntimeLayout(op.shape(0)) == RuntimeLayout(op.shape(1));
}

// The runtime makes a MEAN of it.
bool IsGlobalAverage(const OpView& op) {
  const Bhwc result = RuntimeLayout(op.out_shape());
  return op.Is(kAveragePool2D) && result[1] == 1 && result[2] == 1;
}

bool OutputFusedIntoReduction(const OpView& op) {
  if (!AddsTwoTextures(op) || !op.HasSeveralUses()) return false;
  const std::optional<OpView> next = fusion::Successor(op);
  return next && (ops::IsReduction(next->code()) || IsGlobalAverage(*next)) && op.LeavesGpu();
}

bool InfiniteMaximum(const OpView& op) {
  return (op.Is(kSoftmax) || op.RunsAlongChannels()) && LastDim(op.shape(0)) > 1 &&
         hazards::ReadsMinusInfinity(op);
}

bool PadValueOverflows(const OpView& op) {
  return hazards::PadValueInfinite(op) || (op.settings().fp16 && hazards::PrintsPadValue(op) &&
                                           std::abs(op.FirstNumber(2)) > kLargestHalf);
}

bool QuantizedWeightsFlatten(const OpView& op) {
  return op.in(1).quantization != nullptr && !hazards::LastAxisMisplaced(op) &&
         hazards::RegroupsRows(op);
}

bool UnusedQuantizedResult(const OpView& op) {
  for (int slot = 0; slot < op.output_count() && op.output_count() > 1; ++slot) {
    if (op.out(slot).quantization != nullptr && !IsUsed(op.graph(), op.op().output(slot)))
      return true;
  }
  return false;
}

// The kernel has the type of its first input.
bool ConcatInFloat16(const OpView& op) {
  return !op.settings().fp16 && op.RuntimeInputs() > 0 && op.in(0).type == Type::kF16 &&
         op.out().type == Type::kF32;
}

bool Float16Operand(const OpView& op) {
  return !op.settings().fp16 && op.out().type == Type::kF32 &&
         op.AnyTensor([](const Tensor& t) { return t.type == Type::kF16; });
}

bool QuantizedPointwise(const OpView& op) {
  if (!op.constant(1) || op.rank(1) != 4 || op.in(1).quantization == nullptr) return false;
  const bool pointwise = op.shape(1)[1] == 1 && op.shape(1)[2] == 1 && op.in(1).type != Type::kU8;
  const bool grouped = RuntimeLayout(op.shape(0))[kChannels] != LastDim(op.shape(1));
  return pointwise && (grouped || hazards::RegroupsRows(op));
}

bool CastOutputRead(const OpView& op) {
  if (!op.settings().fp16 || op.out().type != Type::kF32) return false;
  return op.SurelyLeavesGpu() && !op.GpuReaders().empty();
}

bool SparseWeights(const OpView& op) {
  for (int slot = 0; slot < op.input_count(); ++slot) {
    std::optional<OpView> source = op.Producer(slot);
    if (source && source->Is(kDequantize) && !source->OnGpu()) source = source->Producer(0);
    if (source && source->Is(kDensify)) return true;
  }
  return false;
}

bool CpuOutputOnGpu(const OpView& op) {
  for (int slot = 0; slot < op.input_count(); ++slot) {
    const std::optional<OpView> producer = op.Producer(slot);
    if (producer && op.graph().IsOutput(op.op().input(slot)) && !producer->OnGpu()) return true;
  }
  return false;
}

constexpr Hazard kLoadHazards[] = {
    {rules::kUnresolvedCustomOp, UnresolvedCustomOp, AnyOf<kCustom>},
    {rules::kVariableTensor, VariableTensor},
    {rules::kVariantTensor, VariantTensor},
};

constexpr Hazard kHazards[] = {
    {rules::kAddFusedIntoReduction, AddFusedIntoReduction, AnyOf<kAdd, kAddN>},
    {rules::kAngleOfZero, hazards::AngleOfZero, AnyOf<kAtan2>},
    {rules::kArgMaxPadding, ArgMaxPadding, AnyOf<kArgMax>},
    {rules::kArgMaxTies, ArgMaxTies, AnyOf<kArgMax>},
    {rules::kBiasDropped, BiasDropped, AnyOf<kFullyConnected>},
    {rules::kBitcastWidth, hazards::BitcastWidth, AnyOf<kBitcast>},
    {rules::kBlockwiseWeights, BlockwiseWeights, hazards::ReadsWeights},
    {rules::kBlocksBatch, BlocksBatch, AnyOf<kSpaceToDepth, kDepthToSpace>},
    {rules::kBroadcastConstantBatch, BroadcastConstantBatch, IsBinaryCode},
    {rules::kBroadcastLayout, BroadcastLayout, IsBinaryCode},
    {rules::kBufferTooLarge, hazards::BufferTooLarge},
    {rules::kCastOutputRead, CastOutputRead, AnyOf<kCast>},
    {rules::kCastSaturates, hazards::CastSaturates, AnyOf<kCast>},
    {rules::kConcatInFloat16, ConcatInFloat16, AnyOf<kConcatenation, kPack>},
    {rules::kConstantRank, ConstantRank, AnyOf<kDequantize>},
    {rules::kConstantType, ConstantType},
    {rules::kCpuOutputOnGpu, CpuOutputOnGpu},
    {rules::kDepthwiseMultiplier, DepthwiseMultiplier, AnyOf<kDepthwiseConv2D>},
    {rules::kFloat16Operand, Float16Operand, AnyOf<kSelect, kSelectV2, kPack>},

    {rules::kGroupedConvolution, GroupedConvolution, AnyOf<kConv2D>},
    {rules::kInfiniteMaximum, InfiniteMaximum, AnyOf<kSoftmax, kReduceMax>},
    {rules::kIntegerConstantFirst, IntegerConstantFirst, IsBinaryCode},
    {rules::kInt16AsIntegers, Int16AsIntegers},

    {rules::kIntegerPad, IntegerPad, AnyOf<kPad, kPadv2>},
    {rules::kLastAxisMisplaced, hazards::LastAxisMisplaced, AnyOf<kSoftmax, kFullyConnected>},
    {rules::kLookupOperands, LookupOperands, AnyOf<kEmbeddingLookup>},
    {rules::kLookupTable, LookupTable, AnyOf<kEmbeddingLookup>},
    {rules::kMatmulAdjoint, MatmulAdjoint, AnyOf<kBatchMatmul>},
    {rules::kMatmulBroadcast, MatmulBroadcast, AnyOf<kBatchMatmul>},
    {rules::kNegativeBase, NegativeBase, AnyOf<kPow>},
    {rules::kOneHotIndices, OneHotIndices, AnyOf<kOneHot>},
    {rules::kOutputFusedAway, OutputFusedIntoReduction, AnyOf<kAdd, kAddN>},
    {rules::kOutputFusedAway, fusion::OutputFusedAway},
    {rules::kPadValue, PadValueOverflows, AnyOf<kPadv2>},
    {rules::kQuantizedPointwise, QuantizedPointwise, AnyOf<kConv2D>},
    {rules::kQuantizedUnequalRanks, QuantizedUnequalRanks, IsBinaryCode},
    {rules::kQuantizedWeightsFlatten, QuantizedWeightsFlatten, AnyOf<kFullyConnected>},
    {rules::kRepeatedOperand, RepeatedOperand},
    {rules::kReverseLastAxis, ReverseLastAxis, AnyOf<kReverseV2>},
    {rules::kSingleConcat, fusion::SingleConcat, AnyOf<kConcatenation>},
    {rules::kSingleSplit, SingleSplit, AnyOf<kSplit>},
    {rules::kSlopesLinked, fusion::SlopesLinked, AnyOf<kLeakyRelu>},
    {rules::kSparseWeights, SparseWeights},
    {rules::kSplitConcatInput, SplitConcatInput, AnyOf<kConcatenation, kPack>},
    {rules::kSplitConcatOrder, SplitConcatOrder, AnyOf<kConcatenation, kPack>},
    {rules::kSplitLinked, SplitLinked, IsBinaryCode},
    {rules::kTableTooLarge, hazards::TableTooLarge, AnyOf<kEmbeddingLookup>},
    {rules::kTooManyTextures, TooManyTextures, IsBinaryCode},
    {rules::kTopKShortAxis, TopKShortAxis, AnyOf<kTopkV2>},
    {rules::kTopKTail, TopKTail, AnyOf<kTopkV2>},
    {rules::kUnusedQuantizedResult, UnusedQuantizedResult},
    {rules::kUpdateSliceLayout, UpdateSliceLayout, AnyOf<kDynamicUpdateSlice>},
    {rules::kUpdateSliceNegative, UpdateSliceNegative, AnyOf<kDynamicUpdateSlice>},
    {rules::kWeightsTooWide, hazards::WeightsTooWide, AnyOf<kFullyConnected, kBatchMatmul>},
};

}  // namespace

absl::Span<const Hazard> MldriftHazards() { return kHazards; }
absl::Span<const Hazard> MldriftLoadHazards() { return kLoadHazards; }

}  // namespace litefit::targets
