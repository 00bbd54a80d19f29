#include "core/rewrites/gather/selector.h"

#include "core/rewrites/gather/normal_form.h"
#include "litefit/v1/options.pb.h"

namespace litefit::rewrites {
namespace {

constexpr int kMaxConversions = 6;
constexpr int64_t kMaxSelected = int64_t{1} << 22;

//   RELU(1 - |id - row|)
Value PeakAt(Value floats, Value counter, Builder& b) {
  const Value ids = b.Emit(Floor(Relu(b.Reshape(floats, {1, floats.element_count(), 1}))));
  return b.Emit(Relu(1 - Abs(b.Tile(ids, {1, 1, counter.dim(-1)}) - counter)));
}

}  // namespace

Value FloatsBehind(Value ids) {
  for (int step = 0; step < kMaxConversions && ids; ++step) {
    if (ids.type() == Type::kF32) return ids.is_static() ? ids : Value();
    const Node maker = ids.producer();
    if ((ids.type() != Type::kI32 && ids.type() != Type::kI64) || !maker ||
        !maker.Is(kCast, kReshape))
      break;
    ids = maker.input(0);
  }
  return {};
}

absl::StatusOr<Value> Selector(Value ids, int64_t rows, const Request& request, Builder& b) {
  const Value floats = request.LacksKernel(kOneHot) ? FloatsBehind(ids) : Value();
  if (!floats && !IsDenied(kOneHot, request)) {
    return b.Emit(
        kOneHot,
        {ids, b.Scalar(Type::kI32, rows), b.Scalar(Type::kF32, 1), b.Scalar(Type::kF32, 0)},
        {opt::kAxis(-1)});
  }
  if (!CountsExactlyInFloats(rows, request)) {
    return DeclineAloud("the GPU's floats cannot hold every row number; see --precision",
                        kNeedsFp32);
  }
  const Value counter = b.Count({1, 1, rows}, Type::kF32);
  if (floats) return PeakAt(floats, counter, b);
  const Value column = b.Reshape(b.Cast(ids, Type::kF32), {1, ids.dim(0), 1});
  return b.Cast(b.Emit(kEqual, {column, counter}), Type::kF32);
}

absl::StatusOr<Value> SumMarkedRows(Value selector, Value data, const Request& request,
                                    Builder& b) {
  RETURN_IF_ERROR(b.status());
  const Dims all = {1, selector.dim(1), data.dim(0), data.dim(1)};
  if (ElementCount(all) <= kMaxSelected) {
    const Value marks = b.BroadcastTo(b.Reshape(selector, {1, all[1], all[2], 1}), all);
    const Value marked = b.Emit(kSelectV2, {b.Emit(kGreater, {marks, b.Scalar(Type::kF32, 0)}),
                                            b.BroadcastTo(data, all), b.Scalar(data.type(), 0)});
    return b.Reduce(kSum, marked, {2});
  }
  if (ElementCount(all) > kMaxProduct || selector.element_count() > kMaxSelectorElements ||
      data.type() != Type::kF32)
    return DeclineAloud("there are too many rows to compare on each inference");
  if (!request.options.require_full_gpu()) {
    return DeclineAloud(
        "so many rows take a product, which spreads an infinity or a NaN to all of them; "
        "--require-full-gpu allows that",
        kNeedsCostlyForms);
  }
  return b.Emit(kBatchMatmul, {b.Lift(selector, kGpuRank), b.Lift(data, kGpuRank)});
}

}  // namespace litefit::rewrites
