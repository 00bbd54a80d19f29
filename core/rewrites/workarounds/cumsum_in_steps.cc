// For a runtime whose CUMSUM does not build, and for integers. Each step doubles the number of
// terms that an element holds. A product with a triangle of ones would be one op, but would spread
// an infinity backwards.
//
//   CUMSUM(x[N])  =>  x += x shifted by 1;  x += x shifted by 2;  x += x shifted by 4;  ...
//
// A short count is exact in any order, so one window of ones serves.
//
//   CUMSUM(CAST(mask[N]))  =>  DEPTHWISE_CONV_2D(CAST(mask) after N - 1 zeros, N ones)

#include "core/analysis/bounds.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

template <Type kType>
Candidate CumsumInSteps(const Node& node, Builder& b, const Request& /*request*/) {
  const Value x = node.input(0);
  if (node.option(opt::kExclusive) || node.option(opt::kReverse)) {
    return Decline("its options are to be removed first");
  }
  if (x.type() != kType) return Decline("it is of another type");
  ASSIGN_OR_RETURN(const int axis, ops::ReadAxis(node.input(1), x));
  const int64_t size = x.dim(axis);
  if (size <= 0) return Decline("its axis is dynamic");

  Value sums = b.Reshape(x, ir::AroundAxis(x.shape(), axis));
  for (int64_t shift = 1; shift < size; shift *= 2) {
    const Value padded = b.PadAxis(sums, 2, shift, 0);
    sums = b.Emit(b.SliceAxis(padded, 2, 0, size) + sums);
  }
  return b.Reshape(sums, x.shape());
}

Candidate CountInWindow(const Node& node, Builder& b, const Request& request) {
  // Some drivers unroll a window.
  constexpr int64_t kLongestWindow = 512;
  const Value x = node.input(0);
  const Node cast = analysis::SkipViews(x).producer();
  if (node.option(opt::kExclusive) || node.option(opt::kReverse) || x.type() != Type::kF32 ||
      !x.is_static() || !cast.Is(kCast) || IsFloat(cast.input(0).type()))
    return Decline("it is no plain count");
  ASSIGN_OR_RETURN(const int axis, ops::ReadAxis(node.input(1), x));
  const Dims shape = ir::AroundAxis(x.shape(), axis);
  const int64_t size = shape[2];
  const double most = analysis::IntegerRange(cast.input(0)).magnitude() * static_cast<double>(size);
  if (size < 2 || size > kLongestWindow || most > INT32_MAX ||
      !CountsExactlyInFloats(static_cast<int64_t>(most) + 1, request))
    return Decline("the count is too long");
  const Value padded = b.PadAxis(b.Reshape(x, shape), 2, size - 1, 0);
  const Value sums = b.Emit(
      kDepthwiseConv2D, {padded, b.Filled({1, 1, size, shape[3]}, 1), b.Filled({shape[3]}, 0)},
      {opt::kPadding(opt::Padding::kValid), opt::kStrideH(1), opt::kStrideW(1),
       opt::kDepthMultiplier(1), opt::kDilationHFactor(1), opt::kDilationWFactor(1)});
  return b.Reshape(sums, x.shape());
}

constexpr absl::string_view kSummary = "Writes CUMSUM as a few sums of shifted copies.";

}  // namespace

extern const Rewrite kCumsumInSteps = {
    {"cumsum-in-steps", kSummary, Fidelity::kRounding},
    AnyOf<kCumsum>,
    CumsumInSteps<Type::kF32>,
    Repairs<rules::kCumsumInFp16, rules::kCumsumOptions>(IsGeneral)};
extern const Rewrite kCountInWindow = {
    {"count-in-window", "Writes a short running count as one convolution with ones."},
    AnyOf<kCumsum>,
    CountInWindow,
    Repairs<rules::kCumsumInFp16>(IsGeneral)};
extern const Rewrite kCountInSteps = {{"count-in-steps", kSummary},
                                      AnyOf<kCumsum>,
                                      CumsumInSteps<Type::kI32>,
                                      Repairs<rules::kTensorType>(IsGeneral)};

}  // namespace litefit::rewrites
