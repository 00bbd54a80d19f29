// Indices that pass through a float, which fp16 holds exactly only up to 2048.

#include <cmath>

#include "core/analysis/bounds.h"
#include "core/analysis/patterns.h"
#include "core/ir/names.h"
#include "core/targets/elementwise.h"
#include "core/targets/hazards.h"
#include "core/targets/layout.h"

namespace litefit::targets::hazards {
namespace {

// How many ops a rule looks over, for where a value goes or came from.
constexpr int kMaxTrace = 12;

// Whether the op passes indices on, rearranged or with some arithmetic.
constexpr auto kCarriesIndices =
    AnyOf<kReshape, kSqueeze, kExpandDims, kTranspose, kSlice, kStridedSlice, kTile, kAdd, kSub,
          kMul, kSum, kMaximum, kMinimum, kFloorMod, kConcatenation, kPack, kCast>;

bool StemsFromIntegers(const OpView& op, int slot, int& budget) {
  const std::optional<OpView> producer = op.Producer(slot);
  if (!producer || !kCarriesIndices(producer->code()) || --budget < 0) return false;
  if (producer->Is(kCast)) return IsInteger(producer->in(0).type);
  for (int next = 0; next < producer->input_count() && budget > 0; ++next) {
    if (StemsFromIntegers(*producer, next, budget)) return true;
  }
  return false;
}

// An arithmetic one-hot compares the indices with a float constant that counts up to this.
double LastCount(const OpView& op) {
  const int slot = op.Is(kEqual, kSub, kAdd, kSquaredDifference) ? ConstantSlot(op) : -1;
  if (slot < 0) return 0;
  const Tensor& counter = op.in(slot);
  const int64_t count = ElementCount(counter.stored_shape);
  int budget = kMaxTrace;
  if (static_cast<double>(count) <= kLargestWholeHalf || counter.type != Type::kF32 ||
      !HasPlainData(counter) || !StemsFromIntegers(op, 1 - slot, budget))
    return 0;
  return std::abs(ir::LoadNumber(counter.type, counter.data.data(), count - 1));
}

// The largest index that the op can need in that operand. 0 if the operand holds none.
double LargestIndex(const OpView& op, TensorId operand) {
  if (op.Is(kEmbeddingLookup) && op.op().input(0) == operand) return FirstDim(op.shape(1)) - 1.0;
  if (op.Is(kOneHot) && op.op().input(0) == operand) return LastDim(op.out_shape()) - 1.0;
  if (op.Is(kGather, kGatherNd) && op.op().input(1) == operand) {
    const std::optional<int> axis = NormalAxis(op.Option(opt::kAxis), op.rank(0));
    return axis ? op.shape(0)[*axis] - 1.0 : 0;
  }
  return LastCount(op);
}

// The same for what the ops that follow make of the op's result.
double LargestIndexAfter(const OpView& op, int& budget) {
  double largest = 0;
  for (const OpId id : op.graph().consumers(op.op().output())) {
    if (--budget < 0) break;
    const OpView reader = op.Other(id);
    largest = std::max(largest, LargestIndex(reader, op.op().output()));
    if (!kCarriesIndices(reader.code()) || reader.output_count() != 1) continue;
    const double later = LargestIndexAfter(reader, budget);
    const std::optional<analysis::WithNumber> stride =
        later > 0 ? analysis::ReadScaling({op.graph(), id}) : std::nullopt;
    largest = std::max(largest, later / (stride ? std::max(std::abs(stride->number), 1.0) : 1));
  }
  return largest;
}

}  // namespace

bool MayHoldIndices(OpCode code) {
  return kCarriesIndices(code) || code == kEqual || code == kSquaredDifference;
}

bool Fp16Index(const OpView& op) {
  if (!op.settings().fp16) return false;
  if (LastCount(op) > kLargestWholeHalf) return true;
  const Value result(op.graph(), op.op().output());
  const Value held = op.Is(kCast) && !IsFloat(result.type()) ? op.value(0) : result;
  int budget = kMaxTrace;
  return IsFloat(held.type()) && kCarriesIndices(op.code()) &&
         LargestIndexAfter(op, budget) > kLargestWholeHalf &&
         analysis::BoundsOf(held).magnitude() > kLargestWholeHalf;
}

}  // namespace litefit::targets::hazards
