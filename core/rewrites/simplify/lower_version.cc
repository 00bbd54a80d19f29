// Runtimes cap the version of each op, and converters often stamp a higher one than its operands
// need.
//
//   SLICE.v5(x[1,100,32,4])  =>  SLICE.v1(x)
//
// Scales per channel raise the version of two ops for the CPU's sake. The runtimes read such scales
// from any constant, and only the cap keeps them from it.
//
//   FULLY_CONNECTED.v12(x, int8 weights)  =>  FULLY_CONNECTED.v9(x, the same)

#include "core/ops/versions.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate LowerVersion(const Node& node, Builder& b, const Request& /*request*/) {
  const bool loads = ops::HasKernel(node.code(), node.op().version, ops::Interpreter::kNative);
  if (loads && node.op().version == 1) return Decline("its version is the lowest");
  const std::optional<int32_t> needed = ops::RequiredVersion(node.graph(), node.op());
  if (!needed || (loads && *needed >= node.op().version))
    return Decline("its operands need this version");
  return b.RebuildAll(node, node.inputs());
}

Candidate UnderstateVersion(const Node& node, Builder& b, const Request& request) {
  const Tensor& weights = node.input(node.code() == kDequantize ? 0 : 1).tensor();
  if (!weights.constant || weights.type != Type::kI8 || !weights.quantization ||
      weights.quantization->opaque)
    return Decline("it has no int8 weights");
  int32_t version = node.op().version;
  for (const targets::Target* target : request.targets)
    version = std::min(version, target->AcceptedVersion(node.code()));
  const Value same = b.Rebuild(node, node.inputs());
  if (version == node.op().version || version >= same.producer().op().version)
    return Decline("no cap lies below the version that it needs");
  return b.WithVersion(same, version);
}

}  // namespace

extern const Rewrite kLowerVersion = {
    {"lower-version", "Gives an op the lowest version that its operands need."},
    AnyOp,
    LowerVersion,
    Repairs<rules::kOpVersion, rules::kUnknownOpVersion>(AnyRule)};

extern const Rewrite kUnderstateVersion = {
    {"understate-version",
     "Gives an op with a scale per channel a version that the runtimes take."},
    AnyOf<kFullyConnected, kDequantize>,
    UnderstateVersion,
    Repairs<rules::kOpVersion>(IsGeneral)};

}  // namespace litefit::rewrites
