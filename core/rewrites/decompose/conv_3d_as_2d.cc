// No GPU runtime has a 3-D convolution. The frames that a window spans become channels, and the
// frames of the result become a batch.
//
//   CONV_3D(x[N,D,H,W,C], w[K,h,w,C,O])  =>  CONV_2D(frames[N*D',H,W,K*C], w[O,h,w,K*C])

#include <algorithm>

#include "core/rewrites/rewrite.h"
#include "core/rewrites/taps.h"

namespace litefit::rewrites {
namespace {

absl::Status Check(const Node& node, Value x) {
  if (x.type() != Type::kF32 || node.input(1).type() != Type::kF32)
    return Decline("its data is not float32");
  if (!x.is_static() || !node.input(1).is_static() || !node.output().is_static())
    return DeclineAloud("its sizes are dynamic; --pin-shapes fixes them");
  return x.element_count() > 0 ? absl::OkStatus() : Decline("it is empty");
}

// [N, D, H*W, C]
Value AsFrames(Value x, Builder& b) {
  return b.Reshape(x, {x.dim(0), x.dim(1), ir::Times(x.dim(2), x.dim(3)), x.dim(4)});
}

Value AsBatch(const Values& frames, Value x, Builder& b) {
  const Value stacked = b.Concat(frames, 3);
  return b.Reshape(stacked,
                   {ir::Times(x.dim(0), stacked.dim(1)), x.dim(2), x.dim(3), stacked.dim(3)});
}

// `order` brings the filter to [O, h, w, K, C].
Value Filter(Value filter, DimSpan order, Builder& b) {
  const Value moved = b.Transpose(filter, order);
  return b.Reshape(
      moved, {moved.dim(0), moved.dim(1), moved.dim(2), ir::Times(moved.dim(3), moved.dim(4))});
}

Candidate Conv3D(const Node& node, Builder& b, const Request& /*request*/) {
  const Value x = node.input(0);
  const Value filter = node.input(1);
  RETURN_IF_ERROR(Check(node, x));
  Attributes options = node.attributes().Without(opt::kStrideD, opt::kDilationDFactor);
  const int64_t stride = node.option(opt::kStrideD);
  const int64_t dilation = node.option(opt::kDilationDFactor);
  const Value bias = node.input(2) ? node.input(2) : b.Filled({filter.dim(4)}, 0);
  Values operands;
  if (std::max({filter.dim(1), filter.dim(2), options.Get(opt::kStrideH),
                options.Get(opt::kStrideW)}) == 1) {
    // A window in time alone needs no copy of the frames.
    options.Set(opt::kStrideH, stride);
    options.Set(opt::kDilationHFactor, dilation);
    operands = {AsFrames(x, b),
                b.Transpose(b.Reshape(filter, {filter.dim(0), 1, filter.dim(3), filter.dim(4)}),
                            {3, 0, 1, 2}),
                bias};
  } else {
    const Taps taps =
        Taps::Of(x.dim(1), filter.dim(0), stride, dilation, options.Get(opt::kPadding));
    operands = {AsBatch(taps.Slices(AsFrames(x, b), 1, b), x, b),
                Filter(filter, {4, 1, 2, 0, 3}, b), bias};
  }
  return b.Reshape(b.Emit(kConv2D, operands, options), node.output().shape());
}

// In time it is a convolution, with its taps reversed, of frames that zeros keep apart.
Candidate Conv3DTranspose(const Node& node, Builder& b, const Request& /*request*/) {
  const Value filter = node.input(1);
  const Value x = node.input(2);
  const Value y = node.output();
  RETURN_IF_ERROR(Check(node, x));
  const Attributes& options = node.attributes();
  if (options.Get(opt::kDilationDFactor) != 1 || options.Get(opt::kDilationHFactor) != 1 ||
      options.Get(opt::kDilationWFactor) != 1)
    return DeclineAloud("TRANSPOSE_CONV has no dilation");
  const Taps forward =
      Taps::Of(y.dim(1), filter.dim(0), options.Get(opt::kStrideD), 1, options.Get(opt::kPadding));
  if (forward.count != x.dim(1)) return Decline("its result does not fit its input");
  const int64_t pixels = ir::Times(x.dim(2), x.dim(3));
  Value frames = b.Reshape(x, {1, ir::Times(x.dim(0), x.dim(1)), pixels, x.dim(4)});
  frames = b.PadAxis(frames, 2, 0, ir::Times(forward.stride - 1, pixels));
  frames = b.Reshape(frames, {x.dim(0), ir::Times(x.dim(1), forward.stride), pixels, x.dim(4)});
  const Taps taps = {
      .size = forward.size, .before = forward.size - 1 - forward.before, .count = y.dim(1)};
  Values slices = taps.Slices(frames, 1, b);
  std::ranges::reverse(slices);
  Values operands = {b.Ints({ir::Times(y.dim(0), y.dim(1)), y.dim(2), y.dim(3), y.dim(4)}),
                     Filter(filter, {3, 1, 2, 0, 4}, b), AsBatch(slices, x, b)};
  if (node.input(3)) operands.push_back(node.input(3));
  return b.Reshape(
      b.Emit(
          kTransposeConv, operands,
          {opt::kPadding(options.Get(opt::kPadding)), opt::kStrideH(options.Get(opt::kStrideH)),
           opt::kStrideW(options.Get(opt::kStrideW)), opt::kActivation(FusedActivation(options))}),
      y.shape());
}

constexpr Label kLabel = {"conv-3d-as-2d",
                          "Writes a 3-D convolution as a 2-D one of stacked frames.",
                          Fidelity::kRounding};

}  // namespace

extern const Rewrite kConv3DAs2D = {kLabel, AnyOf<kConv3D>, Conv3D,
                                    Repairs<rules::kUnsupportedOp>(IsGeneral)};
extern const Rewrite kConv3DTransposeAs2D = {kLabel, AnyOf<kConv3DTranspose>, Conv3DTranspose,
                                             Repairs<rules::kUnsupportedOp>(IsGeneral)};

}  // namespace litefit::rewrites
