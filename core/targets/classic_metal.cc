// How the delegate's Metal back end differs from its OpenCL one, by their source. The two share
// their kernels, and not the code that copies tensors in and out.

#include "core/targets/rules.h"
#include "core/targets/runtime.h"

namespace litefit::targets {
namespace {

// A quantised tensor crosses as floats.
bool CanCross(const Tensor& tensor) {
  return tensor.type == Type::kF32 || (tensor.quantization && BitWidth(tensor.type) == 8);
}

constexpr Hazard kAdded[] = {{rules::kEdgeType, EdgeType}};

}  // namespace

bool EdgeType(const OpView& op) {
  for (int slot = 0; slot < op.input_count(); ++slot) {
    if (op.has(slot) && !op.constant(slot) && !CanCross(op.in(slot)) && !op.GpuProducer(slot))
      return true;
  }
  for (int slot = 0; slot < op.output_count(); ++slot) {
    if (!CanCross(op.out(slot)) && op.LeavesGpu(slot)) return true;
  }
  return false;
}

const Runtime& ClassicMetal() {
  static const Runtime kRuntime = [] {
    Runtime metal = Classic();
    metal.identity = {.name = "classic-metal",
                      .version = "TFLite GPU delegate, LiteRT of August 2026 on Metal, from source",
                      .scope = Identity::kBackEnd,
                      .from_source = true};
    metal.hazards = metal.hazards.Changed({&rules::kMiscopiedTensor}, kAdded);
    metal.miscopies = nullptr;
    metal.limits.takes_index_inputs = false;
    metal.uploaded_spare = {};
    metal.softmax_leaves_spare = false;
    return metal;
  }();
  return kRuntime;
}

}  // namespace litefit::targets
