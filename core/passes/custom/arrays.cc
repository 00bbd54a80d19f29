// TensorFlow's ops that move elements or slide windows, and the like of LiteRT and MediaPipe.

#include <algorithm>
#include <bit>

#include "core/passes/custom/custom_op.h"
#include "core/rewrites/taps.h"

namespace litefit::passes {
namespace {

using engine::Candidate;
using ir::Times;

using List = ir::Option<absl::Span<const int64_t>>;
constexpr List kWindow = {"ksize"};
constexpr List kPatch = {"ksizes"};
constexpr List kStrides = {"strides"};
constexpr List kRates = {"rates"};
constexpr List kDilations = {"dilations"};
constexpr ir::Option<absl::string_view> kPaddingName = {"padding"};

absl::Status NeedsStatic(const Values& in) {
  const auto is_fixed = [](Value x) { return x.is_static() && x.element_count() > 0; };
  if (std::ranges::all_of(in, is_fixed)) return absl::OkStatus();
  return Decline("its sizes are not fixed; --pin-shapes fixes them");
}

Value RollByValue(Value x, Value shift, Builder& b) {
  const int64_t size = x.dim(2);
  if (size < 1) return {};
  const Value period = b.Ints({size});
  const Value turn = b.Emit(kFloorMod, {b.Cast(shift, Type::kI32), period});
  return b.Gather(
      x,
      b.Emit(kFloorMod,
             {b.Emit(b.Count({size}, Type::kI32, static_cast<double>(size)) - turn), period}),
      2);
}

Candidate Roll(const Values& in, const Attributes& /*options*/, Builder& b) {
  RETURN_IF_ERROR(NeedsStatic(in));
  const Dims& shape = in[0].shape();
  const std::optional<Dims> shifts = ReadDims(in[1].tensor());
  const std::optional<Dims> axes = ReadDims(in[2].tensor());
  if (!axes || std::ssize(*axes) != in[1].element_count())
    return Decline("its axes are not constant");
  Value x = in[0];
  for (size_t i = 0; i < axes->size(); ++i) {
    const std::optional<int> axis = NormalAxis((*axes)[i], in[0].rank());
    if (!axis) return Decline("an axis is out of range");
    const int64_t size = shape[*axis];
    x = b.Reshape(x, ir::AroundAxis(shape, *axis));
    if (!shifts) {
      x = RollByValue(x, b.SliceAxis(b.Flatten(in[1]), 0, static_cast<int64_t>(i), 1), b);
    } else if (const int64_t turn = ((*shifts)[i] % size + size) % size; turn > 0) {
      x = b.Concat({b.SliceAxis(x, 2, size - turn, turn), b.SliceAxis(x, 2, 0, size - turn)}, 2);
    }
  }
  return b.Reshape(x, shape);
}

// One axis at a time, since it is left to Flex above the rank that the builtin kernel takes.
Candidate StridedSlice(const Values& in, const Attributes& options, Builder& b) {
  RETURN_IF_ERROR(NeedsStatic(in));
  const Node whole = b.EmitUnchecked(kStridedSlice, in, options).producer();
  RETURN_IF_ERROR(b.status());
  ASSIGN_OR_RETURN(const ops::SliceSpec slice, ops::ReadSlice(whole));
  Value x = in[0];
  Dims shape = x.shape();
  for (int axis = 0; axis < ir::Rank(shape); ++axis) {
    if (slice.whole[axis]) continue;
    x = b.Reshape(x, ir::AroundAxis(shape, axis));
    shape[axis] = slice.count[axis];
    x = b.StridedSlice(x, {0, 0, slice.begin[axis], 0}, {1, 1, slice.stride[axis], 1},
                       {1, x.dim(1), shape[axis], x.dim(3)});
  }
  return b.Reshape(x, slice.result_shape);
}

Candidate Transpose(const Values& in, const Attributes& /*options*/, Builder& b) {
  const std::optional<Dims> order = ReadDims(in[1].tensor());
  if (!order) return Decline("its order is not constant");
  return b.Transpose(in[0], *order);
}

template <OpCode kCombine>
Candidate TensorScatter(const Values& in, const Attributes& /*options*/, Builder& b) {
  RETURN_IF_ERROR(NeedsStatic(in));
  const Value spread =
      b.Emit(kScatterNd, {b.Cast(in[1], Type::kI32), in[2], b.Ints(in[0].shape())});
  return b.Emit(kCombine, {in[0], spread});
}

// Checks what all windows need: floats with their channels last, and lists with one number for
// each axis, which leave the batch and the channels alone.
absl::StatusOr<opt::Padding> ReadWindow(const Values& in, int rank, const Attributes& options,
                                        std::initializer_list<DimSpan> lists) {
  RETURN_IF_ERROR(NeedsStatic(in));
  const auto is_spatial = [rank](DimSpan list) {
    return ir::Rank(list) == rank && list.front() == 1 && list.back() == 1 &&
           std::ranges::min(list) > 0 && std::ranges::max(list) <= INT32_MAX;
  };
  const absl::string_view padding = options.Get(kPaddingName);
  if (in[0].rank() != rank || in[0].type() != Type::kF32 ||
      !std::ranges::all_of(lists, is_spatial) || options.Get(kDataFormat) == "NCDHW" ||
      (padding != "SAME" && padding != "VALID"))
    return Decline("it is no plain window over floats with their channels last");
  return padding == "SAME" ? opt::Padding::kSame : opt::Padding::kValid;
}

Candidate ExtractImagePatches(const Values& in, const Attributes& options, Builder& b) {
  const DimSpan sizes = options.Get(kPatch);
  const DimSpan strides = options.Get(kStrides);
  const DimSpan rates = options.Get(kRates);
  ASSIGN_OR_RETURN(const opt::Padding padding, ReadWindow(in, 4, options, {sizes, strides, rates}));
  Value x = in[0];
  for (const int axis : {2, 1}) {
    const auto taps =
        rewrites::Taps::Of(x.dim(axis), sizes[axis], strides[axis], rates[axis], padding);
    x = b.Concat(taps.Slices(x, axis, b), 3);
  }
  return x;
}

// Each frame is pooled, and then each pixel over time. A mean leaves out the padding in both.
template <OpCode kPool>
Candidate Pool3D(const Values& in, const Attributes& options, Builder& b) {
  const DimSpan sizes = options.Get(kWindow);
  const DimSpan strides = options.Get(kStrides);
  ASSIGN_OR_RETURN(const opt::Padding padding, ReadWindow(in, 5, options, {sizes, strides}));
  const auto pool = [&](Value x, int height, int width) {
    if (std::max({sizes[height], sizes[width], strides[height], strides[width]}) == 1) return x;
    return b.Emit(
        kPool, {x},
        {opt::kPadding(padding), opt::kFilterHeight(sizes[height]), opt::kFilterWidth(sizes[width]),
         opt::kStrideH(strides[height]), opt::kStrideW(strides[width])});
  };
  const Dims& shape = in[0].shape();
  const Value frames =
      pool(b.Reshape(in[0], {Times(shape[0], shape[1]), shape[2], shape[3], shape[4]}), 2, 3);
  const Value pixels = pool(
      b.Reshape(frames, {shape[0], shape[1], Times(frames.dim(1), frames.dim(2)), shape[4]}), 1, 0);
  return b.Reshape(pixels, {shape[0], pixels.dim(1), frames.dim(1), frames.dim(2), shape[4]});
}

Candidate Conv3D(const Values& in, const Attributes& options, Builder& b) {
  const DimSpan strides = options.Get(kStrides);
  Dims rates(options.Get(kDilations).begin(), options.Get(kDilations).end());
  if (rates.empty()) rates.assign(5, 1);
  ASSIGN_OR_RETURN(const opt::Padding padding, ReadWindow(in, 5, options, {strides, rates}));
  if (in[1].type() != Type::kF32) return Decline("its filter is not float32");
  return b.EmitUnchecked(
      kConv3D, in,
      {opt::kPadding(padding), opt::kStrideD(strides[1]), opt::kStrideH(strides[2]),
       opt::kStrideW(strides[3]), opt::kDilationDFactor(rates[1]), opt::kDilationHFactor(rates[2]),
       opt::kDilationWFactor(rates[3])});
}

// MediaPipe's own kernel works out the result's size, and SAME padding then agrees with the
// builtin.
Candidate TransposeConvWithBias(const Values& in, const Attributes& options, Builder& b) {
  RETURN_IF_ERROR(NeedsStatic(in));
  if (in[0].rank() != 4 || in[1].rank() != 4 || in[0].type() != Type::kF32)
    return Decline("it is no convolution of a float image");
  Dims shape = {in[0].dim(0), 0, 0, in[1].dim(0)};
  for (const int axis : {1, 2}) {
    const int64_t stride = options.Get(axis == 1 ? opt::kStrideH : opt::kStrideW);
    if (stride < 1) return Decline("its stride is not positive");
    const int64_t last = in[0].dim(axis) - 1;
    const bool crops = options.Get(opt::kPadding) == opt::Padding::kSame;
    shape[axis] = Times(last, stride) +
                  (crops ? std::min(in[1].dim(axis), last % stride + 1) : in[1].dim(axis));
  }
  return b.Emit(kTransposeConv, {b.Ints(shape), in[1], in[0], in[2]}, options);
}

Candidate Rfft(const Values& in, const Attributes& /*options*/, Builder& b) {
  RETURN_IF_ERROR(NeedsStatic(in));
  const Dims length = ReadDims(in[1].tensor()).value_or(Dims());
  if (in[0].type() != Type::kF32 || in[0].rank() == 0 || length.size() != 1 ||
      !std::has_single_bit(static_cast<uint64_t>(length[0])))
    return Decline("RFFT2D takes only float32, and a length that is a power of two");
  const DimSpan outer = DimSpan(in[0].shape()).first(in[0].rank() - 1);
  const Value rows = b.Reshape(in[0], ir::Concat({outer, {1, in[0].dim(-1)}}));
  const Value bins = b.EmitUnchecked(kRfft2d, {rows, b.Ints({1, length[0]})}, {});
  return b.EmitUnchecked(kReshape, {bins, b.Ints(ir::Concat({outer, {length[0] / 2 + 1}}))}, {});
}

template <OpCode kPart>
Candidate PartOfComplex(const Values& in, const Attributes& /*options*/, Builder& b) {
  if (in[0].type() != Type::kComplex64) return Decline("its data is not complex64");
  return b.EmitUnchecked(kPart, in, {});
}

constexpr Lowering kLowerings[] = {
    {"AveragePool3D", 1, Pool3D<kAveragePool2D>},
    {kTransposeConvWithBias, 3, TransposeConvWithBias},
    {"FlexAvgPool3D", 1, Pool3D<kAveragePool2D>},
    {"FlexComplexAbs", 1, PartOfComplex<kComplexAbs>},
    {"FlexConv3D", 2, Conv3D},
    {"FlexExtractImagePatches", 1, ExtractImagePatches},
    {"FlexImag", 1, PartOfComplex<kImag>},
    {"FlexMaxPool3D", 1, Pool3D<kMaxPool2D>},
    {"FlexRFFT", 2, Rfft},
    {"FlexReal", 1, PartOfComplex<kReal>},
    {"FlexRoll", 3, Roll},
    {"FlexStridedSlice", 4, StridedSlice},
    {"FlexTensorScatterAdd", 3, TensorScatter<kAdd>},
    {"FlexTensorScatterSub", 3, TensorScatter<kSub>},
    {"FlexTranspose", 2, Transpose},
    {"MaxPool3D", 1, Pool3D<kMaxPool2D>},
};

}  // namespace

absl::Span<const Lowering> ArrayLowerings() { return kLowerings; }

}  // namespace litefit::passes
