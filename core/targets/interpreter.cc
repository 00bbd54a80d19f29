#include "core/targets/interpreter.h"

#include <algorithm>

#include "core/analysis/overwrites.h"
#include "core/analysis/start_up.h"
#include "core/ops/op_def.h"

namespace litefit::targets {

using enum ir::OpCode;

bool DynamicTensor(const OpView& op) { return analysis::IsSizedAtRunTime({op.graph(), op.id()}); }

bool SizeOnGpu(const OpView& op) { return analysis::ComputesASize({op.graph(), op.id()}); }

// A loop whose values change size from turn to turn, or a choice between results of two sizes.
bool HasDynamicResults(const ir::Op& call, const ir::Model& model) {
  if (call.code != kWhile && call.code != kIf) return false;
  const std::vector<int> called = CalledGraphs(call);
  const ir::Graph& last = model.graphs[called.back()];
  const ir::Graph& other = call.code == kWhile ? last : model.graphs[called.front()];
  const auto same_size = [&](ir::TensorId a, ir::TensorId b) {
    const ir::Tensor& one = last.tensor(a);
    const ir::Tensor& two = other.tensor(b);
    const bool single = call.code == kWhile && one.rank() + two.rank() == 1 &&
                        ir::ElementCount(one.stored_shape) == ir::ElementCount(two.stored_shape);
    return one.unranked || two.unranked || one.stored_shape == two.stored_shape || single;
  };
  return !std::ranges::equal(last.outputs(), call.code == kWhile ? last.inputs() : other.outputs(),
                             same_size);
}

bool RejectsFloat16(ir::OpCode code) {
  return ir::AnyOf<kAbs, kArgMax, kBatchMatmul, kCeil, kConv2D, kCumsum, kDepthToSpace,
                   kDepthwiseConv2D, kFloorDiv, kFloorMod, kFullyConnected, kLog, kMean, kPack,
                   kPow, kReduceMax, kReduceMin, kReduceProd, kRsqrt, kSpaceToDepth, kSplit,
                   kSplitV, kSqrt, kSquare, kSum, kTransposeConv>(code);
}

bool Float16Kernel(const OpView& op) {
  return op.value(op.Is(kSplit) ? 1 : op.DataSlot()).type() == ir::Type::kF16;
}

bool OverwrittenOnCpu(const OpView& op) {
  const ir::Node node(op.graph(), op.id());
  return analysis::MayOverwrite(node, 0) || analysis::MayOverwrite(node, 1);
}

bool UnknownOpVersion(const OpView& op) {
  return op.op().version > ops::DefOf(op.code()).newest_version;
}

bool ReshapeInt64Shape(const OpView& op) {
  return op.Is(kReshape) && op.in(1).type == ir::Type::kI64 &&
         op.op().attributes.Get(opt::kNewShape).empty() && ir::ElementCount(op.out_shape()) != 1;
}

}  // namespace litefit::targets
