// Where one build or release of LiteRT's accelerator gives up and another does not.

#include <array>

#include "core/ops/traits.h"
#include "core/targets/hazards.h"
#include "core/targets/layout.h"
#include "core/targets/mldrift_composites.h"
#include "core/targets/rules.h"
#include "core/targets/runtime.h"

namespace litefit::targets {
namespace {

bool GatherConstantIndices(const OpView& op) { return op.constant(1) && FirstDim(op.shape(1)) > 1; }

bool HasBlockwiseWeights(const OpView& op) { return hazards::IsBlockwise(op.in(1)); }

bool CacheStorage(const OpView& op) {
  const absl::string_view name = op.Option(opt::kName);
  return name == "odml.cache_update" || name == "odml.runtime_bmm";
}

// The wheel's accelerator marks the body as skipped with its own copy of the interpreter's code,
// which does not fit the interpreter that it is loaded into. LiteRT-LM links the two together.
bool NeedsLitertLm(const OpView& op) {
  return !op.settings().is_for_litert_lm && composites::NeedsWhole(op);
}
bool CompositeCrashes(const OpView& op) {
  return !op.settings().is_for_litert_lm && !composites::NeedsWhole(op);
}

bool GroupedAttention(const OpView& op) {
  return op.Option(opt::kName) == "odml.sdpa_transposed" &&
         RuntimeLayout(op.shape(0))[1] != RuntimeLayout(op.shape(1))[1];
}

// Even a constant one that has a buffer, which the other runtimes take.
bool JoinsAnEmptyPart(const OpView& op) {
  return op.AnyTensor([](const Tensor& tensor) { return ElementCount(tensor.stored_shape) == 0; });
}

constexpr Hazard kWebHazards[] = {
    {rules::kBlockwiseOnWeb, HasBlockwiseWeights, AnyOf<kFullyConnected>},
    {rules::kCacheStorage, CacheStorage, AnyOf<kStablehloComposite>},
    {rules::kGatherConstantIndices, GatherConstantIndices, AnyOf<kGather>},
    {rules::kReductionTooDeep, hazards::ReductionTooDeep, ops::IsReduction},
    {rules::kWeightsTooWide, hazards::WeightTextureTooLarge,
     AnyOf<kBatchMatmul, kConv2D, kFullyConnected, kTransposeConv>},
};

constexpr Hazard kNativeHazards[] = {
    {rules::kCompositeCrashes, CompositeCrashes, AnyOf<kStablehloComposite>},
    {rules::kEmptyTensor, JoinsAnEmptyPart, AnyOf<kConcatenation>},
    {rules::kGroupedAttention, GroupedAttention, AnyOf<kStablehloComposite>},
    {rules::kNeedsLitertLm, NeedsLitertLm, AnyOf<kStablehloComposite>},
};

bool JoinsFloat16(const OpView& op) {
  return !op.settings().fp16 && op.out().type == Type::kF32 &&
         op.AnyTensor([](const Tensor& tensor) { return tensor.type == Type::kF16; });
}

constexpr Hazard kHazardsOf21[] = {
    {rules::kFloat16Operand, JoinsFloat16, AnyOf<kConcatenation, kPack>},
    {rules::kGatherConstantIndices, GatherConstantIndices, AnyOf<kGather>},
    {rules::kNegativeBase, hazards::NegativeBase, AnyOf<kPow>},
};

const Rule* RuntimeStart(const OpView& op) {
  return op.constant(2) ? &rules::kConstantOperands : nullptr;
}

// It crashes as it asks whether it can take the op, so a place on the CPU does not help.
constexpr Hazard kNativeLoadHazards[] = {
    {rules::kBlockwiseWeights, HasBlockwiseWeights, AnyOf<kEmbeddingLookup>},
};

}  // namespace

const Runtime& MldriftNative21() {
  static const Runtime kRuntime = [] {
    static std::array rows = {*MldriftWeb().Row(kDequantize),
                              *MldriftWeb().Row(kDynamicUpdateSlice)};
    rows.back().checks.back() = RuntimeStart;
    Runtime older = MldriftNative().With(rows);
    older.identity = {.name = "mldrift-native@2.1",
                      .version = "LiteRT GPU accelerator, ai-edge-litert 2.1.6 on WebGPU",
                      .scope = Identity::kRelease,
                      .variant_of = "mldrift-native",
                      .is_old = true};
    older.interpreter = ops::Interpreter::kWeb;
    older.hazards = older.hazards.Changed({}, kHazardsOf21);
    return older;
  }();
  return kRuntime;
}

absl::Span<const Hazard> NativeHazards() { return kNativeHazards; }
absl::Span<const Hazard> NativeLoadHazards() { return kNativeLoadHazards; }
absl::Span<const Hazard> WebHazards() { return kWebHazards; }

}  // namespace litefit::targets
