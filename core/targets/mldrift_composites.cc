#include "core/targets/mldrift_composites.h"

#include "absl/algorithm/container.h"
#include "core/targets/checks.h"
#include "core/targets/layout.h"
#include "core/targets/rules.h"

namespace litefit::targets::composites {
namespace {

using checks::Require;
using checks::RuntimeData;

// A norm's scale and offset are constants with one value per channel.
const Rule* Norm(const OpView& op) {
  if (const Rule* rule = RuntimeData(op)) return rule;
  for (int slot = 1; slot < op.input_count(); ++slot) {
    if (op.has(slot) && ElementCount(op.shape(slot)) != RuntimeLayout(op.shape(0))[kChannels]) {
      return &rules::kOperandShape;
    }
  }
  return nullptr;
}

const Rule* PositionEmbedding(const OpView& op) {
  const int positions = op.input_count() - 1;
  return Require((positions == 1 || positions == 2) && op.output_count() == positions &&
                     RuntimeLayout(op.shape(0))[2] == RuntimeLayout(op.shape(positions))[2],
                 rules::kOperandShape);
}

const Rule* Attention(const OpView& op) {
  const Bhwc keys = RuntimeLayout(op.shape(1));
  return Require(
      (op.input_count() == 3 || op.input_count() == 4) && LastDim(op.shape(0)) == keys[kChannels] &&
          RuntimeLayout(op.shape(2)) == keys && (!op.has(3) || LastDim(op.shape(3)) == keys[1]),
      rules::kOperandShape);
}

const Rule* CacheUpdate(const OpView& op) {
  return Require((op.RuntimeInputs() == 3 || op.RuntimeInputs() == 7) && op.output_count() == 2,
                 rules::kOperandShape);
}

const Rule* RuntimeProduct(const OpView& op) {
  constexpr Bhwc kParameters = {1, 1, 1, 7};
  return Require(op.RuntimeInputs() == 3 && LastDim(op.shape(0)) == LastDim(op.shape(1)) &&
                     RuntimeLayout(op.shape(2)) == kParameters,
                 rules::kOperandShape);
}

const Rule* Rope(const OpView& op) {
  return Require(
      (op.input_count() == 2 || op.input_count() == 3) && op.output_count() == op.input_count() - 1,
      rules::kOperandShape);
}

const Rule* TransposedAttention(const OpView& op) {
  return Require(op.RuntimeInputs() >= 3 && op.RuntimeInputs() <= 5, rules::kOperandShape);
}

// Its operands are the tokens, each token's weights and experts, and then constants.
const Rule* Experts(const OpView& op) {
  if (op.RuntimeInputs() != 3 || op.constant(0) || op.constant(1) || op.constant(2))
    return &rules::kRuntimeParameter;
  if (op.in(2).type != Type::kI32) return &rules::kTensorType;
  const Bhwc tokens = RuntimeLayout(op.shape(0));
  const Bhwc chosen = {1, 1, tokens[2], LastDim(op.shape(2))};
  return Require((op.input_count() == 7 || op.input_count() == 10) && op.output_count() == 1 &&
                     tokens[0] == 1 && tokens[1] == 1 && RuntimeLayout(op.shape(1)) == chosen &&
                     RuntimeLayout(op.shape(2)) == chosen,
                 rules::kOperandShape);
}

// The table's rows allow integers, which only the kernels for LiteRT-LM take.
const Rule* RealsOnly(const OpView& op) {
  return Require(!op.AnyTensor([](const Tensor& tensor) {
    return !tensor.constant && (tensor.type == Type::kI32 || tensor.type == Type::kBool);
  }),
                 rules::kTensorType);
}

struct Kernel {
  absl::string_view name;
  const Rule* (*check)(const OpView&);
  bool for_language_models = false;
  bool native_only = false;
};

constexpr Kernel kKernels[] = {
    {"custom_call.rotary_positional_embedding", PositionEmbedding},
    {"odml.group_norm", Norm},
    {"odml.rms_norm", Norm},
    {"odml.scaled_dot_product_attention", Attention},
    {"moe", Experts, true},
    {"odml.cache_update", CacheUpdate, true},
    {"odml.runtime_bmm", RuntimeProduct, true},
    {"odml.rope", Rope, true, true},
    {"odml.sdpa_transposed", TransposedAttention, true, true},
};

// These read or write the cache too, but what they accept is not in the published source.
constexpr absl::string_view kOtherCacheKernels[] = {
    "odml.fused_sdpa_cache_update", "odml.qsa_indexer_update", "odml.sparse_sdpa_transposed"};

// With these a model's author says where the body is to run.
constexpr absl::string_view kPlacements[] = {"odml.cpu_call", "odml.npu_call"};

const Kernel* KernelOf(const OpView& op) {
  const Kernel* found = std::ranges::find(kKernels, op.Option(opt::kName), &Kernel::name);
  return found == std::end(kKernels) ? nullptr : found;
}

}  // namespace

const Rule* Custom(const OpView& op) {
  const std::string& name = op.op().custom_name;
  if (name == "moe") return Experts(op);
  if (const Rule* rule = RealsOnly(op)) return rule;
  if (name == "custom_call.GroupNorm" || name == "custom_call.LayerNorm" ||
      name == "custom_call.RmsNorm") {
    return Norm(op);
  }
  if (name == "custom_call.absolute_positional_embedding" ||
      name == "custom_call.rotary_positional_embedding") {
    return PositionEmbedding(op);
  }
  return name == "custom_call.PixelShuffle" ? Require(!op.constant(0), rules::kConstantOperands)
                                            : checks::Custom(op);
}

const Rule* OnNative(const OpView& op) {
  const Kernel* kernel = KernelOf(op);
  if (kernel == nullptr) return &rules::kUnsupportedOp;
  const Rule* rule = kernel->for_language_models ? nullptr : RealsOnly(op);
  return rule != nullptr ? rule : kernel->check(op);
}

const Rule* OnWeb(const OpView& op) {
  return KernelOf(op) != nullptr && KernelOf(op)->native_only ? &rules::kUnsupportedOp
                                                              : OnNative(op);
}

bool NeedsWhole(const OpView& op) {
  const absl::string_view name = op.Option(opt::kName);
  if (absl::c_linear_search(kPlacements, name)) return true;
  return op.graph().is_of_language_model &&
         ((KernelOf(op) != nullptr && KernelOf(op)->for_language_models &&
           OnNative(op) == nullptr) ||
          absl::c_linear_search(kOtherCacheKernels, name));
}

}  // namespace litefit::targets::composites
