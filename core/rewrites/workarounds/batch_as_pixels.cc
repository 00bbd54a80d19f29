// OpenGL computes only the first image of a batch. So a layer gets all of them as one tall image,
// with rows of zeros between them where its window would reach across.
//
//   FULLY_CONNECTED(x[R,C])  =>  FULLY_CONNECTED(x[1,1,R,C])
//   CONV_2D(x[N,H,W,C])      =>  SLICE(CONV_2D(PAD(x)[1,N*(H+2),W+2,C], VALID))

#include <algorithm>

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate RowsAsPixels(const Node& node, Builder& b, const Request& /*request*/) {
  const Dims& shape = node.output().shape();
  if (!StoredConstant(node.input(1)) || node.input(1).rank() != 2 || shape.empty() ||
      node.op().outputs.size() != 1 || node.option(opt::kAdjX))
    return Decline("it is no plain layer");
  Values inputs = node.inputs();
  const bool is_layer = node.code() == kFullyConnected;
  inputs[0] = b.Reshape(inputs[0], {1, 1, ir::RowCount(shape), inputs[is_layer ? 1 : 0].dim(-1)});
  if (inputs == node.inputs()) return Decline("its rows are pixels already");
  Attributes attributes = node.attributes();
  if (is_layer) attributes.Set(opt::kKeepNumDims, true);
  return b.Reshape(b.Rebuild(node, inputs, attributes), shape);
}

Candidate StackImages(const Node& node, Builder& b, const Request& /*request*/) {
  Values inputs = node.inputs();
  const Value x = inputs[0];
  const Value result = node.output();
  if (!x.is_static() || x.dim(0) == 1 || result.element_count() == 0)
    return Decline("it has no batch of a fixed size");
  const bool is_pool = node.Is(kAveragePool2D, kMaxPool2D);
  if (!is_pool && x.type() == Type::kF32 && !IsFloat(inputs[1].type()))
    return Decline("the CPU quantises each image on its own");
  Attributes attributes = node.attributes();
  const int64_t stride = attributes.Get(opt::kStrideH);
  const auto padding = [&](int axis, int64_t step, int64_t pool, int64_t dilation) {
    const int64_t window = is_pool ? pool : (inputs[1].dim(axis) - 1) * dilation + 1;
    return std::max<int64_t>((result.dim(axis) - 1) * step + window - x.dim(axis), 0);
  };
  const int64_t rows =
      padding(1, stride, attributes.Get(opt::kFilterHeight), attributes.Get(opt::kDilationHFactor));
  const int64_t columns =
      padding(2, attributes.Get(opt::kStrideW), attributes.Get(opt::kFilterWidth),
              attributes.Get(opt::kDilationWFactor));
  if (is_pool && rows + columns > 0) return Decline("its padding is not zeros");
  attributes.Set(opt::kPadding, opt::Padding::kValid);

  const int64_t images = x.dim(0);
  const int64_t steps = (x.dim(1) + rows + stride - 1) / stride;
  Value stack = b.Reshape(x, {1, images, x.dim(1), x.dim(2) * x.dim(3)});
  stack = b.PadAxis(stack, 2, rows / 2, steps * stride - x.dim(1) - rows / 2);
  stack = b.Reshape(stack, {1, ir::Times(images, steps * stride), x.dim(2), x.dim(3)});
  inputs[0] = b.PadAxis(stack, 2, columns / 2, columns - columns / 2);
  stack = b.Rebuild(node, inputs, attributes);
  RETURN_IF_ERROR(b.status());
  stack = b.PadAxis(stack, 1, 0, images * steps - stack.dim(1));
  stack = b.Reshape(stack, {1, images, steps, result.dim(2) * result.dim(3)});
  return b.Reshape(b.SliceAxis(stack, 2, 0, result.dim(1)), result.shape());
}

constexpr Purpose kPurpose = Repairs<rules::kBatchAbove1, rules::kBatchSizesDiffer>();
constexpr Label kOneBatch = {"batch-as-pixels",
                             "Moves the first axis of a layer's input into its pixels.",
                             Fidelity::kRounding};

}  // namespace

extern const Rewrite kRowsAsPixels = {kOneBatch, AnyOf<kFullyConnected, kBatchMatmul>, RowsAsPixels,
                                      kPurpose};

extern const Rewrite kStackImages = {
    kOneBatch, AnyOf<kAveragePool2D, kConv2D, kDepthwiseConv2D, kMaxPool2D>, StackImages, kPurpose};

}  // namespace litefit::rewrites
