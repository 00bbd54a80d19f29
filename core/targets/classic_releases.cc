// Where the releases of the delegate on Maven differ from today's.

#include <ranges>
#include <utility>

#include "core/analysis/start_up.h"
#include "core/ir/edit.h"
#include "core/targets/checks.h"
#include "core/targets/elementwise.h"
#include "core/targets/fusion.h"
#include "core/targets/hazards.h"
#include "core/targets/layout.h"
#include "core/targets/rules.h"
#include "core/targets/runtime.h"

namespace litefit::targets {
namespace {

// Of PoCL, and the least that OpenCL 2.0 allows.
constexpr int64_t kTextureSide = 16384;

bool Covers(DimSpan larger, DimSpan smaller) {
  return std::ranges::equal(larger, smaller, std::greater_equal());
}

// What the delegate of release 2.16 refuses, and today's takes.
const Rule* OlderLimits(const OpView& op) {
  if (op.Is(kRelu0To1)) return &rules::kUnsupportedOp;
  if (op.Is(kDepthwiseConv2D) && LastDim(op.shape(0)) != 1 &&
      LastDim(op.shape(0)) != LastDim(op.out_shape()))
    return &rules::kOpOption;
  if (op.Is(kMul) && op.input_count() == 2 && op.rank(0) == op.rank(1) &&
      !Covers(op.shape(0), op.shape(1)) && !Covers(op.shape(1), op.shape(0)))
    return &rules::kOperandShape;
  // Release 2.12 claims such a select, and cannot read the constant.
  const auto is_matrix = [&](int slot) { return op.constant(slot) && op.rank(slot) == 2; };
  if (op.Is(kSelect, kSelectV2) && op.runtime().interpreter != ops::Interpreter::kMaven212 &&
      (is_matrix(1) || is_matrix(2)))
    return &rules::kOperandRank;
  return nullptr;
}

// It reads the condition in the first column, or in the first row and channel.
bool SelectFirstColumn(const OpView& op) {
  const Bhwc result = RuntimeLayout(op.out_shape());
  const bool of_scalars = ElementCount(op.shape(1)) == 1 && ElementCount(op.shape(2)) == 1;
  return ElementCount(op.shape(0)) > 1 &&
         (RuntimeLayout(op.shape(0)) != result || result[2] > 1 || of_scalars);
}

bool MirrorPadBatch(const OpView& op) { return FirstDim(op.out_shape()) > 1; }

bool UnreadResult(const OpView& op) {
  return !absl::c_all_of(op.op().outputs, [&](TensorId id) { return IsUsed(op.graph(), id); });
}

bool GatherUnitBatch(const OpView& op) {
  return FirstDim(op.shape(0)) == 1 && NormalAxis(op.Option(opt::kAxis), op.rank(0)) == 0;
}

bool SelectOneValue(const OpView& op) {
  const auto is_one = [&](int slot) {
    return !op.constant(slot) && ElementCount(op.shape(slot)) == 1;
  };
  return is_one(1) || is_one(2);
}

// A texel holds one index, or four channels. A layer of many rows is a convolution, with a buffer.
bool ConstantTooLong(const OpView& op) {
  if (op.Is(kGather)) return op.constant(1) && ElementCount(op.shape(1)) > kTextureSide;
  const bool is_wide = LastDim(op.out_shape()) > 4 * kTextureSide;
  if (op.Is(kFullyConnected)) {
    return op.constant(1) && ElementCount(op.out_shape()) == LastDim(op.out_shape()) &&
           (is_wide || LastDim(op.shape(1)) > kTextureSide);
  }
  const int slot = ConstantSlot(op);
  return is_wide && slot >= 0 && ElementCount(op.shape(slot)) == LastDim(op.out_shape());
}

bool MayHoldARow(OpCode code) {
  return IsBinaryCode(code) || AnyOf<kFullyConnected, kGather>(code);
}

bool PadFirstAxis(const OpView& op) {
  const bool has_batch = FirstDim(op.shape(0)) > 1;
  return FirstDim(op.out_shape()) > 1 &&
         (op.rank(0) == 3 ||
          (!has_batch && op.runtime().interpreter == ops::Interpreter::kMaven212));
}

// It reads the value's bytes as a float.
bool NarrowPadValue(const OpView& op) {
  return op.has(2) && op.in(2).type != Type::kF32 && hazards::PadValueIgnored(op);
}

// The kernel for 3x3 and a stride of 2 is wrong where it pads both axes in front.
bool OddTransposeConv(const OpView& op) {
  if (op.rank(1) != 4 || op.rank(2) != 4 || op.Option(opt::kPadding) != opt::Padding::kSame)
    return false;
  const auto is_odd = [&](int axis, int64_t stride) {
    return stride == 2 && op.shape(1)[axis] == 3 && op.shape(2)[axis] % 2 == 1;
  };
  return is_odd(1, op.Option(opt::kStrideH)) && is_odd(2, op.Option(opt::kStrideW));
}

// Whether the operand is repeated along axes that are not neighbours.
bool SpreadsTwice(const OpView& op, int slot) {
  const DimSpan result = op.out_shape();
  const Dims own = ir::WithRank(op.shape(slot), ir::Rank(result));
  int runs = 0;
  bool spreads = false;
  for (size_t axis = 0; axis < result.size(); ++axis) {
    if (result[axis] == 1) continue;
    runs += !std::exchange(spreads, own[axis] == 1) && spreads;
  }
  return runs > 1;
}

int HighestBroadcastRank(const OpView& op) {
  if (op.Is(kMaximum, kMinimum)) return 5;
  if (!op.Is(kAdd, kDiv, kMul, kSquaredDifference, kSub)) return 4;
  if (op.runtime().interpreter != ops::Interpreter::kMaven212) return 6;
  if (op.Is(kAdd, kMul)) {
    const bool is_plain_integer = op.out().type != Type::kF32 && !op.value(0).is_quantized();
    return is_plain_integer || SpreadsTwice(op, 0) || SpreadsTwice(op, 1) ? 4 : 6;
  }
  return op.Is(kSquaredDifference) ? 4 : 5;
}

bool OldBroadcast(const OpView& op) {
  const int rank = ir::Rank(op.out_shape());
  return rank > 4 && op.has(1) && op.shape(0) != op.shape(1) &&
         rank == std::max(op.rank(0), op.rank(1)) && rank > HighestBroadcastRank(op);
}

bool OldLookup(const OpView& op) {
  return op.in(1).quantization != nullptr && !op.in(1).quantization->per_tensor();
}

bool MediaPipeOp(const OpView& op) { return checks::Custom(op) != &rules::kUnsupportedOp; }

const Rule* EvenOfAConstant(const OpView& op) {
  return op.RuntimeInputs() == 0 ? nullptr : checks::Convolution(op);
}

// It claims a select, a sum or a product of any ranks, and a convolution of a constant.
std::vector<AcceptedOp> RowsOf216() {
  std::vector<AcceptedOp> rows;
  for (const OpCode code : {kAdd, kMul, kSelect, kSelectV2})
    rows.emplace_back(*Classic().Row(code)).checks[1] = nullptr;
  for (const OpCode code : {kConv2D, kDepthwiseConv2D, kTransposeConv})
    rows.emplace_back(*Classic().Row(code)).checks.front() = EvenOfAConstant;
  return rows;
}

// In 2.12 a comparison must lead to a CAST.
const Rule* FeedsACast(const OpView& op) {
  const auto is_cast = [&](OpId id) { return op.Other(id).Is(kCast); };
  return checks::Require(absl::c_all_of(op.graph().consumers(op.op().output()), is_cast),
                         rules::kBoolConsumers);
}

std::vector<AcceptedOp> RowsOf212() {
  std::vector<AcceptedOp> rows;
  for (const OpCode code : {kStridedSlice, kTranspose})
    rows.emplace_back(*Classic().Row(code)).max_version = 2;
  for (const OpCode code : {kEqual, kGreater, kGreaterEqual, kLess, kLessEqual, kNotEqual})
    rows.emplace_back(*Classic().Row(code)).checks.back() = FeedsACast;
  return rows;
}

constexpr Hazard kOlderLoadHazards[] = {
    {rules::kMediaPipeOp, MediaPipeOp, AnyOf<kCustom>},
    {rules::kOldCpuKernel, OldBroadcast, ops::IsBinaryElementwise},
    {rules::kOldCpuKernel, OldLookup, AnyOf<kEmbeddingLookup>}};

// These are unknown there, or have narrower bounds.
constexpr const Rule* kNewerFaults[] = {&rules::kCumsumInFp16, &rules::kMeanLayout,
                                        &rules::kPadFirstAxis};

constexpr Hazard kOlderHazards[] = {
    {rules::kConstantTooLong, ConstantTooLong, MayHoldARow},
    {rules::kLinkedNamesClash, fusion::SlopesLinked, AnyOf<kLeakyRelu>},
    {rules::kUnreadResult, UnreadResult, AnyOf<kSplit, kSplitV, kUnpack>},
    {rules::kGatherUnitBatch, GatherUnitBatch, AnyOf<kGather>},
    {rules::kMeanLayout, hazards::MeanMovesAxes, AnyOf<kMean>},
    {rules::kPadFirstAxis, PadFirstAxis, AnyOf<kMirrorPad, kPad, kPadv2>},
    {rules::kPadValueIgnored, NarrowPadValue, AnyOf<kPadv2>},
    {rules::kTransposeConvPadding, OddTransposeConv, AnyOf<kTransposeConv>},
    {rules::kSelectOneValue, SelectOneValue, AnyOf<kSelect, kSelectV2>},
    {rules::kMirrorPadBatch, MirrorPadBatch, AnyOf<kMirrorPad>},
    {rules::kSelectFirstColumn, SelectFirstColumn, AnyOf<kSelect, kSelectV2>}};

bool OutputAlsoRead(const OpView& op) {
  return std::ranges::any_of(std::views::iota(0, op.output_count()), [&](int slot) {
    return op.SurelyLeavesGpu(slot) && !op.GpuReaders(slot).empty();
  });
}

bool ClampFromZero(const OpView& op) {
  return op.Option(opt::kActivation) == ir::Activation::kReluN1To1;
}

bool SpreadsToAConstant(const OpView& op) {
  const int slot = ConstantSlot(op);
  return slot >= 0 && RuntimeLayout(op.shape(1 - slot)) != RuntimeLayout(op.out_shape());
}

// A factor is a row of channels or has the result's size. A computed one of one channel is no row,
// but a mask of each pixel.
bool OddFactor(const OpView& op) {
  const int slot = 1 - FirstOperand(op);
  Bhwc factor = op.constant(slot) ? ConstantLayout(op.shape(slot)) : RuntimeLayout(op.shape(slot));
  const Bhwc result = RuntimeLayout(op.out_shape());
  if (!op.constant(slot)) factor[kChannels] = result[kChannels];
  const bool is_row = ElementCount(op.shape(slot)) == LastDim(op.shape(slot)) &&
                      (op.constant(slot) || LastDim(op.shape(slot)) > 1);
  return !is_row && factor != result;
}

bool PadsPartOfAGroup(const OpView& op) {
  const std::optional<OpView> next = fusion::Successor(op);
  return next && fusion::PadsForAdd(op, *next) && LastDim(op.out_shape()) % 4 != 0;
}

// The simple elementwise ops that are fused into an operand, and the op that they start from.
struct Chain {
  int length = 0;
  std::optional<OpView> top;
};

Chain ChainInto(const OpView& op, int slot) {
  Chain chain = {.top = fusion::Writer(op, slot)};
  while (chain.top && chain.length < fusion::kMaxChain && IsSimpleElementwise(*chain.top) &&
         fusion::Successor(*chain.top)) {
    ++chain.length;
    chain.top = fusion::Writer(*chain.top, FirstOperand(*chain.top));
  }
  return chain;
}

// Each chain numbers its values from 1. The top's code is pasted into both arms.
bool DiamondRedeclares(const OpView& op) {
  if (op.RuntimeInputs() != 2 || !IsLinkable(op)) return false;
  const Chain left = ChainInto(op, 0);
  const Chain right = ChainInto(op, 1);
  const int shorter = std::min(left.length, right.length);
  if (shorter == 0 || !left.top || !right.top || left.top->id() != right.top->id()) return false;
  const OpView& top = *left.top;
  return IsSimpleElementwise(top) && top.GpuReaders().size() == 2 &&
         (shorter > 1 || ChainInto(top, FirstOperand(top)).length > 0);
}

bool ConstantFirst(const OpView& op) { return ConstantSlot(op) == 0; }

bool SliceFirstChannel(const OpView& op) {
  return RuntimeLayout(op.shape(0))[kChannels] > 1 && op.shape(0) != op.out_shape();
}

// Its interpreter works out nothing but shapes before it runs, and only RESHAPE reads those then.
bool SizedByArithmetic(const OpView& op) {
  return analysis::IsSizedByArithmetic({op.graph(), op.id()});
}

// With one scale for both sides, its CPU kernel adds the bytes as they are, and wraps around.
bool SumWraps(const OpView& op) {
  return op.value(0).is_quantized() && SameQuantization(op.in(0), op.out()) && !op.OnGpu();
}

constexpr Hazard kLoadHazardsOf212[] = {{rules::kDynamicTensor, SizedByArithmetic},
                                        {rules::kOldCpuKernel, SumWraps, AnyOf<kSum>}};
constexpr Hazard kHazardsOf212[] = {{rules::kBroadcastMisread, SpreadsToAConstant, IsBinaryCode},
                                    {rules::kClampFromZero, ClampFromZero},
                                    {rules::kOutputAlsoRead, OutputAlsoRead}};
constexpr Hazard kKernelHazardsOf212[] = {
    {rules::kLinkedNamesClash, DiamondRedeclares, IsBinaryCode},
    {rules::kPadMerged, PadsPartOfAGroup, AnyOf<kConcatenation, kPad>}};
constexpr Hazard kShaderHazardsOf212[] = {
    {rules::kConstantFirst, ConstantFirst, AnyOf<kDiv, kFloorDiv, kFloorMod, kPow, kSub>},
    {rules::kShaderBroadcast, OddFactor, AnyOf<kMul>},
    {rules::kSliceFirstChannel, SliceFirstChannel, AnyOf<kSlice, kStridedSlice>}};

}  // namespace

const Runtime& OpenCl216() {
  static const Runtime kRuntime = [] {
    static const std::vector<AcceptedOp> kRows = RowsOf216();
    Runtime shipped = Classic().With(kRows);
    shipped.identity = {"classic@2.16", "TFLite GPU delegate, tensorflow-lite-gpu 2.16.1 on OpenCL",
                        Identity::kRelease, "classic"};
    shipped.interpreter = ops::Interpreter::kMaven216;
    shipped.common_check = OlderLimits;
    shipped.hazards = shipped.hazards.Changed(kNewerFaults, kOlderHazards);
    shipped.load_hazards = shipped.load_hazards.Changed({}, kOlderLoadHazards);
    shipped.limits.weight_channels = shipped.limits.texture_side = kTextureSide;
    shipped.blocks_clear_spare = false;
    return shipped;
  }();
  return kRuntime;
}

const Runtime& OpenCl212() {
  static const Runtime kRuntime = [] {
    static const std::vector<AcceptedOp> kRows = RowsOf212();
    Runtime older = OpenCl216().With(kRows, {kAddN, kGather, kGelu, kPadv2, kSelect, kSign});
    older.identity = {"classic@2.12", "TFLite GPU delegate, tensorflow-lite-gpu 2.12.0 on OpenCL",
                      Identity::kRelease, "classic"};
    older.identity.is_old = true;
    older.interpreter = ops::Interpreter::kMaven212;
    older.hazards = older.hazards.Changed({}, kHazardsOf212).Changed({}, kKernelHazardsOf212);
    older.load_hazards = older.load_hazards.Changed({}, kLoadHazardsOf212);
    return older;
  }();
  return kRuntime;
}

const Runtime& OpenGl216() {
  static const Runtime kRuntime =
      OnOpenGl(OpenCl216(), {"classic-opengl@2.16",
                             "TFLite GPU delegate, tensorflow-lite-gpu 2.16.1 on OpenGL ES",
                             Identity::kRelease, "classic-opengl"});
  return kRuntime;
}

const Runtime& OpenGl212() {
  static const Runtime kRuntime = [] {
    Runtime opengl =
        OnOpenGl(OpenCl212(), {"classic-opengl@2.12",
                               "TFLite GPU delegate, tensorflow-lite-gpu 2.12.0 on OpenGL ES",
                               Identity::kRelease, "classic-opengl"});
    opengl.identity.is_old = true;
    opengl.hazards = opengl.hazards.Changed({}, kHazardsOf212).Changed({}, kShaderHazardsOf212);
    return opengl;
  }();
  return kRuntime;
}

}  // namespace litefit::targets
