#include "core/ir/kernel_table.h"

#include <algorithm>

namespace litefit::ir {
namespace {

using enum OpCode;
using enum Scales;

constexpr std::array kColumns = {Type::kF32, Type::kI32, Type::kI64, Type::kBool,
                                 Type::kU8,  Type::kI8,  Type::kI16, Type::kF16};
constexpr int kAnyRank = Kernel::kAnyRank;
constexpr Kernel kAnyOperands = {.data_slot = Kernel::kNoData};

struct Row {
  OpCode code;
  Kernel kernel;
};

// clang-format off
constexpr Row kRows[] = {
    //                              f32 i32 i64 bool u8 i8  i16 f16
    {kAbs,                        {{1,  5,  0,  0,  0,  2,  3,  0}, kNeeded}},
    {kAdd,                        {{1,  1,  4,  0,  1,  2,  1,  0}, kNeeded, 6}},
    {kAddN,                       {{1,  1,  0,  0,  0,  0,  0,  0}}},
    {kArgMax,                     {{1,  1,  0,  3,  1,  2,  0,  0}}},
    {kArgMin,                     {{1,  1,  0,  3,  1,  2,  0,  0}}},
    {kAssignVariable,             kAnyOperands},
    {kAtan2,                      {{1,  0,  0,  0,  0,  0,  0,  0}}},
    {kAveragePool2D,              {{1,  0,  0,  0,  1,  2,  3,  0}, kKept}},
    {kBatchMatmul,                {{1,  0,  0,  0,  0,  2,  3,  0}, kNeeded, 5}},
    {kBatchToSpaceNd,             {{1,  1,  1,  0,  1,  2,  4,  0}, kKept, 4}},
    {kBroadcastArgs,              {{0,  1,  1,  0,  0,  0,  0,  0}}},
    {kBroadcastTo,                {{2,  2,  2,  2,  2,  3,  3,  2}, kKept, 8}},
    {kCallOnce,                   kAnyOperands},
    {kCast,                       {{1,  1,  1,  1,  1,  3,  1,  5}}},
    {kCeil,                       {{1,  0,  0,  0,  0,  0,  0,  0}}},
    {kConcatenation,              {{1,  1,  1,  1,  1,  2,  3,  0}, kKept}},
    {kConv2D,                     {{1,  0,  0,  0,  1,  3,  4,  0}, kNeeded}},
    {kCos,                        {{1,  0,  0,  0,  0,  0,  0,  0}}},
    {kCumsum,                     {{1,  1,  1,  0,  0,  0,  0,  0}}},
    {kDensify,                    {{1,  0,  0,  0,  0,  1,  0,  1}}},
    {kDepthToSpace,               {{1,  1,  1,  0,  1,  2,  0,  0}, kKept}},
    {kDepthwiseConv2D,            {{1,  0,  0,  0,  1,  3,  5,  0}, kNeeded}},
    {kDequantize,                 {{0,  0,  0,  0,  1,  2,  3,  3}}},
    {kDiv,                        {{1,  1,  0,  0,  1,  0,  0,  0}, kNeeded, 5}},
    {kDynamicUpdateSlice,         {{1,  1,  1,  1,  0,  1,  0,  0}, kKept}},
    {kElu,                        {{1,  0,  0,  0,  0,  1,  0,  0}, kNeeded}},
    {kEmbeddingLookup,            {{1,  0,  0,  0,  1,  1,  0,  0}, kIgnored, kAnyRank, 1}},
    {kEqual,                      {{1,  1,  1,  1,  1,  2,  0,  0}, kIgnored, 4}},
    {kExp,                        {{1,  0,  0,  0,  0,  2,  2,  0}, kNeeded}},
    {kExpandDims,                 {{1,  1,  1,  1,  1,  1,  1,  1}, kKept}},
    {kFakeQuant,                  {{1,  0,  0,  0,  0,  0,  0,  0}}},
    {kFill,                       {{1,  1,  1,  2,  0,  3,  3,  4}, kKept, kAnyRank, 1}},
    {kFloor,                      {{1,  0,  0,  0,  0,  0,  0,  0}}},
    {kFloorDiv,                   {{2,  1,  0,  0,  0,  3,  3,  0}, kIgnored, 4}},
    {kFloorMod,                   {{1,  1,  1,  0,  0,  2,  2,  0}, kIgnored, 4}},
    {kFullyConnected,             {{1,  0,  0,  0,  1,  4,  7,  0}, kNeeded}},
    {kGather,                     {{1,  1,  1,  3,  1,  2,  4,  0}, kKept}},
    {kGatherNd,                   {{1,  1,  1,  5,  1,  1,  3,  0}, kKept}},
    {kGelu,                       {{1,  0,  0,  0,  2,  2,  0,  0}, kNeeded}},
    {kGreater,                    {{1,  1,  1,  0,  1,  2,  0,  0}, kIgnored, 4}},
    {kGreaterEqual,               {{1,  1,  1,  0,  1,  2,  3,  0}, kIgnored, 4}},
    {kHardSwish,                  {{1,  0,  0,  0,  1,  1,  0,  0}, kNeeded}},
    {kIf,                         kAnyOperands},
    {kL2Normalization,            {{1,  0,  0,  0,  1,  2,  0,  0}, kNeeded, 4}},
    {kL2Pool2D,                   {{1,  0,  0,  0,  0,  0,  0,  0}}},
    {kLeakyRelu,                  {{1,  0,  0,  0,  1,  1,  2,  0}, kNeeded}},
    {kLess,                       {{1,  1,  1,  0,  1,  2,  3,  0}, kIgnored, 4}},
    {kLessEqual,                  {{1,  1,  1,  0,  1,  2,  0,  0}, kIgnored, 4}},
    {kLocalResponseNormalization, {{1,  0,  0,  0,  0,  0,  0,  0}, kIgnored, 4}},
    {kLog,                        {{1,  0,  0,  0,  0,  2,  2,  0}, kNeeded}},
    {kLogSoftmax,                 {{1,  0,  0,  0,  1,  2,  0,  0}, kNeeded}},
    {kLogicalAnd,                 {{0,  0,  0,  1,  0,  0,  0,  0}, kIgnored, 4}},
    {kLogicalNot,                 {{0,  0,  0,  1,  0,  0,  0,  0}}},
    {kLogicalOr,                  {{0,  0,  0,  1,  0,  0,  0,  0}, kIgnored, 4}},
    {kLogistic,                   {{1,  0,  0,  0,  1,  2,  3,  0}, kNeeded}},
    {kMaxPool2D,                  {{1,  0,  0,  0,  1,  2,  3,  0}, kKept}},
    {kMaximum,                    {{1,  1,  1,  0,  1,  2,  4,  0}, kKept, 5}},
    {kMean,                       {{1,  1,  1,  0,  1,  2,  3,  0}, kNeeded}},
    {kMinimum,                    {{1,  1,  1,  0,  1,  2,  4,  0}, kKept, 5}},
    {kMirrorPad,                  {{1,  1,  1,  0,  1,  2,  3,  0}, kKept}},
    {kMul,                        {{1,  1,  5,  0,  1,  2,  4,  0}, kNeeded, 6}},
    {kNeg,                        {{1,  1,  1,  0,  0,  0,  0,  0}}},
    {kNotEqual,                   {{1,  1,  1,  1,  1,  2,  0,  0}, kIgnored, 4}},
    {kOneHot,                     {{1,  1,  1,  1,  1,  1,  0,  0}, kKept, kAnyRank, 2}},
    {kPack,                       {{1,  1,  1,  0,  1,  2,  3,  0}, kKept}},
    {kPad,                        {{1,  1,  1,  0,  1,  2,  3,  0}, kKept, 5}},
    {kPadv2,                      {{1,  1,  1,  0,  1,  2,  3,  0}, kKept, 5}},
    {kPow,                        {{1,  1,  0,  0,  0,  0,  0,  0}, kIgnored, 4}},
    {kPrelu,                      {{1,  0,  0,  0,  1,  1,  0,  0}, kNeeded, 4}},
    {kQuantize,                   {{1,  0,  0,  0,  1,  1,  1,  0}}},
    {kRange,                      {{1,  1,  2,  0,  0,  0,  0,  0}}},
    {kRank,                       kAnyOperands},
    {kReadVariable,               kAnyOperands},
    {kReduceAll,                  {{0,  0,  0,  1,  0,  0,  0,  0}}},
    {kReduceAny,                  {{0,  0,  0,  1,  0,  0,  0,  0}}},
    {kReduceMax,                  {{1,  1,  1,  0,  1,  2,  3,  0}, kKept}},
    {kReduceMin,                  {{1,  1,  1,  0,  1,  2,  3,  0}, kKept}},
    {kReduceProd,                 {{1,  1,  1,  0,  0,  2,  2,  0}, kNeeded}},
    {kRelu,                       {{1,  0,  0,  0,  2,  2,  3,  0}, kNeeded}},
    {kRelu0To1,                   {{1,  0,  0,  0,  1,  1,  0,  0}, kNeeded}},
    {kRelu6,                      {{1,  0,  0,  0,  1,  2,  3,  0}, kNeeded}},
    {kReluN1To1,                  {{1,  0,  0,  0,  1,  1,  0,  0}, kNeeded}},
    {kReshape,                    {{1,  1,  1,  1,  1,  1,  1,  1}, kKept}},
    {kResizeBilinear,             {{1,  0,  0,  0,  1,  2,  4,  0}, kKept}},
    {kResizeNearestNeighbor,      {{1,  0,  0,  0,  1,  2,  4,  0}, kKept}},
    {kReverseV2,                  {{1,  1,  1,  2,  1,  3,  1,  0}, kKept, 8}},
    {kRound,                      {{1,  0,  0,  0,  0,  0,  0,  0}}},
    {kRsqrt,                      {{1,  0,  0,  0,  0,  2,  3,  0}, kNeeded}},
    {kScatterNd,                  {{1,  1,  1,  1,  1,  1,  0,  0}, kKept, kAnyRank, 1}},
    {kSelect,                     {{1,  1,  1,  1,  1,  2,  1,  0}, kKept, 5, 1}},
    {kSelectV2,                   {{1,  1,  1,  1,  1,  1,  1,  0}, kKept, 5, 1}},
    {kShape,                      kAnyOperands},
    {kSign,                       {{1,  2,  0,  0,  0,  0,  0,  0}}},
    {kSin,                        {{1,  0,  0,  0,  0,  0,  0,  0}}},
    {kSlice,                      {{1,  1,  1,  1,  1,  2,  4,  0}, kKept, 5}},
    {kSoftmax,                    {{1,  0,  0,  0,  1,  2,  3,  0}, kNeeded}},
    {kSpaceToBatchNd,             {{1,  1,  1,  0,  1,  2,  4,  0}, kKept, 4}},
    {kSpaceToDepth,               {{1,  1,  1,  0,  1,  2,  0,  0}, kKept}},
    {kSplit,                      {{1,  3,  0,  0,  1,  2,  4,  0}, kKept, kAnyRank, 1}},
    {kSplitV,                     {{1,  1,  1,  0,  1,  2,  1,  0}, kKept}},
    {kSqrt,                       {{1,  0,  0,  0,  0,  0,  0,  0}}},
    {kSquare,                     {{1,  0,  0,  0,  0,  0,  0,  0}}},
    {kSquaredDifference,          {{1,  1,  0,  0,  0,  2,  0,  0}, kNeeded, 4}},
    {kSqueeze,                    {{1,  1,  1,  1,  1,  1,  1,  1}, kKept, 8}},
    {kStridedSlice,               {{1,  1,  1,  3,  1,  2,  1,  0}, kKept, 5}},
    {kSub,                        {{1,  1,  4,  0,  1,  2,  1,  0}, kNeeded, 6}},
    {kSum,                        {{1,  1,  1,  0,  1,  2,  2,  0}, kNeeded}},
    {kTanh,                       {{1,  0,  0,  0,  1,  2,  3,  0}, kNeeded}},
    {kTile,                       {{1,  1,  1,  1,  1,  3,  0,  0}, kKept}},
    {kTopkV2,                     {{1,  1,  1,  0,  1,  2,  3,  0}, kKept}},
    {kTranspose,                  {{1,  1,  1,  3,  1,  2,  5,  0}, kKept, 6}},
    {kTransposeConv,              {{1,  0,  0,  0,  1,  2,  0,  0}, kNeeded, kAnyRank, 2}},
    {kUnpack,                     {{1,  1,  0,  3,  2,  2,  4,  0}, kKept}},
    {kVarHandle,                  kAnyOperands},
    {kWhere,                      {{2,  2,  2,  1,  2,  2,  0,  0}}},
    {kWhile,                      kAnyOperands},
    {kZerosLike,                  {{1,  1,  1,  0,  0,  0,  0,  0}}},
};
// clang-format on

}  // namespace

std::optional<int32_t> Kernel::VersionFor(Type type) const {
  const auto* column = std::ranges::find(kColumns, type);
  if (column == kColumns.end()) return std::nullopt;
  const int32_t version = versions[column - kColumns.begin()];
  return version > 0 ? std::optional(version) : std::nullopt;
}

std::optional<Kernel> FindKernel(OpCode code) {
  const Row* row = std::ranges::find(kRows, code, &Row::code);
  return row != std::end(kRows) ? std::optional(row->kernel) : std::nullopt;
}

}  // namespace litefit::ir
