#pragma once

// Elementwise arithmetic on values, for Builder::Emit. A formula adds nothing to a graph by itself,
// so its ops come from left to right, in whatever order a compiler evaluates operands. An operand
// that stands in it twice is computed twice, unless it is a Value. At most one of its values may
// come from a call that emits ops itself.

#include <vector>

#include "core/ir/value.h"

namespace litefit::ir {

struct Formula {
  Formula(Value leaf) : value(leaf) {}  // NOLINT(google-explicit-constructor)
  // A float32 scalar.
  Formula(double scalar) : number(scalar) {}  // NOLINT(google-explicit-constructor)
  Formula(OpCode kind, std::vector<Formula> parts) : code(kind), operands(std::move(parts)) {}

  Value value;
  std::optional<double> number;
  OpCode code = OpCode::kCustom;
  std::vector<Formula> operands;
};

inline Formula operator+(const Formula& a, const Formula& b) { return {OpCode::kAdd, {a, b}}; }
inline Formula operator-(const Formula& a, const Formula& b) { return {OpCode::kSub, {a, b}}; }
inline Formula operator*(const Formula& a, const Formula& b) { return {OpCode::kMul, {a, b}}; }
inline Formula operator/(const Formula& a, const Formula& b) { return {OpCode::kDiv, {a, b}}; }
inline Formula operator-(const Formula& x) { return {OpCode::kNeg, {x}}; }
inline Formula Max(const Formula& a, const Formula& b) { return {OpCode::kMaximum, {a, b}}; }
inline Formula Min(const Formula& a, const Formula& b) { return {OpCode::kMinimum, {a, b}}; }
inline Formula Abs(const Formula& x) { return {OpCode::kAbs, {x}}; }
inline Formula Exp(const Formula& x) { return {OpCode::kExp, {x}}; }
inline Formula Floor(const Formula& x) { return {OpCode::kFloor, {x}}; }
inline Formula Log(const Formula& x) { return {OpCode::kLog, {x}}; }
inline Formula Relu(const Formula& x) { return {OpCode::kRelu, {x}}; }
inline Formula Rsqrt(const Formula& x) { return {OpCode::kRsqrt, {x}}; }
inline Formula Sqrt(const Formula& x) { return {OpCode::kSqrt, {x}}; }
inline Formula Square(const Formula& x) { return {OpCode::kSquare, {x}}; }
inline Formula Tanh(const Formula& x) { return {OpCode::kTanh, {x}}; }

}  // namespace litefit::ir
