#include "core/targets/kernels.h"

#include <algorithm>
#include <array>
#include <optional>

#include "absl/algorithm/container.h"
#include "core/ops/cost.h"
#include "core/targets/elementwise.h"
#include "core/targets/fusion.h"
#include "core/targets/hazards.h"
#include "core/targets/kernel_layouts.h"
#include "core/targets/runtime.h"

namespace litefit::targets {
namespace {

// How many ops of one kernel are looked through.
constexpr int kMaxChain = 8;
// How many tensors one kernel joins along an axis other than the channels.
constexpr int64_t kPartsPerJoin = 4;
// TOPK_V2 finds this many values in a step of three kernels.
constexpr int64_t kValuesPerStep = 4;

bool IsUnpackedWeights(const OpView& op) { return op.Is(kDequantize) && op.constant(0); }

bool IsReadOnce(const Graph& graph, TensorId id) {
  return graph.consumers(id).size() == 1 && !graph.IsOutput(id);
}

bool ReadsOneTensor(const OpView& op) {
  return op.RuntimeInputs() == 1 || op.op().input(0) == op.op().input(1);
}

// Whether a reshape of the op's own, or the op itself, takes the place of one before the operand.
bool Reshapes(const OpView& op, int slot) {
  return op.runtime().merges_reshapes &&
         (op.Is(kReshape) || LayoutRead(op, slot) != RuntimeLayout(op.shape(slot)));
}

// Whether the op's one reader takes over a reshape at the op's end.
bool ReaderReshapes(const OpView& op) {
  const TensorId result = op.op().output();
  if (result == kNoTensor || !IsReadOnce(op.graph(), result)) return false;
  const OpView reader = op.Other(op.graph().consumers(result).front());
  return !ir::IsWide(reader.op()) && reader.OnGpu() &&
         Reshapes(reader, static_cast<int>(std::ranges::find(reader.op().inputs, result) -
                                           reader.op().inputs.begin()));
}

// Where an operand comes from, past the ops that vanish and the reshapes that merge.
struct Edge {
  TensorId source = kNoTensor;
  std::optional<OpView> writer;
  // Whether only this reader needs what the writer's kernel stores.
  bool is_sole = false;
  // The layouts on both sides of what is left of the reshapes.
  Bhwc from;
  Bhwc to;

  bool is_reshaped() const { return from != to; }
};

Edge EdgeTo(const OpView& op, int slot) {
  Edge edge = {.source = op.op().input(slot),
               .writer = op.GpuProducer(slot),
               .is_sole = op.has(slot) && IsReadOnce(op.graph(), op.op().input(slot)),
               .from = RuntimeLayout(op.shape(slot)),
               .to = op.Is(kReshape) ? RuntimeLayout(op.out_shape()) : LayoutRead(op, slot)};
  for (int step = 0; step < kMaxChain && edge.writer && edge.is_sole; ++step) {
    const OpView writer = *edge.writer;
    if (!ReaderReshapes(writer)) break;
    edge.from = writer.Is(kReshape) ? RuntimeLayout(writer.shape(0)) : LayoutWritten(writer);
    if (!writer.Is(kReshape)) break;
    edge.source = writer.op().input(0);
    edge.writer = writer.GpuProducer(0);
    edge.is_sole = IsReadOnce(op.graph(), edge.source);
  }
  return edge;
}

bool Vanishes(const OpView& op) {
  if (!op.Is(kReshape)) return IsUnpackedWeights(op) || fusion::Vanishes(op);
  const Edge edge = EdgeTo(op, 0);
  return ReaderReshapes(op) || (!edge.is_reshaped() && (edge.writer || !op.LeavesGpu()));
}

// The same edge, from the op that has a kernel, or a part in one.
Edge KernelEdgeTo(const OpView& op, int slot) {
  Edge edge = EdgeTo(op, slot);
  for (int step = 0; step < kMaxChain && edge.writer && !edge.is_reshaped(); ++step) {
    if (IsUnpackedWeights(*edge.writer)) return {.source = edge.source};
    if (!Vanishes(*edge.writer)) break;
    const bool is_sole = edge.is_sole;
    edge = EdgeTo(OpView(*edge.writer), FirstOperand(*edge.writer));
    edge.is_sole &= is_sole;
  }
  edge.is_sole &= edge.writer && edge.writer->op().output() == edge.source;
  return edge;
}

// Reshapes and transposes that keep groups of four channels whole only renumber what they read, and
// two in a row are one kernel.
bool Renumbers(const Edge& edge) {
  return edge.from[kChannels] % 4 == 0 && edge.to[kChannels] % 4 == 0;
}

bool Renumbers(const OpView& op) {
  if (op.Is(kReshape)) return Renumbers(EdgeTo(op, 0));
  const std::optional<Dims> permutation = op.Is(kTranspose) ? op.Ints(1) : std::nullopt;
  return permutation && permutation->size() > 1 && permutation->back() == op.rank(0) - 1;
}

bool FollowsRenumbering(const OpView& op, const Edge& edge) {
  return op.runtime().merges_reshapes && edge.is_sole && edge.writer && Renumbers(*edge.writer);
}

bool MergesWithEarlierMove(const OpView& op) {
  return op.Is(kReshape, kTranspose) && Renumbers(op) &&
         FollowsRenumbering(op, op.Is(kReshape) ? EdgeTo(op, 0) : KernelEdgeTo(op, 0));
}

// Of a sum or product of equal shapes, the runtime chains the operand that is written last.
int ChainedOperand(const OpView& op) {
  const int first = FirstOperand(op);
  if (!op.Is(kAdd, kAddN, kMul) || ReadsOneTensor(op)) return first;
  const Edge left = KernelEdgeTo(op, 0);
  const Edge right = KernelEdgeTo(op, 1);
  if (left.to != right.to) return first;
  if (left.is_reshaped() != right.is_reshaped()) return right.is_reshaped();
  return right.writer && (!left.writer || left.writer->Precedes(*right.writer));
}

// The first op of the chain that ends in `op`.
OpView HeadOf(OpView op) {
  for (int step = 0; step < kMaxChain && IsLinkable(op); ++step) {
    const Edge edge = KernelEdgeTo(op, ChainedOperand(op));
    if (!edge.is_sole || edge.is_reshaped()) break;
    op = *edge.writer;
  }
  return op;
}

// The tensor of which an operand is a chain of elementwise ops.
TensorId BranchSource(OpView op, int slot) {
  for (int step = 0; step < kMaxChain; ++step) {
    const std::optional<OpView> writer = op.GpuProducer(slot);
    if (!writer || writer->HasSeveralUses() || !IsLinkable(*writer) || !ReadsOneTensor(*writer))
      break;
    op = *writer;
    slot = FirstOperand(op);
  }
  return op.op().input(slot);
}

// Two branches of one computed tensor that meet again, as in x * LOGISTIC(x), become one function
// of that tensor.
bool JoinsBranches(const OpView& op) {
  if (!IsBinary(op) || ReadsOneTensor(op) || op.shape(0) != op.shape(1)) return false;
  const TensorId source = BranchSource(op, 0);
  const OpId writer = op.graph().producer(source);
  if (source != BranchSource(op, 1) || writer == kNoOp || op.Other(writer).Is(kReshape))
    return false;
  // After an elementwise op, each branch must have an op of its own.
  return !IsLinkable(op.Other(writer)) || !absl::c_linear_search(op.op().inputs, source);
}

bool IsInBranch(OpView op) {
  for (int step = 0; step < kMaxChain; ++step) {
    if (!IsLinkable(op) || !ReadsOneTensor(op)) return step > 0 && JoinsBranches(op);
    if (!IsReadOnce(op.graph(), op.op().output())) break;
    op = op.Other(op.graph().consumers(op.op().output()).front());
  }
  return false;
}

// An elementwise op joins the kernel of one operand, if its other one is ready by then.
bool IsAppended(const OpView& op) {
  const int chained = ChainedOperand(op);
  const bool keeps_layout = IsBinary(op) && LayoutRead(op, chained) == LayoutWritten(op);
  if (!keeps_layout && !IsLinkable(op)) return false;
  if (JoinsBranches(op)) {
    const TensorId source = BranchSource(op, 0);
    return op.graph().consumers(source).size() == 2 && !op.graph().IsOutput(source);
  }
  const Edge edge = KernelEdgeTo(op, chained);
  if (edge.is_reshaped()) return true;
  if (!edge.is_sole || ReadsOneTensor(op)) return edge.is_sole;
  const Edge other = KernelEdgeTo(op, 1 - chained);
  return !other.is_reshaped() &&
         (!other.writer || HeadOf(*other.writer).Precedes(HeadOf(*edge.writer)));
}

bool EndsNorm(const OpView& op) {
  return op.Is(kMul) && std::ranges::any_of(std::array{0, 1}, [&](int slot) {
           const std::optional<OpView> root = op.Producer(slot);
           return root && root->Is(kRsqrt) && hazards::IsInsideNorm(*root);
         });
}

// A kernel of their own puts them in the order that the product reads.
bool RearrangesWeights(const OpView& op) {
  if (!op.Is(kBatchMatmul, kConv2D, kFullyConnected, kTransposeConv)) return false;
  return !StoredConstant(op.value(1)) ||
         (hazards::IsBlockwise(op.in(1)) && hazards::HasManyRows(op));
}

int64_t OwnKernels(const OpView& op) {
  if (op.Is(kConcatenation, kPack) && LayoutRead(op, 0)[kChannels] == LastDim(op.out_shape()))
    return (op.input_count() + kPartsPerJoin - 1) / kPartsPerJoin;
  if (op.Is(kSoftmax)) return 1 + (ir::RowCount(op.shape(0)) >= op.runtime().long_softmax_rows);
  if (op.Is(kTopkV2)) return 3 * ((LastDim(op.out_shape()) - 1) / kValuesPerStep + 1) + 1;
  const int transposes =
      op.Is(kBatchMatmul) && !op.constant(1) ? op.Option(opt::kAdjX) + op.Option(opt::kAdjY) : 0;
  const bool copies_operand = op.Is(kConcatenation) && op.op().input(0) == op.op().input(1);
  return 1 + transposes + copies_operand + RearrangesWeights(op);
}

class Tally {
 public:
  explicit Tally(const OpView& op) : settings_(op.settings()) {}

  int64_t BytesOf(const Tensor& tensor) const {
    return GpuBytes(tensor, /*as_weights=*/false, settings_);
  }
  void Move(int64_t bytes) {
    work.bytes = std::min(work.bytes + std::min(bytes, ops::kMaxCostPerOp), ops::kMaxCostPerOp);
  }
  void Copy(const Tensor& tensor) {
    ++work.kernels;
    Move(ir::Times(2, BytesOf(tensor)));
  }

  GpuWork work;

 private:
  const Settings& settings_;
};

}  // namespace

Fusion FusionOf(const OpView& op) {
  if (Vanishes(op)) return Fusion::kDropped;
  if (MergesWithEarlierMove(op)) return Fusion::kAppended;
  if (!IsBinary(op) && !IsLinkable(op) && !op.Is(kMean)) return Fusion::kNone;
  if (op.runtime().fuses_layer_norms) {
    if (hazards::IsInsideNorm(op)) return Fusion::kInlined;
    if (EndsNorm(op)) return Fusion::kNone;
  }
  if (IsInBranch(op)) return Fusion::kInlined;
  return IsAppended(op) ? Fusion::kAppended : Fusion::kNone;
}

int64_t HeldBytes(const OpView& op, int slot) {
  const Tensor& stored = StoredConstant(op.value(slot)).tensor();
  // The parameters of an op go into the text of its shader.
  if (!IsFloat(stored.type) && !stored.quantization && !op.Is(kGather, kConcatenation)) return 0;
  const bool reads_packed =
      op.Is(kEmbeddingLookup) ||
      (op.Is(kFullyConnected) && (!hazards::HasManyRows(op) || hazards::IsBlockwise(stored)));
  if (stored.quantization && op.constant(slot) && op.runtime().keeps_weights_quantized &&
      reads_packed)
    return StoredBytes(stored);
  return ir::Times(ElementCount(stored.stored_shape), op.settings().fp16 ? 2 : 4);
}

GpuWork WorkOnGpu(const OpView& op, Fusion fusion) {
  if (fusion == Fusion::kDropped || fusion == Fusion::kInlined) return {};
  Tally tally(op);
  const bool is_appended = fusion == Fusion::kAppended;
  if (is_appended && !IsBinary(op)) return {};
  const int chained = is_appended ? ChainedOperand(op) : -1;
  const int64_t most = ops::DefOf(op.code()).selects ? tally.BytesOf(op.out()) : kHuge;
  for (int slot = 0; slot < op.input_count(); ++slot) {
    if (!op.has(slot) || (slot == 1 && op.op().input(0) == op.op().input(1))) continue;
    const bool is_constant = static_cast<bool>(StoredConstant(op.value(slot)));
    if (slot != chained)
      tally.Move(std::min(is_constant ? HeldBytes(op, slot) : tally.BytesOf(op.in(slot)), most));
    if (is_constant || op.Is(kReshape) || LayoutRead(op, slot) == RuntimeLayout(op.shape(slot)))
      continue;
    const Edge edge = EdgeTo(op, slot);
    if (edge.is_reshaped() && !(Renumbers(edge) && FollowsRenumbering(op, edge)))
      tally.Copy(op.in(slot));
  }
  const bool reshapes = LayoutWritten(op) != RuntimeLayout(op.out_shape()) && !ReaderReshapes(op);
  for (int slot = 0; slot < op.output_count(); ++slot) {
    if (!is_appended) tally.Move(tally.BytesOf(op.out(slot)));
    if (reshapes) tally.Copy(op.out(slot));
  }
  if (is_appended) return tally.work;
  if (RearrangesWeights(op)) tally.Move(ir::Times(2, tally.BytesOf(op.in(1))));
  tally.work.kernels += OwnKernels(op);
  tally.work.multiply_adds = ops::MultiplyAdds({op.graph(), op.id()});
  return tally.work;
}

}  // namespace litefit::targets
