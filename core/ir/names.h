#pragma once

// The names of the IR that code over it uses on nearly every line.

#include "core/ir/constant.h"
#include "core/ir/model.h"
#include "core/ir/value.h"

namespace litefit {

using enum ir::OpCode;
using ir::AnyOf;
using ir::Attributes;
using ir::Dims;
using ir::DimSpan;
using ir::ElementCount;
using ir::Graph;
using ir::IsStatic;
using ir::kHuge;
using ir::kNoOp;
using ir::kNoTensor;
using ir::kUnknown;
using ir::LiveNodes;
using ir::Node;
using ir::NormalAxis;
using ir::Op;
using ir::OpCode;
using ir::OpId;
using ir::Quantization;
using ir::StoredConstant;
using ir::Tensor;
using ir::TensorId;
using ir::Type;
using ir::UnknownDims;
using ir::Value;
using ir::Values;
using ir::WithRank;

}  // namespace litefit
