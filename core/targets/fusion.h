#pragma once

// Before they compile, both runtimes merge some ops and drop others, and check too little as they
// do. The predicates that end in a rule's name are hazards of both.

#include <cstdint>
#include <optional>

#include "core/targets/op_view.h"

namespace litefit::targets::fusion {

// The tensor that an operand really is, once the reshapes and slices that do nothing are dropped.
// It is operand `slot` of `reader`.
struct Source {
  OpView reader;
  int slot = 0;
  bool behind_slice = false;

  TensorId tensor() const { return reader.op().input(slot); }
};
Source SourceOf(const OpView& op, int slot);

// The op on the GPU that writes that tensor.
std::optional<OpView> Writer(const OpView& op, int slot);

// The op that follows on the GPU, if there is just one, looking through the same.
std::optional<OpView> Successor(const OpView& op);

// How many ops of a fused chain a rule looks back over.
inline constexpr int kMaxChain = 64;

// The operand through which the op joins a chain. ADD and MUL choose the one written last.
int LinkSlot(const OpView& op);

// The split that gives a concatenation all its inputs and feeds nothing else, if there is one.
std::optional<OpView> FeedingSplit(const OpView& op);

// Whether the concatenation gives anything but the input of its feeding split.
bool Rearranges(const OpView& op, const OpView& split);

// What a PAD does, or a concatenation with zeros, which the runtimes turn into one.
struct Pad {
  int data_slot = 0;
  double fill = 0;
  int64_t channels_before = 0;
  int64_t channels_after = 0;
};
std::optional<Pad> AsPad(const OpView& op);

// Whether the op reads one tensor twice, once idle ops are dropped. A runtime may have the sense to
// keep a reshape whose removal would bring that about.
bool ReadsTwice(const OpView& op, bool keeps_reshapes);

// By the kind of op that makes the operand.
bool IsNonNegative(const OpView& reader, int slot);
bool HasActivation(const OpView& op);
bool HasConstantWeights(const OpView& op);
// An ADD or MUL by one value per channel, which can go into weights or a bias.
bool IsChannelwise(const OpView& op);
// Whether it goes into those of the op before it.
bool MergesIntoWriter(const OpView& op);
// Whether the op pads only height and width, and `next` may take that into its own padding.
bool PadsFor(const OpView& op, const OpView& next);
// Zeros after whole groups of channels are dropped before an ADD, which then takes an operand with
// fewer channels, and broadcasts nothing.
bool PadsForAdd(const OpView& op, const OpView& next);

// Whether the op is dropped, or goes into the weights or the padding of a neighbour.
bool Vanishes(const OpView& op);

bool IdleOpDropped(const OpView& op);
bool OutputFusedAway(const OpView& op);
bool PadMerged(const OpView& op);
bool SingleConcat(const OpView& op);
bool SlopesLinked(const OpView& op);

}  // namespace litefit::targets::fusion
