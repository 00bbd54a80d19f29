#include "core/targets/interpreter.h"

#include "core/analysis/overwrites.h"
#include "core/analysis/start_up.h"
#include "core/ops/infer.h"
#include "core/ops/options.h"
#include "core/ops/versions.h"
#include "core/targets/rules.h"

namespace litefit::targets {
namespace {

bool DynamicTensor(const OpView& op) { return analysis::IsSizedAtRunTime({op.graph(), op.id()}); }

// Of the ops that a GPU takes, those whose CPU kernel does not get past a float16 operand.
constexpr auto kRejectsFloat16 =
    AnyOf<kAbs, kArgMax, kBatchMatmul, kCeil, kConv2D, kCumsum, kDepthToSpace, kDepthwiseConv2D,
          kFloorDiv, kFloorMod, kFullyConnected, kLog, kMean, kPack, kPow, kReduceMax, kReduceMin,
          kReduceProd, kRsqrt, kSpaceToDepth, kSplit, kSplitV, kSqrt, kSquare, kSum,
          kTransposeConv>;

bool Float16Kernel(const OpView& op) {
  return op.value(op.Is(kSplit) ? 1 : op.DataSlot()).type() == Type::kF16;
}

bool GatherInMaven(const OpView& op) {
  return op.runtime().interpreter >= ops::Interpreter::kMaven216 && Float16Kernel(op);
}

bool UnknownOpVersion(const OpView& op) {
  return IsUnknownVersion(op.op(), op.runtime().interpreter);
}

bool ExternalUnread(const OpView& op) {
  return op.runtime().interpreter >= ops::Interpreter::kMaven216 &&
         op.AnyTensor(std::mem_fn(&Tensor::external));
}

bool ReshapeInt64Shape(const OpView& op) {
  return op.in(1).type == Type::kI64 && op.Option(opt::kNewShape).empty() &&
         ElementCount(op.out_shape()) != 1;
}

// The kernel does not run the subgraph, but tells by its one op what it would do.
bool IsKnownUpdate(const Graph& update) {
  const std::vector<OpId> ops = update.Schedule();
  return ops.empty() ||
         (ops.size() == 1 &&
          AnyOf<kStablehloAdd, kStablehloMaximum, kStablehloMinimum, kStablehloMultiply>(
              update.op(ops.front()).code));
}

constexpr Hazard kHazards[] = {
    {rules::kDynamicTensor, DynamicTensor},
    {rules::kExternalUnread, ExternalUnread},
    {rules::kFloat16Kernel, Float16Kernel, kRejectsFloat16},
    {rules::kFloat16Kernel, GatherInMaven, AnyOf<kGather>},
    {rules::kReshapeInt64Shape, ReshapeInt64Shape, AnyOf<kReshape>},
    {rules::kUnknownOpVersion, UnknownOpVersion},
};

}  // namespace

bool IsUnknownVersion(const Op& op, ops::Interpreter interpreter) {
  return !ops::HasKernel(op.code, std::max(op.version, op.needed_version), interpreter);
}

// A loop whose values change size from turn to turn, or a choice between results of two sizes.
bool HasDynamicResults(const Op& call, const ir::Model& model) {
  if (call.code != kWhile && call.code != kIf) return false;
  const std::vector<int> called = CalledGraphs(call);
  const Graph& last = model.graphs[called.back()];
  const Graph& other = call.code == kWhile ? last : model.graphs[called.front()];
  const auto same_size = [&](TensorId a, TensorId b) {
    const Tensor& one = last.tensor(a);
    const Tensor& two = other.tensor(b);
    const bool single = call.code == kWhile && one.rank() + two.rank() == 1 &&
                        ElementCount(one.stored_shape) == ElementCount(two.stored_shape);
    return one.unranked || two.unranked || one.stored_shape == two.stored_shape || single;
  };
  return !std::ranges::equal(last.outputs(), call.code == kWhile ? last.inputs() : other.outputs(),
                             same_size);
}

bool IsRejected(const Node& node, const ir::Model& model) {
  if (node.code() == kStablehloScatter && !node.op().opaque)
    return !IsKnownUpdate(model.graphs[CalledGraphs(node.op()).front()]);
  return absl::IsInvalidArgument(ops::Infer(node.graph(), node.op()).status());
}

absl::Span<const Hazard> InterpreterHazards() { return kHazards; }

bool OverwrittenOnCpu(const OpView& op) {
  const Node node(op.graph(), op.id());
  return analysis::MayOverwrite(node, 0) || analysis::MayOverwrite(node, 1);
}

bool SizeOnGpu(const OpView& op) { return analysis::ComputesASize({op.graph(), op.id()}); }

}  // namespace litefit::targets
