#include "core/targets/special_values.h"

#include <cmath>

#include "core/analysis/bounds.h"
#include "core/analysis/integer_range.h"
#include "core/analysis/ordinary_range.h"
#include "core/analysis/patterns.h"
#include "core/ir/constant.h"
#include "core/ops/reader.h"
#include "core/ops/traits.h"
#include "core/targets/fusion.h"

namespace litefit::targets::hazards {
namespace {

using enum ir::OpCode;
using ir::Node;
using ir::Value;

// How many ops an infinity is followed through.
constexpr int kMaxSteps = 6;

bool MayBeZero(Value value) {
  return analysis::OrdinaryRange(value).Has(0) &&
         analysis::ToInterval(analysis::BoundsOf(value)).Has(0);
}

// Whether the ops that follow take an infinite value to a finite one.
bool AbsorbsInfinity(Value value, int steps_left = kMaxSteps) {
  if (value.graph().consumers(value.id()).size() > kMaxSteps) return false;
  return std::ranges::any_of(value.users(), [&](const Node& user) {
    if (ir::AnyOf<kExp, kLogistic, kMaximum, kMinimum, kRelu, kRelu6, kReluN1To1, kSoftmax, kTanh>(
            user.code()) ||
        FusedActivation(user.attributes()) != ir::Activation::kNone)
      return true;
    const bool passes =
        ops::IsReshape(user.code()) || ir::AnyOf<kAdd, kDiv, kMul, kNeg, kSub>(user.code());
    return passes && steps_left > 0 && AbsorbsInfinity(user.output(), steps_left - 1);
  });
}

}  // namespace

// A second operand that is chosen by a test for equality has been kept from it.
bool AngleOfZero(const OpView& op) {
  const Node choice = analysis::SkipViews(op.value(1)).producer();
  const bool guarded = choice.code() == kSelectV2 &&
                       analysis::SkipViews(choice.input(0)).producer().code() == kEqual;
  return !guarded && MayBeZero(op.value(0)) && MayBeZero(op.value(1));
}

bool BitcastWidth(const OpView& op) {
  return op.AnyTensor([&](const ir::Tensor& tensor) {
    return ir::BitWidth(tensor.type) != 32 || (op.settings().fp16 && ir::IsFloat(tensor.type));
  });
}

bool CastSaturates(const OpView& op) {
  if (!ir::IsInteger(op.in(0).type) || !ir::IsInteger(op.out().type)) return false;
  const analysis::Range range = analysis::Ranges().Of(op.value(0));
  return !ops::Represent(op.out().type, range.least) || !ops::Represent(op.out().type, range.most);
}

bool LogOfZero(const OpView& op) {
  return MayBeZero(op.value(0)) && AbsorbsInfinity({op.graph(), op.op().output()});
}

bool ReadsLogOfZero(const OpView& op) {
  const Node maker = analysis::SkipViews(op.value(0)).producer();
  return maker.code() == kLog && MayBeZero(maker.input(0));
}

bool NanTest(const OpView& op) {
  return ir::IsFloat(op.in(0).type) && op.shape(0) == op.shape(1) &&
         analysis::SkipViews(op.value(0)) == analysis::SkipViews(op.value(1));
}

// With any other exponent the CPU gives NaN too. A power of 0 is undefined at a base of 0 as well.
bool NegativeBase(const OpView& op) {
  if (op.constant(0)) return analysis::OrdinaryRange(op.value(0)).least < 0;
  const std::vector<double> exponents = ir::ReadNumbers(op.in(1)).value_or(std::vector<double>());
  const auto is_whole = [](double exponent) { return exponent == std::round(exponent); };
  return std::ranges::any_of(exponents, is_whole) &&
         (!fusion::IsNonNegative(op, 0) || std::ranges::count(exponents, 0) > 0);
}

}  // namespace litefit::targets::hazards
