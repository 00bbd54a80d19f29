// TensorFlow's elementwise functions. Each form keeps its relative accuracy near 0.

#include <algorithm>
#include <numbers>

#include "core/passes/custom/custom_op.h"

namespace litefit::passes {
namespace {

using engine::Candidate;

// x * (c0 + c1 x^2 + c2 x^4 + ...)
Value OddPolynomial(Value x, absl::Span<const double> coefficients, Builder& b) {
  const Value square = b.Emit(Square(x));
  Value sum = b.Emit(square * coefficients.back());
  for (size_t i = coefficients.size() - 2; i > 0; --i)
    sum = b.Emit((sum + coefficients[i]) * square);
  return b.Emit((sum + coefficients[0]) * x);
}

// A minimax fit of atanh(erf(4 t)), good to 1e-7 of the result. In t, fp16 holds each coefficient.
Value Erf(Value x, Builder& b) {
  constexpr double kReach = 4;
  constexpr double kFit[] = {4.513517097, 6.577219505,  -0.19643074, -10.15463246,
                             22.97426457, -23.77762061, 9.522317931};
  return b.Emit(Tanh(OddPolynomial(b.Emit(b.Clamp(x, -kReach, kReach) * (1 / kReach)), kFit, b)));
}

Value Tan(Value x, Builder& b) { return b.Emit(kDiv, {b.Emit(kSin, {x}), b.Emit(kCos, {x})}); }

ir::Formula CoshOf(Value x) { return Exp(x - std::numbers::ln2) + Exp(-x - std::numbers::ln2); }
Value Cosh(Value x, Builder& b) { return b.Emit(CoshOf(x)); }
Value Sinh(Value x, Builder& b) { return b.Emit(Tanh(x) * CoshOf(x)); }

Value Expm1(Value x, Builder& b) { return b.Emit(Tanh(x * 0.5) * (Exp(x) + 1)); }

// Above 1 it is pi/2 - atan(1/x). The fit is a minimax one on [0, 1], good to 1e-7 of the result.
Value Atan(Value x, Builder& b) {
  constexpr double kFit[] = {0.999999901,   -0.3333199057,  0.1996972152,  -0.1401946734,
                             0.09914254144, -0.05948581417, 0.02425196851, -0.004693147109};
  const Value size = b.Emit(Abs(x));
  const Value ratio = b.Emit(Min(size, 1) / Max(size, 1));
  const Value small = OddPolynomial(ratio, kFit, b);
  const Value large = b.Emit(-small + std::numbers::pi / 2);
  const Value angle = b.Emit(kSelectV2, {b.Emit({kGreater, {size, 1}}), large, small});
  return b.Emit(kSelectV2, {b.Emit({kLess, {x, 0}}), b.Emit(-angle), angle});
}

Value Softsign(Value x, Builder& b) { return b.Emit(x / (Abs(x) + 1)); }

Value Selu(Value x, Builder& b) {
  constexpr double kScale = 1.0507009873554805;
  constexpr double kAlpha = 1.6732632423543772;
  const Value below = b.Emit(b.Emit(kElu, {b.Emit(Min(x, 0))}) * kAlpha);
  return b.Emit((Relu(x) + below) * kScale);
}

Value Reciprocal(Value x, Builder& b) { return b.Emit(1 / x); }

bool AreFloats(const Values& in) {
  return std::ranges::all_of(in, [](Value x) { return x.type() == Type::kF32; });
}

template <Value (*kFormula)(Value, Builder&)>
Candidate Unary(const Values& in, const Attributes& /*options*/, Builder& b) {
  if (!AreFloats(in)) return Decline("its data is not float32");
  return kFormula(in[0], b);
}

// Older converters leave these to Flex above rank 4.
template <OpCode kCode>
Candidate Binary(const Values& in, const Attributes& options, Builder& b) {
  if (!AreFloats(in)) return Decline("its data is not float32");
  if (options.Get(kDataFormat) == "NCHW") return Decline("its channels are not last");
  return b.Emit(kCode, in);
}

Candidate ClipByValue(const Values& in, const Attributes& /*options*/, Builder& b) {
  return b.Emit(Max(Min(in[0], in[2]), in[1]));
}

constexpr Lowering kLowerings[] = {
    {"FlexAddV2", 2, Binary<kAdd>},       {"FlexAtan", 1, Unary<Atan>},
    {"FlexBiasAdd", 2, Binary<kAdd>},     {"FlexClipByValue", 3, ClipByValue},
    {"FlexCosh", 1, Unary<Cosh>},         {"FlexErf", 1, Unary<Erf>},
    {"FlexExpm1", 1, Unary<Expm1>},       {"FlexMul", 2, Binary<kMul>},
    {"FlexRealDiv", 2, Binary<kDiv>},     {"FlexReciprocal", 1, Unary<Reciprocal>},
    {"FlexSelu", 1, Unary<Selu>},         {"FlexSinh", 1, Unary<Sinh>},
    {"FlexSoftsign", 1, Unary<Softsign>}, {"FlexSub", 2, Binary<kSub>},
    {"FlexTan", 1, Unary<Tan>},
};

}  // namespace

absl::Span<const Lowering> MathLowerings() { return kLowerings; }

}  // namespace litefit::passes
