#pragma once

// The names of the IR that this folder uses on nearly every line.

#include "core/ir/constant_budget.h"
#include "core/ir/model.h"
#include "core/ir/value.h"

namespace litefit::ops {

using ir::Attributes;
using ir::Broadcast;
using ir::Compatible;
using ir::Concat;
using ir::ConstantBudget;
using ir::DeclaredShape;
using ir::Dims;
using ir::DimSpan;
using ir::ElementCount;
using ir::Graph;
using ir::IsStatic;
using ir::kHuge;
using ir::kNoTensor;
using ir::kUnknown;
using ir::Model;
using ir::Node;
using ir::NormalAxis;
using ir::Op;
using ir::OpCode;
using ir::OpId;
using ir::Quantization;
using ir::Rank;
using ir::Tensor;
using ir::TensorId;
using ir::TensorIds;
using ir::Times;
using ir::ToString;
using ir::Type;
using ir::UnknownDims;
using ir::Value;
using ir::Values;
using ir::WithRank;

}  // namespace litefit::ops
