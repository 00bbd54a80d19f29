#pragma once

// The reference evaluator computes one element at a time, on demand, so that a few elements of a
// huge tensor cost no more than those of a small one. It works at the stored shapes.

#include <cstdint>
#include <functional>
#include <optional>

#include "core/ir/names.h"

namespace litefit::ops {

// A stored number, with no scale applied. Nothing where the CPU kernel would fail or its result is
// undefined: an index out of range, an integer overflow, a division by zero.
using Element = std::optional<double>;

// The elements of one tensor.
struct Reader {
  // By row-major index, which must be in range.
  std::function<Element(int64_t index)> at;
  // About how many reads one element takes.
  int64_t work = 1;
  // Where it is set, a quicker way to what Run gives.
  std::function<bool(int64_t first, absl::Span<double> out)> run;

  // The elements from `first` on. False if one of them is nothing.
  bool Run(int64_t first, absl::Span<double> out) const;
};

// The most that Reader::Run is asked for at once.
inline constexpr int64_t kMaxRun = 512;

// Gives the reader of an op's input. It stays valid while the op's own reader is used.
using Sources = std::function<const Reader&(Value input)>;

// How closely the evaluator follows the op's CPU kernel. kModelled is the function that the kernel
// approximates, as with quantised arithmetic: good for comparing two forms, and not for folding.
enum class Support : uint8_t { kNone, kModelled, kRounding, kExact };
// Never kModelled.
Support SupportFor(const Node& node);
bool CanModel(const Node& node);

// The reader of one output of an op that is supported or modelled.
Reader Compile(const Node& node, int slot, const Sources& inputs);

// The reader of a constant. Nothing unless its data is plain and numeric. With `lacked`, elements
// that would take a round trip read as 0 and are listed there, so that one trip can bring them all.
std::optional<Reader> ReadConstant(const Tensor& tensor, Pieces* lacked = nullptr);

// `value` as `type` stores it; nothing if an integer type cannot hold it.
Element Represent(Type type, double value);

}  // namespace litefit::ops
