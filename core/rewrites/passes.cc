#include "core/rewrites/passes.h"

namespace litefit::rewrites {

extern const Pass kFlattenIndexInputs;
extern const Pass kFloat16Weights;
extern const Pass kFoldShapes;
extern const Pass kForceGatherStrategy;
extern const Pass kNarrowIo;
extern const Pass kPinShapes;

absl::Span<const Pass* const> PassesBeforeLoop() {
  static const std::vector<const Pass*> kPasses = {
      &kPinShapes,
      &kNarrowIo,
      &kFoldShapes,
      &kForceGatherStrategy,
  };
  return kPasses;
}

absl::Span<const Pass* const> PassesAfterLoop() {
  static const std::vector<const Pass*> kPasses = {
      &kFloat16Weights,
      &kFlattenIndexInputs,
  };
  return kPasses;
}

}  // namespace litefit::rewrites
