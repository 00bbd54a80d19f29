#include "core/ops/kernel_versions.h"

#include <array>
#include <vector>

namespace litefit::ops {
namespace {

// By Interpreter.
using Newest = std::array<uint8_t, 3>;

// Any other builtin op has version 1 alone.
constexpr std::pair<OpCode, Newest> kNewest[] = {{kAbs, {5, 5, 5}},
                                                 {kAdd, {6, 6, 5}},
                                                 {kArgMax, {3, 3, 3}},
                                                 {kArgMin, {3, 3, 3}},
                                                 {kAveragePool2D, {3, 3, 3}},
                                                 {kBatchMatmul, {5, 4, 4}},
                                                 {kBatchToSpaceNd, {4, 4, 4}},
                                                 {kBidirectionalSequenceLstm, {3, 3, 3}},
                                                 {kBidirectionalSequenceRnn, {3, 3, 3}},
                                                 {kBroadcastTo, {5, 5, 3}},
                                                 {kCast, {10, 8, 6}},
                                                 {kConcatenation, {7, 6, 4}},
                                                 {kConv2D, {8, 8, 8}},
                                                 {kCos, {2, 2, 1}},
                                                 {kDepthToSpace, {2, 2, 2}},
                                                 {kDepthwiseConv2D, {7, 7, 7}},
                                                 {kDequantize, {10, 8, 5}},
                                                 {kDiv, {2, 2, 2}},
                                                 {kDynamicUpdateSlice, {6, 6, 1}},
                                                 {kEmbeddingLookup, {6, 5, 3}},
                                                 {kEqual, {5, 5, 4}},
                                                 {kExp, {2, 2, 2}},
                                                 {kFakeQuant, {2, 2, 2}},
                                                 {kFill, {5, 5, 4}},
                                                 {kFloorDiv, {3, 3, 3}},
                                                 {kFloorMod, {2, 2, 2}},
                                                 {kFullyConnected, {17, 14, 11}},
                                                 {kGather, {8, 7, 7}},
                                                 {kGatherNd, {6, 6, 5}},
                                                 {kGelu, {3, 3, 2}},
                                                 {kGreater, {3, 2, 2}},
                                                 {kGreaterEqual, {3, 3, 3}},
                                                 {kL2Normalization, {2, 2, 2}},
                                                 {kLeakyRelu, {2, 2, 2}},
                                                 {kLess, {3, 3, 3}},
                                                 {kLessEqual, {2, 2, 2}},
                                                 {kLog, {2, 2, 2}},
                                                 {kLogSoftmax, {2, 2, 2}},
                                                 {kLogistic, {3, 3, 3}},
                                                 {kLstm, {4, 4, 4}},
                                                 {kMaxPool2D, {3, 3, 3}},
                                                 {kMaximum, {4, 4, 4}},
                                                 {kMean, {3, 3, 3}},
                                                 {kMinimum, {4, 4, 4}},
                                                 {kMirrorPad, {3, 3, 3}},
                                                 {kMul, {8, 8, 7}},
                                                 {kNotEqual, {4, 4, 3}},
                                                 {kPack, {5, 4, 4}},
                                                 {kPad, {6, 5, 4}},
                                                 {kPadv2, {6, 5, 4}},
                                                 {kQuantize, {6, 6, 3}},
                                                 {kRange, {2, 2, 2}},
                                                 {kReduceMax, {3, 3, 3}},
                                                 {kReduceMin, {3, 3, 3}},
                                                 {kReduceProd, {2, 2, 2}},
                                                 {kRelu, {3, 3, 3}},
                                                 {kRelu6, {3, 3, 3}},
                                                 {kResizeBilinear, {4, 4, 4}},
                                                 {kResizeNearestNeighbor, {4, 4, 4}},
                                                 {kReverseV2, {4, 3, 3}},
                                                 {kRnn, {3, 3, 3}},
                                                 {kRsqrt, {3, 3, 3}},
                                                 {kSelect, {4, 4, 4}},
                                                 {kSelectV2, {2, 2, 2}},
                                                 {kSign, {2, 2, 2}},
                                                 {kSin, {2, 2, 1}},
                                                 {kSlice, {8, 8, 6}},
                                                 {kSoftmax, {4, 4, 3}},
                                                 {kSpaceToBatchNd, {4, 4, 4}},
                                                 {kSpaceToDepth, {2, 2, 2}},
                                                 {kSparseToDense, {3, 3, 3}},
                                                 {kSplit, {5, 4, 4}},
                                                 {kSplitV, {3, 2, 2}},
                                                 {kSqrt, {2, 2, 1}},
                                                 {kSquaredDifference, {2, 2, 2}},
                                                 {kSqueeze, {2, 2, 2}},
                                                 {kStablehloAnd, {1, 1, 0}},
                                                 {kStablehloCase, {1, 1, 0}},
                                                 {kStablehloComposite, {1, 1, 0}},
                                                 {kStablehloShiftLeft, {1, 1, 0}},
                                                 {kStridedSlice, {8, 8, 8}},
                                                 {kSub, {5, 5, 5}},
                                                 {kSum, {2, 2, 2}},
                                                 {kSvdf, {4, 4, 4}},
                                                 {kTanh, {3, 3, 3}},
                                                 {kTile, {3, 3, 3}},
                                                 {kTopkV2, {3, 3, 3}},
                                                 {kTranspose, {9, 9, 6}},
                                                 {kTransposeConv, {5, 5, 5}},
                                                 {kUnidirectionalSequenceLstm, {4, 4, 4}},
                                                 {kUnidirectionalSequenceRnn, {3, 3, 3}},
                                                 {kUnpack, {6, 5, 4}},
                                                 {kWhere, {2, 2, 2}}};

constexpr OpCode kWithoutKernel[] = {kCall,
                                     kConcatEmbeddings,
                                     kDelegate,
                                     kPlaceholderForGreaterOpCodes,
                                     kStablehloAbs,
                                     kStablehloBroadcastInDim,
                                     kStablehloCbrt,
                                     kStablehloClamp,
                                     kStablehloCompare,
                                     kStablehloConcatenate,
                                     kStablehloConvert,
                                     kStablehloConvolution,
                                     kStablehloCosine,
                                     kStablehloCustomCall,
                                     kStablehloDivide,
                                     kStablehloDotGeneral,
                                     kStablehloDynamicSlice,
                                     kStablehloDynamicUpdateSlice,
                                     kStablehloExponential,
                                     kStablehloFloor,
                                     kStablehloIota,
                                     kStablehloLog,
                                     kStablehloLogistic,
                                     kStablehloNegate,
                                     kStablehloOr,
                                     kStablehloPower,
                                     kStablehloReduce,
                                     kStablehloRemainder,
                                     kStablehloReshape,
                                     kStablehloRsqrt,
                                     kStablehloSelect,
                                     kStablehloSlice,
                                     kStablehloSort,
                                     kStablehloSubtract,
                                     kStablehloTanh,
                                     kStablehloTranspose,
                                     kStablehloWhile};

// By code, for the ops that litefit knows.
const std::vector<Newest>& AllNewest() {
  static const auto& all = *[] {
    auto* table = new std::vector<Newest>(ir::kOpCodeCount, {1, 1, 1});
    for (const auto& [code, newest] : kNewest) (*table)[static_cast<size_t>(code)] = newest;
    for (const OpCode code : kWithoutKernel) (*table)[static_cast<size_t>(code)] = {};
    return table;
  }();
  return all;
}

}  // namespace

int32_t NewestVersion(OpCode code, Interpreter interpreter) {
  return IsKnown(code) ? AllNewest()[static_cast<size_t>(code)][static_cast<size_t>(interpreter)]
                       : 0;
}

bool HasKernel(OpCode code, int32_t version, Interpreter interpreter) {
  if (code == kCustom || !IsKnown(code)) return true;
  const int32_t oldest = code == kBroadcastTo ? 2 : 1;
  return version >= oldest && version <= NewestVersion(code, interpreter);
}

}  // namespace litefit::ops
