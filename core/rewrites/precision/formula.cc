#include "core/rewrites/precision/formula.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <utility>

#include "core/rewrites/barrier.h"

namespace litefit::rewrites {
namespace {

constexpr int kLargestStep = 14;
constexpr double kNoFactor = 0x1p-22;

}  // namespace

Value Times(Builder& b, Value x, double factor) {
  return std::abs(factor - 1) < kNoFactor ? x : b.Emit(x * factor);
}

Value TimesPowerOfTwo(Builder& b, Value x, int exponent) {
  while (exponent != 0) {
    const int step = std::clamp(exponent, -kLargestStep, kLargestStep);
    x = Times(b, x, std::ldexp(1, step));
    exponent -= step;
  }
  return x;
}

Value IsZero(Builder& b, Value q, bool may_be_negative, bool stored) {
  const Value sign = b.Emit(kSign, {stored ? Barrier(b, q) : q});
  return b.Emit(kSub, {b.Scalar(Type::kF32, 1), may_be_negative ? b.Emit(Abs(sign)) : sign});
}

Value MapConstant(Builder& b, Value constant, absl::FunctionRef<double(double)> map) {
  constexpr int64_t kStep = 1024;
  const Tensor& stored = StoredConstant(constant).tensor();
  if (!HasPlainData(stored) || !IsFloat(stored.type) || !ir::IsNumeric(stored.type)) {
    return b.Fail(Decline("a constant is not stored as plain floats"));
  }
  const int64_t count = ElementCount(stored.shape);
  if (!b.Reserve(count * ByteWidth(Type::kF32)).ok()) return {};
  std::string bytes(count * ByteWidth(Type::kF32), '\0');
  std::array<double, kStep> numbers{};
  for (int64_t first = 0; first < count; first += kStep) {
    const absl::Span<double> run(numbers.data(), std::min(kStep, count - first));
    ir::LoadNumbers(stored.type, stored.data.data(), first, run);
    std::ranges::transform(run, run.begin(), map);
    ir::StoreNumbers(Type::kF32, run, bytes.data(), first);
  }
  return b.Constant(MakeConstant(Type::kF32, stored.shape, Buffer::Own(std::move(bytes))));
}

}  // namespace litefit::rewrites
