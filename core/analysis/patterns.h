#pragma once

// The small pieces from which formulas are recognised, however a converter or a repair has laid
// them out.

#include <optional>

#include "core/ir/names.h"

namespace litefit::analysis {

// Whether the op's result is its first operand's elements in the same order.
bool IsView(const Node& node);
// What the value is a view of.
Value SkipViews(Value value);
// The same through any op that reorders or repeats elements.
Value SkipCopies(Value value);

// The one op that reads the value, past any views. Nothing if it is returned too.
Node SoleReader(Value value);

// The real number that fills a constant, or a dequantised one.
std::optional<double> UniformValue(Value value);

bool IsPlain(const Node& node, OpCode code);

// Of an op with no activation, one of whose operands is a uniform constant: for DIV, SUB and POW,
// the second.
struct WithNumber {
  Value x;
  double number = 0;
};
std::optional<WithNumber> ReadWithNumber(const Node& node);

// Of a MUL or DIV by a uniform constant. The number is the factor.
std::optional<WithNumber> ReadScaling(const Node& node);

// The x of SQUARE(x), MUL(x, x) or POW(x, 2).
Value SquaredOperand(const Node& node);

// The q of q + k * (1 - |SIGN(q)|), which is k > 0 where the GPU's q has vanished.
Value LiftedOperand(const Node& node);

// How many elements a reduction combines into each result, at the stored sizes.
double TermsOf(const Node& reduction);

// Whether DEQUANTIZE or DENSIFY makes the value of a constant.
inline bool IsUnpackedConstant(Value value) {
  const Node maker = value.producer();
  if (maker && maker.code() == kDequantize && !maker.input(0).is_constant())
    return maker.input(0).producer().code() == kDensify;
  return maker && maker.Is(kDensify, kDequantize);
}

}  // namespace litefit::analysis
