#include "core/targets/runtime.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "core/analysis/start_up.h"
#include "core/targets/interpreter.h"
#include "core/targets/rules.h"

namespace litefit::targets {
namespace {

const Rule* TypeRefusal(const OpView& op, const AcceptedOp& row) {
  const auto refusal = [](const Tensor& tensor) {
    return tensor.type == Type::kI64 ? &rules::kInt64Tensor : &rules::kTensorType;
  };
  for (int slot = 0; slot < op.input_count(); ++slot) {
    if (!op.has(slot) || op.constant(slot) || row.input_types.Has(op.in(slot).type)) continue;
    if (!analysis::KnownAtStartUp(op.graph(), op.op().input(slot))) return refusal(op.in(slot));
  }
  for (int slot = 0; slot < op.output_count(); ++slot) {
    if (row.output_types.Has(op.out(slot).type)) continue;
    if (!analysis::KnownAtStartUp(op.graph(), op.op().output(slot))) return refusal(op.out(slot));
  }
  return nullptr;
}

}  // namespace

RowsByCode Index(absl::Span<const AcceptedOp> table, RowsByCode earlier) {
  for (const AcceptedOp& row : table) {
    const auto code = static_cast<size_t>(row.code);
    if (code >= earlier.size()) earlier.resize(code + 1);
    earlier[code] = &row;
  }
  return earlier;
}

Runtime Runtime::With(absl::Span<const AcceptedOp> changed,
                      absl::Span<const OpCode> lacking) const {
  Runtime variant = *this;
  variant.rows = Index(changed, rows);
  for (const OpCode code : lacking) variant.rows[static_cast<size_t>(code)] = nullptr;
  return variant;
}

// The order is that of usefulness: a high version, say, is mostly a symptom of a type or a rank.
const Rule* Refusal(const OpView& op) {
  if (op.IsFolded()) return nullptr;
  if (op.settings().stays_on_cpu) return &rules::kSectionForCpu;
  if (op.op().opaque) return &rules::kUnknownOp;
  if (absl::c_linear_search(op.settings().denied_ops, op.code())) return &rules::kDeniedOp;
  if (op.AnyTensor([](const Tensor& t) { return t.type == Type::kResource; })) {
    return &rules::kResourceVariable;
  }
  const Runtime& runtime = op.runtime();
  const AcceptedOp* row = runtime.Row(op.code());
  if (row == nullptr) return &rules::kUnsupportedOp;
  if (!op.has(0) || op.op().output() == kNoTensor) return &rules::kOperandShape;
  if (op.AnyTensor(
          [&](const Tensor& t) { return ir::Rank(t.stored_shape) > runtime.limits.max_rank; })) {
    return &rules::kRankAbove4;
  }
  if (const Rule* rule = TypeRefusal(op, *row)) return rule;
  for (const Check check : {row->checks[0], row->checks[1], row->checks[2], runtime.common_check}) {
    if (const Rule* rule = check != nullptr ? check(op) : nullptr) return rule;
  }
  return op.op().version > row->max_version ? &rules::kOpVersion : nullptr;
}

// The last list serves every unknown code.
Hazards::Hazards(std::initializer_list<absl::Span<const Hazard>> tables)
    : by_code_(ir::kOpCodeCount + 1) {
  for (const absl::Span<const Hazard> table : tables) Add(table);
}

void Hazards::Add(absl::Span<const Hazard> table) {
  for (const Hazard& hazard : table) {
    for (size_t code = 0; code < by_code_.size(); ++code) {
      if (hazard.concerns == nullptr || hazard.concerns(static_cast<OpCode>(code)))
        by_code_[code].push_back(&hazard);
    }
  }
}

Hazards Hazards::Changed(absl::Span<const Rule* const> dropped,
                         absl::Span<const Hazard> added) const {
  Hazards changed = *this;
  for (std::vector<const Hazard*>& list : changed.by_code_) {
    std::erase_if(
        list, [&](const Hazard* hazard) { return absl::c_linear_search(dropped, &hazard->rule); });
  }
  changed.Add(added);
  return changed;
}

void Hazards::Find(const OpView& op, BrokenRules& broken) const {
  for (const Hazard* hazard :
       by_code_[std::min(static_cast<size_t>(op.code()), by_code_.size() - 1)]) {
    if (hazard->applies(op) && !absl::c_linear_search(broken, &hazard->rule))
      broken.push_back(&hazard->rule);
  }
}

void AddGpuHazards(const OpView& op, BrokenRules& broken) {
  if (op.IsFolded()) {
    // Its readers get a constant, and nothing writes its result.
    if (op.graph().IsOutput(op.op().output())) broken.push_back(&rules::kOutputFusedAway);
  } else if (op.AnyTensor([](const Tensor& tensor) { return tensor.unranked; })) {
    broken.push_back(&rules::kUnknownShape);
  } else {
    op.runtime().hazards.Find(op, broken);
  }
}

}  // namespace litefit::targets
