#include "core/rewrites/passes.h"

namespace litefit::rewrites {

extern const Pass kFlattenIndexInputs;
extern const Pass kFloat16Weights;
extern const Pass kFoldShapes;
extern const Pass kForceGatherStrategy;
extern const Pass kFreezeVariables;
extern const Pass kGatherLengths;
extern const Pass kKeepSignatures;
extern const Pass kNarrowIo;
extern const Pass kPinShapes;
extern const Pass kProtectOperands;
extern const Pass kSharpenRecords;
extern const Pass kSplitBatch;
extern const Pass kStateAsIo;

absl::Span<const Pass* const> PassesBeforeLoop() {
  // clang-format off
  static const std::vector<const Pass*> kPasses = {
      &kKeepSignatures,
      &kPinShapes,
      &kGatherLengths,
      &kStateAsIo,
      &kNarrowIo,
      &kFreezeVariables,
      &kFoldShapes,
      &kSharpenRecords,
      &kSplitBatch,
      &kForceGatherStrategy,
  };
  // clang-format on
  return kPasses;
}

absl::Span<const Pass* const> PassesAfterLoop() {
  static const std::vector<const Pass*> kPasses = {
      &kFloat16Weights,
      &kFlattenIndexInputs,
      &kProtectOperands,
  };
  return kPasses;
}

}  // namespace litefit::rewrites
