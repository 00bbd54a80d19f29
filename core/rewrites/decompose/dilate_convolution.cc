// Converters spell a dilated convolution with two ops that no GPU runtime has.
//
//   BATCH_TO_SPACE_ND(CONV_2D(SPACE_TO_BATCH_ND(x, [p,q]), w), [p,q])
//     =>  CONV_2D(x, w), dilated by p and q

#include <algorithm>
#include <optional>

#include "core/rewrites/taps.h"

namespace litefit::rewrites {
namespace {

// Along one of the convolution's two axes.
struct Margin {
  int64_t dilation = 1;
  int64_t before = 0;
  int64_t after = 0;
};

Node ReaderPastReshape(Value value) {
  const Node reader = value.sole_user();
  return ops::IsReshape(reader.code()) ? reader.output().sole_user() : reader;
}

bool IsPlainConvolution(const Node& node) {
  return node.Is(kConv2D, kDepthwiseConv2D) && ops::IsUnderstood(node) &&
         node.option(opt::kPadding) == opt::Padding::kValid && node.option(opt::kStrideH) == 1 &&
         node.option(opt::kStrideW) == 1 && node.option(opt::kDilationHFactor) == 1 &&
         node.option(opt::kDilationWFactor) == 1;
}

// The axis of size 1 that makes `image` of a sequence, 0 if the two are the same, or nothing.
std::optional<int> AddedAxis(Value batched, Value image) {
  if (batched.shape() == image.shape()) return 0;
  for (const int axis : {1, 2}) {
    Dims shape = batched.shape();
    shape.insert(shape.begin() + std::min(axis, batched.rank()), 1);
    if (shape == image.shape()) return axis;
  }
  return std::nullopt;
}

Candidate DilateConvolution(const Node& to_batch, Builder& b, const Request& /*request*/) {
  const Node layer = ReaderPastReshape(to_batch.output());
  const Node to_space = ReaderPastReshape(layer.output());
  const Value x = to_batch.input(0);
  if (!IsPlainConvolution(layer) || !ops::IsA(to_space, kBatchToSpaceNd) ||
      analysis::SkipViews(layer.input(0)) != to_batch.output() || !x.is_static() ||
      !to_space.output().is_static())
    return Decline("no plain convolution of a fixed size leads to BATCH_TO_SPACE_ND");
  const std::optional<Dims> blocks = ReadDims(to_batch.input(1).tensor());
  const std::optional<Dims> pads = ReadDims(to_batch.input(2).tensor());
  const std::optional<Dims> crops = ReadDims(to_space.input(2).tensor());
  const std::optional<int> added = AddedAxis(to_batch.output(), layer.input(0));
  if (!blocks || !pads || !crops || !added || blocks != ReadDims(to_space.input(1).tensor()) ||
      ir::Rank(*blocks) != x.rank() - 2 || pads->size() != 2 * blocks->size() ||
      crops->size() != pads->size() || (*added > 0 && layer.input(1).dim(*added) != 1) ||
      to_space.input(0).dim(1) != layer.output().dim(*added == 1 ? 2 : 1) ||
      !AddedAxis(to_space.input(0), layer.output()) || !SameQuantization(x, layer.input(0)) ||
      !SameQuantization(layer.output(), to_space.output()))
    return Decline("the two ops do not undo each other");

  Dims image = x.shape();
  if (*added > 0) image.insert(image.begin() + *added, 1);
  std::array<Margin, 2> margins;
  bool is_same = true;
  for (int given = 0; const int axis : {1, 2}) {
    if (axis == *added) continue;
    Margin& margin = margins[axis - 1];
    margin = {(*blocks)[given], (*pads)[2 * given] - (*crops)[2 * given],
              (*pads)[2 * given + 1] - (*crops)[2 * given + 1]};
    if (margin.before < 0 || margin.after < 0) return Decline("it crops more than it pads");
    const Taps same =
        Taps::Of(image[axis], layer.input(1).dim(axis), 1, margin.dilation, opt::Padding::kSame);
    ++given;
    is_same &= same.before == margin.before && same.count == to_space.output().dim(given);
  }
  const auto& [rows, columns] = margins;
  Value data = b.Reshape(x, image);
  if (!is_same && rows.before + rows.after + columns.before + columns.after > 0) {
    data = b.Emit(kPad, {data, b.Ints({4, 2}, {0, 0, rows.before, rows.after, columns.before,
                                               columns.after, 0, 0})});
  }
  const Attributes attributes =
      layer.attributes()
          .With(opt::kDilationHFactor(rows.dilation))
          .With(opt::kDilationWFactor(columns.dilation))
          .With(opt::kPadding(is_same ? opt::Padding::kSame : opt::Padding::kValid));
  const Value result = b.Rebuild(layer, layer.inputs_with(0, data), attributes);
  b.Replace(to_space.output(), b.Reshape(result, to_space.output().shape()));
  return NewOutputs();
}

}  // namespace

extern const Rewrite kDilateConvolution = {
    {"dilate-convolution",
     "Writes a convolution between SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND as a dilated one.",
     Fidelity::kRounding},
    AnyOf<kSpaceToBatchNd>,
    DilateConvolution,
    Repairs<rules::kUnsupportedOp>(IsGeneral)};

}  // namespace litefit::rewrites
