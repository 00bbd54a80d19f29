#include "core/ops/versions.h"

#include <algorithm>
#include <vector>

#include "core/ops/traits.h"
#include "core/ops/version_rule.h"

namespace litefit::ops {
namespace {

bool ScalesFit(const Operands& op, const OpDef& def) {
  const Tensor& data = op.in(def.type_slot);
  if (!IsNarrow(data) || def.scales == Scales::kIgnored) return true;
  const bool all_data = IsBinaryElementwise(op.code()) || AnyOf<kConcatenation, kPack>(op.code());
  std::vector<const Tensor*> tensors = {&data};
  for (int slot = 1; all_data && slot < op.count(); ++slot) tensors.push_back(&op.in(slot));
  for (int slot = 0; slot < op.output_count(); ++slot) {
    if (op.out(slot).type == data.type) tensors.push_back(&op.out(slot));
  }
  const auto scaled = [](const Tensor* tensor) { return HasOneScale(*tensor); };
  const auto same = [&](const Tensor* tensor) { return SameQuantization(*tensor, data); };
  if (def.scales == Scales::kKept && std::ranges::all_of(tensors, same)) return true;
  // Of the kernels that keep scales, only that of a uint8 CONCATENATION converts between them.
  return (def.scales == Scales::kNeeded ||
          (op.code() == kConcatenation && data.type == Type::kU8)) &&
         std::ranges::all_of(tensors, scaled);
}

// By code and Interpreter.
constexpr uint8_t kNewest[][4] = {
#define LITEFIT_OP(enumerator, name, code, ...) {__VA_ARGS__},
#include "core/ir/op_codes.inc"
#undef LITEFIT_OP
};

}  // namespace

int32_t NewestVersion(OpCode code, Interpreter interpreter) {
  return IsKnown(code) ? kNewest[static_cast<size_t>(code)][static_cast<size_t>(interpreter)] : 0;
}

bool HasKernel(OpCode code, int32_t version, Interpreter interpreter) {
  if (code == kCustom || !IsKnown(code)) return true;
  const int32_t oldest = code == kBroadcastTo ? 2 : 1;
  return version >= oldest && version <= NewestVersion(code, interpreter);
}

std::optional<int32_t> RequiredVersion(const Graph& graph, const Op& op) {
  if (op.opaque) return std::nullopt;
  const OpDef& def = DefOf(op.code);
  if (def.type_slot == OpDef::kAnyOperands) return 1;
  const Operands operands(graph, op);
  const bool rank_is_free = IsBinaryElementwise(op.code) && !operands.Broadcasts();
  if (!rank_is_free && operands.HighestRank() > def.max_rank) return std::nullopt;
  if (!ScalesFit(operands, def)) return std::nullopt;
  const Version by_type = def.versions.For(operands.in(def.type_slot).type);
  const Version by_operands =
      def.version_by_operands != nullptr ? def.version_by_operands(operands) : 1;
  return by_type && by_operands ? std::max(by_type, by_operands) : std::nullopt;
}

}  // namespace litefit::ops
