#include "core/ir/kernels.h"

#include <algorithm>
#include <cmath>

#include "core/ir/constant.h"
#include "core/ir/kernel_table.h"
#include "core/ir/op_traits.h"

namespace litefit::ir {
namespace {

using Version = std::optional<int32_t>;

// An op's tensors by slot. One that is absent reads as a scalar of no type.
class Operands {
 public:
  Operands(const Graph& graph, const Op& op) : graph_(graph), op_(op) {}

  OpCode code() const { return op_.code; }
  int count() const { return static_cast<int>(op_.inputs.size()); }
  bool has(int slot) const { return op_.input(slot) != kNoTensor; }
  const Tensor& in(int slot) const { return At(op_.input(slot)); }
  const Tensor& out(int slot = 0) const { return At(op_.output(slot)); }
  int output_count() const { return static_cast<int>(op_.outputs.size()); }
  int64_t option(absl::string_view name, int64_t fallback = 0) const {
    return op_.attributes.Int(name, fallback);
  }

  int HighestRank() const {
    int rank = out().rank();
    for (int slot = 0; slot < count(); ++slot) rank = std::max(rank, in(slot).rank());
    return rank;
  }
  bool Broadcasts() const { return in(0).shape != in(1).shape || !in(0).is_static(); }

 private:
  const Tensor& At(TensorId id) const {
    static const Tensor kAbsent = {.type = static_cast<Type>(-1)};
    return id == kNoTensor ? kAbsent : graph_.tensor(id);
  }

  const Graph& graph_;
  const Op& op_;
};

bool Is(const Tensor& tensor, std::initializer_list<Type> types) {
  return std::ranges::find(types, tensor.type) != types.end();
}

bool IsIndex(const Tensor& tensor) { return Is(tensor, {Type::kI32, Type::kI64}); }

bool HasOneScale(const Tensor& tensor) {
  return tensor.quantization && tensor.quantization->per_tensor() &&
         tensor.quantization->scales[0] > 0;
}

bool HasScalePerChannel(const Tensor& tensor) {
  return tensor.quantization && tensor.quantization->scales.size() > 1;
}

// Floats and wide integers may carry parameters, which no kernel reads.
bool IsNarrow(const Tensor& tensor) { return Is(tensor, {Type::kI8, Type::kU8, Type::kI16}); }

Version If(bool taken, int32_t version = 1) { return taken ? Version(version) : std::nullopt; }

bool ScalesFit(const Operands& op, const Kernel& kernel) {
  const Tensor& data = op.in(kernel.data_slot);
  if (!IsNarrow(data)) return true;
  const bool all_data = IsBinaryElementwise(op.code()) || op.code() == OpCode::kConcatenation ||
                        op.code() == OpCode::kPack;
  std::vector<const Tensor*> tensors = {&data};
  for (int slot = 1; all_data && slot < op.count(); ++slot) tensors.push_back(&op.in(slot));
  for (int slot = 0; slot < op.output_count(); ++slot) {
    if (op.out(slot).type == data.type) tensors.push_back(&op.out(slot));
  }
  const auto scaled = [](const Tensor* tensor) { return HasOneScale(*tensor); };
  const auto same = [&](const Tensor* tensor) { return SameQuantization(*tensor, data); };
  switch (kernel.scales) {
    case Scales::kIgnored:
      return true;
    case Scales::kKept:
      // Only the uint8 kernel of CONCATENATION converts between scales.
      return std::ranges::all_of(tensors, same) ||
             (op.code() == OpCode::kConcatenation && data.type == Type::kU8 &&
              std::ranges::all_of(tensors, scaled));
    case Scales::kNeeded:
      return std::ranges::all_of(tensors, scaled);
  }
  return false;
}

// The weights and bias of a convolution or matrix product, given the data's type.
bool WeightsFit(const Tensor& data, const Tensor& weights, const Tensor& bias, bool has_bias) {
  if (data.type == Type::kF32) {
    const bool hybrid = weights.type == Type::kI8 && weights.quantization;
    return (weights.type == Type::kF32 || hybrid) && (!has_bias || bias.type == Type::kF32);
  }
  const bool wide_bias = data.type == Type::kI16 && bias.type == Type::kI64;
  return weights.type == (data.type == Type::kU8 ? Type::kU8 : Type::kI8) && weights.quantization &&
         (!has_bias || bias.type == Type::kI32 || wide_bias);
}

bool IsHybrid(const Operands& op) {
  return op.in(0).type == Type::kF32 && op.in(1).type == Type::kI8;
}

Version Convolution(const Operands& op) {
  if (!op.has(2) || !WeightsFit(op.in(0), op.in(1), op.in(2), true)) return std::nullopt;
  if (op.in(0).rank() != 4 || op.in(1).rank() != 4) return std::nullopt;
  const bool per_channel = HasScalePerChannel(op.in(1));
  if (op.code() == OpCode::kDepthwiseConv2D) {
    if (IsHybrid(op)) return If(per_channel, 6);
    return op.option("dilation_w_factor", 1) != 1 || op.option("dilation_h_factor", 1) != 1 ? 2 : 1;
  }
  if (op.in(0).type == Type::kI16 && op.option("quantized_bias_type") != 0) return 8;
  if (op.in(0).shape[3] >= 0 && op.in(0).shape[3] != op.in(1).shape[3]) return 6;
  if (IsHybrid(op)) return per_channel ? 5 : 2;
  return 1;
}

Version TransposeConv(const Operands& op) {
  if (op.in(0).type != Type::kI32 || op.in(1).type != op.in(2).type ||
      !WeightsFit(op.in(2), op.in(1), op.in(3), op.has(3))) {
    return std::nullopt;
  }
  if (op.option("fused_activation_function") != 0) return 4;
  return op.has(3) ? 3 : 1;
}

Version FullyConnected(const Operands& op) {
  if (!WeightsFit(op.in(0), op.in(1), op.in(2), op.has(2))) return std::nullopt;
  if (op.option("weights_format") != 0) return std::nullopt;
  if (IsHybrid(op) && HasScalePerChannel(op.in(1))) return 12;
  if (op.in(0).type == Type::kI16 && op.option("quantized_bias_type") != 0) return 11;
  if (IsHybrid(op) && op.option("asymmetric_quantize_inputs") != 0) return 9;
  if (op.in(1).sparsity) return 8;
  if (op.count() == 2) return 6;
  if (op.option("keep_num_dims") != 0) return 5;
  return IsHybrid(op) ? 3 : 1;
}

Version BatchMatmul(const Operands& op) {
  if (IsHybrid(op)) {
    return If(HasOneScale(op.in(1)), op.option("asymmetric_quantize_inputs") != 0 ? 4 : 1);
  }
  return If(op.in(1).type == op.in(0).type && (!IsNarrow(op.in(1)) || HasOneScale(op.in(1))));
}

Version EmbeddingLookup(const Operands& op) {
  if (op.in(0).type != Type::kI32) return std::nullopt;
  const Tensor& table = op.in(1);
  if (op.out().type == table.type) return If(!HasScalePerChannel(table));
  if (op.out().type != Type::kF32 || !table.quantization || table.quantization->opaque) {
    return std::nullopt;
  }
  // The kernel reads the bytes as signed and knows of no zero point.
  const bool symmetric =
      std::ranges::all_of(table.quantization->zero_points, [](int64_t zero) { return zero == 0; });
  if (!symmetric || table.type == Type::kU8) return std::nullopt;
  return HasScalePerChannel(table) ? If(table.quantization->axis == 0, 4) : 1;
}

Version Cast(const Operands& op) {
  const std::optional<Kernel> kernel = FindKernel(OpCode::kCast);
  return kernel ? kernel->VersionFor(op.out().type) : std::nullopt;
}

Version Quantize(const Operands& op) {
  const Tensor& from = op.in(0);
  const Tensor& to = op.out();
  if (!IsNarrow(to) || !to.quantization || to.quantization->opaque) return std::nullopt;
  if (HasScalePerChannel(to)) return If(from.type == Type::kF32, 3);
  if (from.type == Type::kF32) return to.type == Type::kI16 ? 2 : 1;
  if (!HasOneScale(from)) return std::nullopt;
  if (to.type == Type::kI16) return If(from.type == Type::kI16, 2);
  return If(from.type != Type::kI16 || to.type == Type::kI8);
}

Version Dequantize(const Operands& op) {
  const Tensor& from = op.in(0);
  if (from.type == Type::kF16) return 1;
  if (HasScalePerChannel(from)) return If(from.type != Type::kI16, 5);
  return If(HasOneScale(from));
}

bool ScaleIsPowerOfTwo(const Tensor& tensor) {
  constexpr float kKernelTolerance = 1e-3F;
  if (!HasOneScale(tensor)) return false;
  const float exponent = std::log2(tensor.quantization->scales[0]);
  return std::abs(exponent - std::round(exponent)) < kKernelTolerance;
}

Version Arithmetic(const Operands& op) {
  const bool wide = op.HighestRank() > 4 && op.Broadcasts();
  if (op.code() == OpCode::kDiv) return wide ? 2 : 1;
  if (op.code() == OpCode::kMul) {
    if (!IsNarrow(op.in(0))) return 1;
    const auto scale = [](const Tensor& tensor) {
      return HasOneScale(tensor) ? tensor.quantization->scales[0] : 1;
    };
    return scale(op.in(0)) * scale(op.in(1)) >= scale(op.out()) ? 3 : 1;
  }
  if (op.in(0).type == Type::kI16 && op.option("pot_scale_int16", 1) == 0) {
    return op.code() == OpCode::kAdd ? 3 : 5;
  }
  // With these scales the int16 kernel of ADD takes a path that aborts on a broadcast.
  const bool shifts = op.code() == OpCode::kAdd && op.in(0).type == Type::kI16 &&
                      ScaleIsPowerOfTwo(op.in(0)) && ScaleIsPowerOfTwo(op.in(1)) &&
                      ScaleIsPowerOfTwo(op.out());
  if (shifts && op.Broadcasts()) return std::nullopt;
  return wide && op.code() != OpCode::kAdd ? 3 : 1;
}

Version StridedSlice(const Operands& op) {
  for (int slot = 1; slot <= 3; ++slot) {
    if (op.in(slot).type != Type::kI32) return std::nullopt;
  }
  if (op.option("offset") != 0) return 8;
  if (op.option("ellipsis_mask") != 0 || op.option("new_axis_mask") != 0) return 6;
  return op.in(0).rank() > 4 ? 4 : 1;
}

// The kernel reverses several axes only if they are neighbours.
Version Reverse(const Operands& op) {
  if (op.in(1).type != Type::kI32) return std::nullopt;
  std::optional<Dims> axes = ReadDims(op.in(1));
  if (!axes || axes->empty()) return If(ElementCount(op.in(1).shape) == 1);
  for (int64_t& axis : *axes) axis = NormalAxis(axis, op.in(0).rank()).value_or(0);
  const auto [lowest, highest] = std::ranges::minmax(*axes);
  return If(highest - lowest + 1 == Rank(*axes));
}

// What the options, the rank and the other operands ask for, beyond the data's type.
Version ByOperands(const Operands& op) {
  using enum OpCode;
  const int rank = op.in(0).rank();
  if (IsReduction(op.code())) return If(op.in(1).type == Type::kI32);
  // clang-format off
  switch (op.code()) {
    case kAdd: case kDiv: case kMaximum: case kMinimum: case kMul: case kSub:
      return Arithmetic(op);
    case kConv2D: case kDepthwiseConv2D: return Convolution(op);
    case kTransposeConv: return TransposeConv(op);
    case kFullyConnected: return FullyConnected(op);
    case kBatchMatmul: return BatchMatmul(op);
    case kEmbeddingLookup: return EmbeddingLookup(op);
    case kCast: return Cast(op);
    case kQuantize: return Quantize(op);
    case kDequantize: return Dequantize(op);
    case kStridedSlice: return StridedSlice(op);
    case kReverseV2: return Reverse(op);
    case kGather:
      if (op.in(1).type == Type::kI16) return 6;
      return If(IsIndex(op.in(1)), op.option("batch_dims") != 0 ? 5 : 1);
    case kGatherNd: return op.in(1).type == Type::kI16 ? 4 : If(IsIndex(op.in(1)));
    case kSlice: return If(IsIndex(op.in(1)) && op.in(2).type == op.in(1).type, rank > 4 ? 5 : 1);
    case kPad: case kPadv2: return If(IsIndex(op.in(1)), rank > 4 ? 4 : 1);
    case kTranspose: return If(op.in(1).type == Type::kI32, rank > 5 ? 6 : rank > 4 ? 4 : 1);
    case kBroadcastTo: case kExpandDims: case kMirrorPad: case kSplitV: case kTile:
      return If(IsIndex(op.in(1)));
    case kArgMax: case kArgMin: return If(IsIndex(op.in(1)) && IsIndex(op.out()));
    case kCumsum: case kTopkV2: return If(op.in(1).type == Type::kI32);
    case kFill: return If(IsIndex(op.in(0)));
    case kOneHot: return If(IsIndex(op.in(0)) && op.in(1).type == Type::kI32);
    case kSplit: return If(op.in(0).type == Type::kI32);
    case kSoftmax: return If(op.in(0).type != Type::kI16 || rank <= 4);
    case kSelect: return op.HighestRank() > 4 ? 3 : 1;
    case kDynamicUpdateSlice: return If(IsIndex(op.in(2)), op.in(2).type == Type::kI64 ? 2 : 1);
    case kBatchToSpaceNd: case kSpaceToBatchNd: return rank == 4 ? 1 : 3;
    case kFakeQuant: return op.option("narrow_range") != 0 ? std::nullopt : Version(1);
    case kResizeBilinear:
      if (op.option("half_pixel_centers") == 0) return 1;
      return If(op.option("align_corners") == 0, 3);
    case kResizeNearestNeighbor:
      return op.option("half_pixel_centers") != 0 || op.option("align_corners") != 0 ? 3 : 1;
    default: return 1;
  }
  // clang-format on
}

}  // namespace

std::optional<int32_t> RequiredVersion(const Graph& graph, const Op& op) {
  const std::optional<Kernel> kernel = op.opaque ? std::nullopt : FindKernel(op.code);
  if (!kernel) return std::nullopt;
  if (kernel->data_slot == Kernel::kNoData) return 1;
  const Operands operands(graph, op);
  const bool rank_is_free = IsBinaryElementwise(op.code) && !operands.Broadcasts();
  if (!rank_is_free && operands.HighestRank() > kernel->max_rank) return std::nullopt;
  if (!ScalesFit(operands, *kernel)) return std::nullopt;
  const Version by_type = kernel->VersionFor(operands.in(kernel->data_slot).type);
  const Version by_operands = ByOperands(operands);
  return by_type && by_operands ? std::max(by_type, by_operands) : std::nullopt;
}

}  // namespace litefit::ir
