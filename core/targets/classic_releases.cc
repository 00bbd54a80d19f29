// Where the releases of the delegate on Maven differ from today's.

#include "core/ir/edit.h"
#include "core/targets/checks.h"
#include "core/targets/layout.h"
#include "core/targets/rules.h"
#include "core/targets/runtime.h"

namespace litefit::targets {
namespace {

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

bool MediaPipeOp(const OpView& op) { return checks::Custom(op) != &rules::kUnsupportedOp; }

const Rule* EvenOfAConstant(const OpView& op) {
  return op.RuntimeInputs() == 0 ? nullptr : checks::Convolution(op);
}

// It claims a select of any rank, and a convolution of a constant.
std::vector<AcceptedOp> RowsOf216() {
  std::vector<AcceptedOp> rows;
  for (const OpCode code : {kSelect, kSelectV2})
    rows.emplace_back(*Classic().Row(code)).checks = {checks::Select};
  for (const OpCode code : {kConv2D, kDepthwiseConv2D, kTransposeConv})
    rows.emplace_back(*Classic().Row(code)).checks.front() = EvenOfAConstant;
  return rows;
}

// In 2.12 a comparison must lead to a CAST.
const Rule* FeedsACast(const OpView& op) {
  const auto is_cast = [&](OpId id) { return op.Other(id).Is(kCast, kSelectV2); };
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

constexpr Hazard kOlderLoadHazards[] = {{rules::kMediaPipeOp, MediaPipeOp, AnyOf<kCustom>}};

constexpr Hazard kOlderHazards[] = {
    {rules::kUnreadResult, UnreadResult, AnyOf<kSplit, kSplitV, kUnpack>},
    {rules::kMirrorPadBatch, MirrorPadBatch, AnyOf<kMirrorPad>},
    {rules::kSelectFirstColumn, SelectFirstColumn, AnyOf<kSelect, kSelectV2>}};

}  // namespace

const Runtime& OpenCl216() {
  static const Runtime kRuntime = [] {
    static const std::vector<AcceptedOp> kRows = RowsOf216();
    Runtime shipped = Classic().With(kRows);
    shipped.identity = {"classic@2.16", "TFLite GPU delegate, tensorflow-lite-gpu 2.16.1 on OpenCL",
                        Identity::kRelease, "classic"};
    shipped.interpreter = ops::Interpreter::kMaven216;
    shipped.common_check = OlderLimits;
    shipped.hazards = shipped.hazards.Changed({}, kOlderHazards);
    shipped.load_hazards = shipped.load_hazards.Changed({}, kOlderLoadHazards);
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
    older.interpreter = ops::Interpreter::kMaven212;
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
  static const Runtime kRuntime =
      OnOpenGl(OpenCl212(), {"classic-opengl@2.12",
                             "TFLite GPU delegate, tensorflow-lite-gpu 2.12.0 on OpenGL ES",
                             Identity::kRelease, "classic-opengl"});
  return kRuntime;
}

}  // namespace litefit::targets
