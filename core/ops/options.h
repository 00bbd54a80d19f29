#pragma once

// The options that litefit reads or sets, each with its type and the format's default:
//
//   node.option(opt::kAxis)
//   b.Emit(kGather, {table, ids}, {opt::kAxis(1)})

#include <cstdint>

#include "core/ir/attributes.h"
#include "core/ir/names.h"

namespace litefit::opt {

enum class Padding : uint8_t { kSame, kValid };
// Only kSymmetric repeats the edge.
enum class MirrorMode : uint8_t { kReflect, kSymmetric };

using ir::kActivation;
inline constexpr ir::Option<bool> kAdjX = {"adj_x"};
inline constexpr ir::Option<bool> kAdjY = {"adj_y"};
inline constexpr ir::Option<bool> kAlignCorners = {"align_corners"};
inline constexpr ir::Option<double> kAlpha = {"alpha"};
inline constexpr ir::Option<bool> kApproximate = {"approximate"};
inline constexpr ir::Option<bool> kAsymmetricQuantizeInputs = {"asymmetric_quantize_inputs"};
inline constexpr ir::Option<int64_t> kAxis = {"axis"};
inline constexpr ir::Option<int64_t> kBatchDim = {"batch_dim"};
inline constexpr ir::Option<int64_t> kBatchDims = {"batch_dims"};
inline constexpr ir::Option<int64_t> kBeginMask = {"begin_mask"};
inline constexpr ir::Option<double> kBeta = {"beta"};
inline constexpr ir::Option<int64_t> kBlockSize = {"block_size"};
inline constexpr ir::Option<int64_t> kBodySubgraphIndex = {"body_subgraph_index"};
inline constexpr ir::Option<double> kCellClip = {"cell_clip"};
inline constexpr ir::Option<int64_t> kCondSubgraphIndex = {"cond_subgraph_index"};
inline constexpr ir::Option<int64_t> kElseSubgraphIndex = {"else_subgraph_index"};
inline constexpr ir::Option<int64_t> kThenSubgraphIndex = {"then_subgraph_index"};
inline constexpr ir::Option<absl::string_view> kContainer = {"container"};
inline constexpr ir::Option<int64_t> kDepthMultiplier = {"depth_multiplier"};
inline constexpr ir::Option<int64_t> kDilationDFactor = {"dilation_d_factor", 1};
inline constexpr ir::Option<int64_t> kDilationHFactor = {"dilation_h_factor", 1};
inline constexpr ir::Option<int64_t> kDilationWFactor = {"dilation_w_factor", 1};
inline constexpr ir::Option<int64_t> kEllipsisMask = {"ellipsis_mask"};
inline constexpr ir::Option<int64_t> kEndMask = {"end_mask"};
inline constexpr ir::Option<bool> kExclusive = {"exclusive"};
inline constexpr ir::Option<int64_t> kFilterHeight = {"filter_height"};
inline constexpr ir::Option<int64_t> kFilterWidth = {"filter_width"};
inline constexpr ir::Option<bool> kHalfPixelCenters = {"half_pixel_centers"};
inline constexpr ir::Option<int64_t> kIndexVectorDim = {"index_vector_dim"};
inline constexpr ir::Option<absl::Span<const int64_t>> kInsertedWindowDims = {
    "inserted_window_dims"};
inline constexpr ir::Option<bool> kKeepDims = {"keep_dims"};
inline constexpr ir::Option<bool> kKeepNumDims = {"keep_num_dims"};
inline constexpr ir::Option<int64_t> kKernelType = {"kernel_type"};
inline constexpr ir::Option<bool> kMergeOutputs = {"merge_outputs"};
inline constexpr ir::Option<MirrorMode> kMode = {"mode"};
inline constexpr ir::Option<absl::string_view> kCompositeAttributes = {"composite_attributes"};
inline constexpr ir::Option<absl::string_view> kName = {"name"};
inline constexpr ir::Option<bool> kNarrowRange = {"narrow_range"};
inline constexpr ir::Option<int64_t> kNewAxisMask = {"new_axis_mask"};
inline constexpr ir::Option<absl::Span<const int64_t>> kNewShape = {"new_shape"};
inline constexpr ir::Option<int64_t> kNum = {"num"};
inline constexpr ir::Option<int64_t> kNumSplits = {"num_splits"};
inline constexpr ir::Option<bool> kOffset = {"offset"};
inline constexpr ir::Option<Type> kOutType = {"out_type"};
inline constexpr ir::Option<Type> kOutputType = {"output_type"};
inline constexpr ir::Option<Padding> kPadding = {"padding"};
inline constexpr ir::Option<bool> kPotScaleInt16 = {"pot_scale_int16", true};
inline constexpr ir::Option<double> kProjClip = {"proj_clip"};
inline constexpr ir::Option<int64_t> kQuantizedBiasType = {"quantized_bias_type"};
inline constexpr ir::Option<int64_t> kRank = {"rank"};
inline constexpr ir::Option<bool> kReverse = {"reverse"};
inline constexpr ir::Option<absl::Span<const int64_t>> kScatteredDims = {
    "scatter_dims_to_operand_dims"};
inline constexpr ir::Option<absl::string_view> kSharedName = {"shared_name"};
inline constexpr ir::Option<int64_t> kShrinkAxisMask = {"shrink_axis_mask"};
inline constexpr ir::Option<absl::Span<const int64_t>> kSqueezeDims = {"squeeze_dims"};
inline constexpr ir::Option<int64_t> kStrideD = {"stride_d"};
inline constexpr ir::Option<int64_t> kStrideH = {"stride_h"};
inline constexpr ir::Option<int64_t> kStrideW = {"stride_w"};
inline constexpr ir::Option<bool> kTimeMajor = {"time_major"};
inline constexpr ir::Option<absl::Span<const int64_t>> kUpdateWindowDims = {"update_window_dims"};
inline constexpr ir::Option<int64_t> kValuesCount = {"values_count"};
inline constexpr ir::Option<int64_t> kWeightsFormat = {"weights_format"};

}  // namespace litefit::opt
