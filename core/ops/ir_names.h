#pragma once

// The further names of the IR that this folder uses on nearly every line.

#include "core/ir/constant_budget.h"
#include "core/ir/names.h"

namespace litefit::ops {

using ir::Broadcast;
using ir::Compatible;
using ir::Concat;
using ir::ConstantBudget;
using ir::DeclaredShape;
using ir::Model;
using ir::Rank;
using ir::TensorIds;
using ir::Times;
using ir::ToString;

}  // namespace litefit::ops
