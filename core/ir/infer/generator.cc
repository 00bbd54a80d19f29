// Ops that tell of a shape, or make a tensor from one.

#include <algorithm>
#include <cmath>

#include "core/ir/constant.h"
#include "core/ir/infer/rules.h"

namespace litefit::ir::infer {
namespace {

Outputs Shape(const Inputs& in) { return One(IndexType(in, "out_type"), {in.rank(0)}); }

Outputs RankOf(const Inputs& /*in*/) { return One(Type::kI32, {}); }

Outputs Fill(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectRank(0, 1));
  RETURN_IF_ERROR(in.ExpectRank(1, 0));
  ASSIGN_OR_RETURN(Dims shape, in.SizeList(0));
  return One(in.type(1), std::move(shape));
}

Outputs Range(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectOneType());
  const Type type = in.type(0);
  for (int slot = 0; slot < 3; ++slot) RETURN_IF_ERROR(in.ExpectRank(slot, 0));
  const auto start = ReadNumbers(in.tensor(0));
  const auto limit = ReadNumbers(in.tensor(1));
  const auto delta = ReadNumbers(in.tensor(2));
  if (!start || !limit || !delta) return One(type, {kUnknown});
  double steps = (limit->front() - start->front()) / delta->front();
  if (type == Type::kF32) {
    // The kernel's rounding decides whether the last step counts.
    const auto span = static_cast<float>(limit->front()) - static_cast<float>(start->front());
    steps = span / static_cast<float>(delta->front());
  }
  if (!std::isfinite(steps) || steps < 0) return in.Reject("its steps never reach the limit");
  return One(type, {static_cast<int64_t>(std::min<double>(std::ceil(steps), kHuge))});
}

Outputs BroadcastArgs(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectOneType());
  RETURN_IF_ERROR(in.ExpectRank(0, 1));
  RETURN_IF_ERROR(in.ExpectRank(1, 1));
  const auto [shorter, longer] = std::minmax(in.shape(0)[0], in.shape(1)[0]);
  return One(in.type(0), {shorter < 0 ? kUnknown : longer});
}

Outputs Random(const Inputs& in) {
  ASSIGN_OR_RETURN(Dims shape, in.SizeList(0));
  return One(Type::kF32, std::move(shape));
}

Outputs Multinomial(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectRank(0, 2));
  ASSIGN_OR_RETURN(const int64_t samples, in.Size(1));
  return One(in.OutputType(Type::kI64), {in.shape(0)[0], samples});
}

}  // namespace

Rule GeneratorRule(OpCode code) {
  using enum OpCode;
  switch (code) {
    case kShape:
      return {Shape, 1};
    case kRank:
      return {RankOf, 1};
    case kFill:
      return {Fill, 2};
    case kRange:
      return {Range, 3};
    case kBroadcastArgs:
      return {BroadcastArgs, 2};
    case kRandomStandardNormal:
    case kRandomUniform:
      return {Random, 1};
    case kMultinomial:
      return {Multinomial, 2};
    default:
      return {};
  }
}

}  // namespace litefit::ir::infer
