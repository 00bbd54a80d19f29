#include "core/targets/shader_fusion.h"

#include "core/targets/elementwise.h"
#include "core/targets/fusion.h"
#include "core/targets/layout.h"

namespace litefit::targets::shaders {
namespace {

// How many ops of a chain are counted.
constexpr int kMaxChain = 64;
constexpr int kEnoughBuffers = 24;

// Whether its shader is written for values that are handed to it.
bool TakesValues(const OpView& op) {
  if (!IsBinary(op)) return IsLinkable(op);
  if (ConstantSlot(op) >= 0 || op.op().input(0) == op.op().input(1)) return true;
  if (op.Is(kMul)) return false;
  return !op.Is(kAdd, kAddN) || RuntimeLayout(op.shape(0)) == RuntimeLayout(op.shape(1));
}

// Whether it leaves the storing of its result to the back end.
bool HandsOnValue(const OpView& op) {
  if (fusion::HasActivation(op)) return true;
  const Bhwc result = RuntimeLayout(op.out_shape());
  return !op.Is(kSoftmax) && (!op.Is(kFullyConnected) || result[1] != 1 || result[2] != 1);
}

// A scalar is part of the text.
int OwnConstants(const OpView& op) {
  if (op.Is(kBatchMatmul, kConv2D, kDepthwiseConv2D, kFullyConnected, kTransposeConv)) return 2;
  const int slot = op.Is(kPrelu) ? 1 : ConstantSlot(op);
  return slot >= 0 && ElementCount(op.shape(slot)) > 1 && !fusion::MergesIntoWriter(op) ? 1 : 0;
}

void CountReads(const OpView& op, int& buffers, int& ops_left) {
  buffers += OwnConstants(op);
  for (int slot = 0; slot < op.input_count() && buffers < kEnoughBuffers; ++slot) {
    if (!op.has(slot) || op.constant(slot) || (slot == 1 && op.op().input(0) == op.op().input(1)))
      continue;
    const std::optional<OpView> writer = --ops_left > 0 ? FusedWriter(op, slot) : std::nullopt;
    if (writer) {
      CountReads(*writer, buffers, ops_left);
    } else {
      ++buffers;
    }
  }
}

}  // namespace

std::optional<OpView> FusedWriter(const OpView& op, int slot) {
  if (!TakesValues(op)) return std::nullopt;
  const std::optional<OpView> writer = fusion::Writer(op, slot);
  return writer && HandsOnValue(*writer) && fusion::Successor(*writer) ? writer : std::nullopt;
}

bool FusesIntoReader(const OpView& op) {
  const std::optional<OpView> next = fusion::Successor(op);
  return next && HandsOnValue(op) && TakesValues(*next);
}

bool FusesIntoRounding(const OpView& op) {
  return Value(op.graph(), op.op().output()).is_quantized() && HandsOnValue(op) &&
         !op.GpuReaders().empty();
}

int BoundBuffers(const OpView& op) {
  int buffers = 1;
  int ops_left = kMaxChain;
  CountReads(op, buffers, ops_left);
  return buffers;
}

}  // namespace litefit::targets::shaders
