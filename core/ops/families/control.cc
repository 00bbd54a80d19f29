// Control flow, variables, and the StableHLO ops that runtimes know of.

#include "core/ops/family.h"

namespace litefit::ops {
namespace {

// clang-format off
constexpr OpDef kDefs[] = {
    {.code = kAssignVariable, .type_slot = OpDef::kAnyOperands},
    {.code = kCallOnce, .type_slot = OpDef::kAnyOperands},
    {.code = kIf, .type_slot = OpDef::kAnyOperands},
    {.code = kReadVariable, .type_slot = OpDef::kAnyOperands},
    {.code = kVarHandle, .type_slot = OpDef::kAnyOperands},
    {.code = kWhile, .type_slot = OpDef::kAnyOperands},
};
// clang-format on

}  // namespace

absl::Span<const OpDef> ControlOps() { return kDefs; }

}  // namespace litefit::ops
