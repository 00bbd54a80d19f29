#pragma once

#include "core/ir/names.h"

namespace litefit::analysis {

// Whether DEQUANTIZE or DENSIFY makes the value of a constant.
inline bool IsUnpackedConstant(Value value) {
  const Node maker = value.producer();
  if (maker && maker.code() == kDequantize && !maker.input(0).is_constant())
    return maker.input(0).producer().code() == kDensify;
  return maker && AnyOf<kDensify, kDequantize>(maker.code());
}

}  // namespace litefit::analysis
