#pragma once

#include "core/ir/value.h"

namespace litefit::analysis {

// Whether DEQUANTIZE or DENSIFY makes the value of a constant.
inline bool IsUnpackedConstant(ir::Value value) {
  const ir::Node maker = value.producer();
  if (maker && maker.code() == ir::OpCode::kDequantize && !maker.input(0).is_constant())
    return maker.input(0).producer().code() == ir::OpCode::kDensify;
  return maker && ir::AnyOf<ir::OpCode::kDensify, ir::OpCode::kDequantize>(maker.code());
}

}  // namespace litefit::analysis
