#pragma once

// What shape rules are written with.

#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/base/status.h"
#include "core/ir/graph.h"
#include "core/ops/infer.h"
#include "core/ops/ir_names.h"

namespace litefit::ops {

// What a shape rule sees of an op. A slot may be read once Expect or has() has vouched for it.
class Inputs {
 public:
  Inputs(const Graph& graph, const Op& op, Sizes sizes) : graph_(graph), op_(op), sizes_(sizes) {
    for (int slot = 0; sizes == Sizes::kResized && slot < count(); ++slot)
      resized_.push_back(has(slot) ? tensor(slot).resized() : Dims());
  }

  const Graph& graph() const { return graph_; }
  const Op& op() const { return op_; }
  Sizes sizes() const { return sizes_; }

  // That the first `required` inputs are there, and that every input has a rank.
  absl::Status Expect(int required) const;
  absl::Status ExpectRank(int slot, int rank) const;
  // That every input is there, and of the first one's type.
  absl::Status ExpectOneType() const;
  absl::Status ExpectIntegers(int slot) const;

  int count() const { return static_cast<int>(op_.inputs.size()); }
  bool has(int slot) const { return op_.input(slot) != kNoTensor; }
  const Tensor& tensor(int slot) const { return graph_.tensor(op_.inputs[slot]); }
  Type type(int slot) const { return tensor(slot).type; }
  const Dims& shape(int slot) const {
    if (sizes_ == Sizes::kResized) return resized_[slot];
    return sizes_ == Sizes::kStored ? tensor(slot).stored_shape : tensor(slot).shape;
  }
  int rank(int slot) const { return Rank(shape(slot)); }
  template <typename T>
  T option(const ir::Option<T>& which) const {
    return op_.attributes.Get(which);
  }

  // The type that the output has already, if there is one.
  Type OutputType(Type fallback, int slot = 0) const;

  // A short list of constant integers, each clamped to +-kHuge so that sums cannot overflow.
  std::optional<Dims> Values(int slot) const;
  // The same, where nothing follows without them.
  absl::StatusOr<Dims> Constant(int slot) const;
  // A list of sizes, none negative. Each is kUnknown if the list is not constant.
  absl::StatusOr<Dims> SizeList(int slot) const;
  // A single one.
  absl::StatusOr<int64_t> Size(int slot) const;
  // `axis` in [0, rank).
  absl::StatusOr<int> Axis(int64_t axis, int rank) const;
  // The same, of the constant in `slot`.
  absl::StatusOr<int> ConstantAxis(int slot, int rank) const;

  // The kernel would reject the op.
  template <typename... Parts>
  absl::Status Reject(const Parts&... parts) const {
    return BadInput(Name(op_.code), ": ", parts...);
  }
  absl::Status RejectShapes(int a, int b) const;
  // The answer depends on what is known only at run time.
  absl::Status Undecided(absl::string_view why) const;

 private:
  const Graph& graph_;
  const Op& op_;
  Sizes sizes_;
  std::vector<Dims> resized_;
};

// Of two dimensions; kUnknown if either is.
int64_t Plus(int64_t a, int64_t b);

// Whether two dimensions can be equal at run time.
inline bool MayEqual(int64_t a, int64_t b) { return a == b || a < 0 || b < 0; }

// All that is known of two shapes that must be equal; nothing if they cannot be.
std::optional<Dims> Unify(DimSpan a, DimSpan b);

inline bool MayDivide(int64_t part, int64_t whole) {
  return part < 0 || whole < 0 || (part > 0 && whole % part == 0);
}

using Outputs = absl::StatusOr<InferredOutputs>;

inline Outputs One(Type type, Dims shape) {
  InferredOutputs outputs;
  outputs.push_back({type, std::move(shape)});
  return outputs;
}

inline Outputs LikeFirstInput(const Inputs& in) { return One(in.type(0), in.shape(0)); }

// For parameters that are not constant: only the rank is known.
inline Outputs OnlyRank(const Inputs& in, const absl::Status& why) {
  if (!absl::IsUnimplemented(why)) return why;
  return One(in.type(0), Dims(in.rank(0), kUnknown));
}

// The type that an option names. Its default of float32 is never valid for an index.
inline Type IndexType(const Inputs& in, const ir::Option<Type>& option) {
  return in.option(option) != Type::kF32 ? in.option(option) : in.OutputType(Type::kI32);
}

}  // namespace litefit::ops
