// Ops that scale the last axis by a sum over it.

#include "core/ops/family.h"

namespace litefit::ops {
namespace {

using enum OpCode;

Outputs NormalizedShape(const Inputs& in) {
  if (in.rank(0) == 0) return in.Reject("a scalar has no axis to normalise");
  // A softmax may widen 8 bits to 16.
  const bool may_widen = in.op().code == OpCode::kSoftmax && ByteWidth(in.type(0)) == 1;
  return One(may_widen ? in.OutputType(in.type(0)) : in.type(0), in.shape(0));
}

Version SoftmaxVersion(const Operands& op) {
  return If(op.in(0).type != Type::kI16 || op.in(0).rank() <= 4);
}

// clang-format off
constexpr OpDef kDefs[] = {
    {.code = kL2Normalization, .shape = NormalizedShape, .versions = {.f32 = 1, .u8 = 1, .i8 = 2},
     .scales = Scales::kNeeded, .max_rank = 4},
    {.code = kLocalResponseNormalization, .shape = NormalizedShape, .versions = {.f32 = 1},
     .max_rank = 4},
    {.code = kLogSoftmax, .shape = NormalizedShape, .versions = {.f32 = 1, .u8 = 1, .i8 = 2},
     .scales = Scales::kNeeded},
    {.code = kSoftmax, .shape = NormalizedShape,
     .versions = {.f32 = 1, .u8 = 1, .i8 = 2, .i16 = 3}, .scales = Scales::kNeeded,
     .version_by_operands = SoftmaxVersion, .newest_version = 4},
};
// clang-format on

}  // namespace

absl::Span<const OpDef> NormalizationsOps() { return kDefs; }

}  // namespace litefit::ops
