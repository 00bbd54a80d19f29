// An op on constants that cannot be folded to the CPU's own values, as with quantised weights, runs
// on the GPU once an op has made its data.
//
//   FULLY_CONNECTED(c, int8 weights)  =>  FULLY_CONNECTED(RESHAPE(CONCATENATION(c)), int8 weights)

#include <algorithm>

#include "core/eval/fold.h"
#include "core/ops/op_def.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate CopyConstantData(const Node& node, Builder& b, const Request& /*request*/) {
  Values inputs = node.inputs();
  const auto is_fixed = [](Value input) { return !input || StoredConstant(input); };
  if (!std::ranges::all_of(inputs, is_fixed) || eval::FoldSupport(node) != ops::Support::kNone)
    return Decline("it has a runtime operand, or can be folded");
  Value& data = inputs[ops::DefOf(node.code()).data_slot];
  // A lone operand must not start with a 1.
  const int64_t count = data.element_count();
  const int64_t channels = data.rank() > 1 && data.dim(-1) < count ? data.dim(-1) : 1;
  if (count < 2) return Decline("its data is a single value");
  const Value copy = b.Emit(kConcatenation, {b.Reshape(data, {count / channels, 1, 1, channels})},
                            {opt::kAxis(0)});
  data = b.Reshape(copy, data.shape());
  return b.Rebuild(node, inputs);
}

}  // namespace

extern const Rewrite kCopyConstantData = {
    {"copy-constant-data",
     "Passes the constant data of an op that cannot be folded through a copy."},
    AnyOf<kBatchMatmul, kConv2D, kDepthwiseConv2D, kEmbeddingLookup, kFullyConnected,
          kTransposeConv>,
    CopyConstantData,
    Repairs<rules::kConstantOperands, rules::kConstantData>(IsGeneral)};

}  // namespace litefit::rewrites
