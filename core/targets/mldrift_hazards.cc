// Where LiteRT's current GPU accelerator gives up or goes wrong. Each predicate is named after its
// rule.

#include "absl/algorithm/container.h"
#include "core/targets/elementwise.h"
#include "core/targets/hazards.h"
#include "core/targets/interpreter.h"
#include "core/targets/layout.h"
#include "core/targets/mldrift.h"
#include "core/targets/rules.h"

namespace litefit::targets {
namespace {

using enum ir::OpCode;

// What WebGPU lets one shader read.
constexpr int kMaxTextures = 16;

// How many ops of a fused chain a rule looks back over.
constexpr int kMaxChain = 64;

bool UnresolvedCustomOp(const OpView& op) {
  constexpr absl::string_view kOnCpu[] = {"AudioSpectrogram", "Mfcc", "NumericVerify",
                                          "TFLite_Detection_PostProcess", "aeq.hadamard_rotation"};
  return op.Is(kCustom) && !absl::c_linear_search(kOnCpu, op.op().custom_name) &&
         Refusal(op) != nullptr;
}

bool VariableTensor(const OpView& op) {
  return op.AnyTensor([](const ir::Tensor& tensor) { return tensor.is_variable; });
}

bool VariantTensor(const OpView& op) {
  return op.AnyTensor([](const ir::Tensor& tensor) { return tensor.type == ir::Type::kVariant; });
}

// A constant that is read as floats is baked into the kernel. Any other becomes a second tensor.
bool IsBaked(const ir::Tensor& constant) {
  return ir::IsFloat(constant.type) || constant.quantization != nullptr ||
         ir::ElementCount(constant.stored_shape) == 1;
}

bool BroadcastLayout(const OpView& op) {
  const int slot = ConstantSlot(op);
  if (slot < 0) return false;
  const ir::DimSpan constant = op.shape(slot);
  const ir::DimSpan runtime = op.shape(1 - slot);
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
  return ConstantSlot(op) == 0 && !IsBaked(op.in(0)) &&
         !op.Is(kAdd, kMul, kMaximum, kMinimum, kEqual, kNotEqual, kLogicalAnd, kLogicalOr);
}

bool QuantizedUnequalRanks(const OpView& op) {
  return IsBinary(op) && op.RuntimeInputs() == 2 && op.rank(0) != op.rank(1) &&
         op.out().quantization != nullptr;
}

// The operand through which the op joins a chain. ADD and MUL choose the one written last.
int LinkSlot(const OpView& op) {
  if (!op.Is(kAdd, kAddN, kMul) || op.RuntimeInputs() < 2 || op.shape(0) != op.shape(1)) {
    return FirstOperand(op);
  }
  const std::optional<OpView> left = op.Producer(0);
  const std::optional<OpView> right = op.Producer(1);
  return right && (!left || left->Precedes(*right)) ? 1 : 0;
}

// A kernel takes in the elementwise ops that follow it, as long as their other operands are ready.
bool TooManyTextures(const OpView& op) {
  if (!IsBinary(op) || op.RuntimeInputs() < 2) return false;
  int textures = 1;
  std::optional<OpView> last_operand;
  OpView link = op;
  for (int step = 0; step < kMaxChain && IsLinkable(link); ++step) {
    const int slot = LinkSlot(link);
    if (IsBinary(link) && link.RuntimeInputs() == 2) {
      if (++textures > kMaxTextures) return true;
      const std::optional<OpView> operand = link.Producer(1 - slot);
      if (operand && (!last_operand || last_operand->Precedes(*operand))) last_operand = operand;
    }
    const std::optional<OpView> previous = link.Producer(slot);
    if (!previous || (last_operand && !last_operand->Precedes(*previous))) return false;
    const ir::TensorId joint = link.op().input(slot);
    if (op.graph().consumers(joint).size() > 1 || op.graph().IsOutput(joint)) return false;
    if (!previous->OnGpu()) return false;
    link = *previous;
  }
  return false;
}

bool GatherConstantIndices(const OpView& op) {
  return op.Is(kGather) && op.constant(1) && FirstDim(op.shape(1)) > 1;
}

// A dequantised constant is aligned right, but stands for a runtime tensor.
bool ConstantRank(const OpView& op) {
  return op.Is(kDequantize) && op.constant(0) &&
         ConstantLayout(op.shape(0)) != RuntimeLayout(op.shape(0));
}

bool LookupOperands(const OpView& op) {
  return op.Is(kEmbeddingLookup) && (op.constant(0) || op.rank(1) != 2);
}

bool LookupTable(const OpView& op) {
  if (!op.Is(kEmbeddingLookup)) return false;
  const ir::Quantization* quantization = op.in(1).quantization.get();
  return !op.constant(1) || (quantization != nullptr && !quantization->opaque &&
                             quantization->scales.size() != FirstDim(op.shape(1)));
}

// A constant right side of rank 2 makes the op a FULLY_CONNECTED.
bool HasPlainWeights(const OpView& op) { return op.constant(1) && op.rank(1) == 2; }

bool MatmulBroadcast(const OpView& op) {
  return op.Is(kBatchMatmul) && !HasPlainWeights(op) && hazards::BroadcastsMatrices(op);
}

bool MatmulAdjoint(const OpView& op) {
  return op.Is(kBatchMatmul) && HasPlainWeights(op) &&
         (op.Option("adj_x") != 0 || op.Option("adj_y") != 0);
}

bool ReverseLastAxis(const OpView& op) {
  if (!op.Is(kReverseV2)) return false;
  const int64_t channels = RuntimeLayout(op.shape(0))[kChannels];
  if (channels <= 4 || channels % 4 == 0) return false;
  return absl::c_any_of(op.Ints(1).value_or(ir::Dims()),
                        [&](int64_t axis) { return axis == -1 || axis == op.rank(0) - 1; });
}

constexpr Hazard kLoadHazards[] = {
    {rules::kDynamicTensor, DynamicTensor},       {rules::kReshapeInt64Shape, ReshapeInt64Shape},
    {rules::kUnknownOpVersion, UnknownOpVersion}, {rules::kUnresolvedCustomOp, UnresolvedCustomOp},
    {rules::kVariableTensor, VariableTensor},     {rules::kVariantTensor, VariantTensor},
};

constexpr Hazard kHazards[] = {
    {rules::kBroadcastConstantBatch, BroadcastConstantBatch},
    {rules::kBroadcastLayout, BroadcastLayout},
    {rules::kConstantData, hazards::ConstantData},
    {rules::kConstantRank, ConstantRank},
    {rules::kCumsumOptions, hazards::CumsumOptions},
    {rules::kEmptyTensor, hazards::EmptyTensor},
    {rules::kFp16Index, hazards::Fp16Index},
    {rules::kGatherBatchDims, hazards::GatherBatchDims},
    {rules::kGatherConstantIndices, GatherConstantIndices},
    {rules::kIntegerConstantFirst, IntegerConstantFirst},
    {rules::kLastAxisMisplaced, hazards::LastAxisMisplaced},
    {rules::kLookupOperands, LookupOperands},
    {rules::kLookupTable, LookupTable},
    {rules::kMatmulAdjoint, MatmulAdjoint},
    {rules::kMatmulBroadcast, MatmulBroadcast},
    {rules::kOneHotNonFinite, hazards::OneHotNonFinite},
    {rules::kPadFirstAxis, hazards::PadFirstAxis},
    {rules::kQuantizedUnequalRanks, QuantizedUnequalRanks},
    {rules::kReverseLastAxis, ReverseLastAxis},
    {rules::kRuntimeWeights, hazards::RuntimeWeights},
    {rules::kSelectConditionRank, hazards::SelectConditionRank},
    {rules::kSingleConcat, hazards::SingleConcat},
    {rules::kSplitConcatOrder, hazards::SplitConcatOrder},
    {rules::kSplitConcatOutput, hazards::SplitConcatOutput},
    {rules::kTooManyTextures, TooManyTextures},
};

}  // namespace

absl::Span<const Hazard> MldriftHazards() { return kHazards; }
absl::Span<const Hazard> MldriftLoadHazards() { return kLoadHazards; }

}  // namespace litefit::targets
