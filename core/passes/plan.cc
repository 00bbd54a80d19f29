#include "core/passes/plan.h"

#include "core/rewrites/catalogue.h"

namespace litefit::passes {

extern const Pass kCopySharedOutputs;
extern const Pass kDequantizeInt16;
extern const Pass kFlattenControl;
extern const Pass kFlattenIndexInputs;
extern const Pass kFloat16Weights;
extern const Pass kFoldFirst;
extern const Pass kFoldQueryGroups;
extern const Pass kFoldShapes;
extern const Pass kForceGatherStrategy;
extern const Pass kFreezeVariables;
extern const Pass kGatherLengths;
extern const Pass kInlineComposites;
extern const Pass kKeepSignatures;
extern const Pass kLeaveToCpu;
extern const Pass kLowerCustomOps;
extern const Pass kLowerScatters;
extern const Pass kMergePortAxes;
extern const Pass kNarrowIo;
extern const Pass kOptimize;
extern const Pass kPinShapes;
extern const Pass kProtectOperands;
extern const Pass kSharpenRecords;
extern const Pass kSplitBatch;
extern const Pass kStateAsIo;
extern const Pass kUnrollRecurrent;

absl::Status MeasureSplits(const ir::Model& model, Job& job);

const engine::Plan& StandardPlan() {
  static const auto* const kPlan = new engine::Plan{
      .before_loop = {&kKeepSignatures,    &kInlineComposites,    &kPinShapes,
                      &kGatherLengths,     &kStateAsIo,           &kNarrowIo,
                      &kFreezeVariables,   &kFoldShapes,          &kLowerCustomOps,
                      &kFlattenControl,    &kUnrollRecurrent,     &kSharpenRecords,
                      &kFoldQueryGroups,   &kLowerScatters,       &kDequantizeInt16,
                      &kSplitBatch,        &kMergePortAxes,       &kFoldFirst,
                      &kCopySharedOutputs, &kForceGatherStrategy, &kOptimize},
      .loop = rewrites::LoopRewrites(),
      .after_loop = {&kFloat16Weights, &kFlattenIndexInputs, &kProtectOperands},
      .for_bystanders = {&kLeaveToCpu, &kProtectOperands},
      .conclude = MeasureSplits};
  return *kPlan;
}

}  // namespace litefit::passes
