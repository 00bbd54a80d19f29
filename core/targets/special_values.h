#pragma once

// Values for which a GPU's function differs from the CPU's. Each predicate is a hazard, named after
// its rule.

#include "core/targets/op_view.h"

namespace litefit::targets::hazards {

bool AngleOfZero(const OpView& op);
bool BitcastWidth(const OpView& op);
bool CastSaturates(const OpView& op);
bool LogOfZero(const OpView& op);
bool ReadsLogOfZero(const OpView& op);
bool NanTest(const OpView& op);
bool NegativeBase(const OpView& op);

}  // namespace litefit::targets::hazards
