// GPU runtimes fuse neighbouring ops into one kernel. That loses a result which is also an output,
// and a long chain reads more textures than one kernel may. A copy in between stops it. It also
// clears the spare channels that round the last axis up to a multiple of 4.
//
//   y = ABS(x), returned and read by TANH  =>  t = ABS(x), TANH(t), y = RESHAPE(t)
//   ADD(chain, z)                          =>  ADD(RESHAPE(TRANSPOSE(RESHAPE(chain))), z)

#include <algorithm>
#include <ranges>
#include <vector>

#include "core/rewrites/barrier.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

// A runtime fuses no op that has more readers.
constexpr size_t kMaxFusedReaders = 3;

Candidate ExportCopy(const Node& node, Builder& b, const Request& request) {
  const Value result = node.output();
  if (node.op().outputs.size() != 1) return Decline("it has several results");
  if (node.graph().consumers(result.id()).size() > 2 * kMaxFusedReaders)
    return Decline("it has many readers");
  std::vector<Node> fused = result.users();
  const size_t on_cpu = std::erase_if(fused, [&](const Node& user) {
    return std::ranges::any_of(
        std::views::iota(size_t{0}, request.targets.size()),
        [&](size_t target) { return request.IsOnCpu(target, node.graph(), user.id()); });
  });
  const bool leaves = result.is_graph_output() || on_cpu > 0;
  if (!leaves || fused.empty() || fused.size() > kMaxFusedReaders ||
      !std::ranges::all_of(fused, &ops::IsUnderstood)) {
    return Decline("its result does not both leave the GPU and feed a few ops there");
  }

  const Value inner = b.Rebuild(node, node.inputs());
  b.Replace(result, b.Copy(inner, result.shape()));
  for (const Node& user : fused) {
    Values operands = user.inputs();
    std::ranges::replace(operands, result, inner);
    const Values results = b.RebuildAll(user, operands);
    for (size_t slot = 0; slot < results.size(); ++slot)
      b.Replace(user.output(slot), results[slot]);
  }
  return NewOutputs();
}

// Copies the operands in the slots from kFirst to kLast.
template <size_t kFirst, size_t kLast>
Candidate CopyOperands(const Node& node, Builder& b, const Request& request) {
  Values operands = node.inputs();
  for (size_t slot = kFirst; slot <= kLast && slot < operands.size(); ++slot) {
    const Value operand = operands[slot];
    if (operand && !StoredConstant(operand)) operands[slot] = Barrier(b, operand, request);
  }
  if (operands == node.inputs()) return Decline("the operand is constant");
  return b.RebuildAll(node, operands);
}

Candidate CopyResult(const Node& node, Builder& b, const Request& request) {
  if (node.graph().consumers(node.output().id()).empty()) return Decline("no op reads its result");
  return Barrier(b, b.Rebuild(node, node.inputs()), request);
}

bool MayNeedCopies(OpCode code) {
  return ops::IsBinaryElementwise(code) ||
         AnyOf<kAddN, kBatchMatmul, kConcatenation, kConv2D, kDepthwiseConv2D, kDynamicUpdateSlice,
               kFullyConnected, kGather, kLeakyRelu, kMean, kPack, kPad, kReduceMax, kReduceMin,
               kReduceProd, kSelect, kSelectV2, kSoftmax, kSum, kTransposeConv>(code);
}

// No copy is made of a constant, so none mends a fault in one. Nor does it change an op's kind or
// types.
bool NeedsACopy(const targets::Rule* rule) {
  if (rule->Is(targets::Rule::kSurvivesCopies)) return false;
  return (targets::IsHazard(rule) && !targets::IsAboutHalf(rule)) ||
         rule == &rules::kSameOperandTwice;
}

constexpr Label kCopyOperand = {"copy-operand",
                                "Copies an operand that is given twice, ends a long fused chain, "
                                "or has unclean spare channels."};

}  // namespace

extern const Rewrite kExportCopy = {
    {"export-copy", "Returns a copy of a result that fusion with the next op would lose."},
    AnyOp,
    ExportCopy,
    Repairs<rules::kOutputFusedAway, rules::kOutputAlsoRead, rules::kOutputMovedLast,
            rules::kCpuOutputOnGpu, rules::kCastOutputRead>(NeedsACopy)};
extern const Rewrite kCopyFirstOperand = {
    kCopyOperand, MayNeedCopies, CopyOperands<0, 0>,
    Repairs<rules::kRepeatedOperand, rules::kSpareChannelsNan, rules::kSpareChannelsPadded,
            rules::kLinkedNamesClash, rules::kSplitAdd, rules::kSlopesLinked,
            rules::kTooManyTextures>(NeedsACopy)};
extern const Rewrite kCopySecondOperand = {kCopyOperand, MayNeedCopies, CopyOperands<1, 1>,
                                           Repairs<rules::kRepeatedOperand>(NeedsACopy)};
extern const Rewrite kCopyLaterOperands = {kCopyOperand, MayNeedCopies, CopyOperands<2, 64>,
                                           Repairs<rules::kRepeatedOperand>(NeedsACopy)};
extern const Rewrite kCopyBeforeRoot = {kCopyOperand, AnyOf<kLog, kRsqrt, kSqrt>,
                                        CopyOperands<0, 0>, Repairs<rules::kShaderRedeclares>()};
extern const Rewrite kCopyResult = {
    {"copy-result", "Copies a result, so that its op is not merged into the next."},
    AnyOf<kAdd, kAddN, kMul, kMean, kConcatenation, kPad, kPadv2>,
    CopyResult,
    Repairs<rules::kAddFusedIntoReduction, rules::kCorrelationFused, rules::kNormFarMean,
            rules::kNormOtherInput, rules::kPadMerged, rules::kWideningMerged>(NeedsACopy)};

}  // namespace litefit::rewrites
