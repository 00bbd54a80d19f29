#include "core/ops/shape_rule.h"

#include <algorithm>

#include "core/ir/constant.h"

namespace litefit::ops {
namespace {

// A longer list of sizes is no shape that a kernel takes.
constexpr int64_t kMaxListLength = 64;

}  // namespace

absl::Status Inputs::Expect(int required) const {
  for (int slot = 0; slot < std::max(required, count()); ++slot) {
    if (has(slot)) {
      if (tensor(slot).unranked) return Undecided("an input has no known rank");
    } else if (slot < required) {
      return Reject("input ", slot, " is missing");
    }
  }
  return absl::OkStatus();
}

absl::Status Inputs::ExpectRank(int slot, int rank) const {
  if (Rank(shape(slot)) == rank) return absl::OkStatus();
  return Reject("input ", slot, " is ", ToString(shape(slot)), ", but must have rank ", rank);
}

absl::Status Inputs::ExpectOneType() const {
  RETURN_IF_ERROR(Expect(count()));
  for (int slot = 1; slot < count(); ++slot) {
    if (type(slot) != type(0)) {
      return Reject("the types ", Name(type(0)), " and ", Name(type(slot)), " differ");
    }
  }
  return absl::OkStatus();
}

absl::Status Inputs::ExpectIntegers(int slot) const {
  if (IsInteger(type(slot))) return absl::OkStatus();
  return Reject("input ", slot, " is ", Name(type(slot)), ", but must hold integers");
}

Type Inputs::OutputType(Type fallback, int slot) const {
  const TensorId id = op_.output(slot);
  return id >= 0 && id < graph_.tensor_count() ? graph_.tensor(id).type : fallback;
}

std::optional<Dims> Inputs::Values(int slot) const {
  const Tensor& list = tensor(slot);
  // Files do not tell an empty constant from an empty runtime tensor.
  if (list.is_static() && ElementCount(list.shape) == 0) return Dims();
  std::optional<Dims> values = ReadDims(list);
  if (values) {
    for (int64_t& value : *values) value = std::clamp(value, -kHuge, kHuge);
  }
  return values;
}

absl::StatusOr<Dims> Inputs::Constant(int slot) const {
  if (std::optional<Dims> values = Values(slot)) return *std::move(values);
  RETURN_IF_ERROR(ExpectIntegers(slot));
  return Undecided(absl::StrCat("input ", slot, " is not a short constant"));
}

absl::StatusOr<Dims> Inputs::SizeList(int slot) const {
  RETURN_IF_ERROR(ExpectIntegers(slot));
  if (std::optional<Dims> values = Values(slot)) {
    if (!IsStatic(*values)) return Reject("input ", slot, " holds a negative size");
    return *std::move(values);
  }
  const int64_t length = ElementCount(shape(slot));
  if (length < 0 || length > kMaxListLength) return Undecided("the rank depends on the data");
  return Dims(length, kUnknown);
}

absl::StatusOr<int64_t> Inputs::Size(int slot) const {
  ASSIGN_OR_RETURN(const Dims sizes, SizeList(slot));
  if (sizes.size() != 1) return Reject("input ", slot, " must hold one number");
  return sizes[0];
}

absl::StatusOr<int> Inputs::Axis(int64_t axis, int rank) const {
  if (const std::optional<int> normal = NormalAxis(axis, rank)) return *normal;
  return Reject("axis ", axis, " is out of range for rank ", rank);
}

absl::StatusOr<int> Inputs::ConstantAxis(int slot, int rank) const {
  ASSIGN_OR_RETURN(const Dims axes, Constant(slot));
  if (axes.size() != 1) return Reject("input ", slot, " must hold one axis");
  return Axis(axes[0], rank);
}

absl::Status Inputs::RejectShapes(int a, int b) const {
  return Reject("the shapes ", ToString(shape(a)), " and ", ToString(shape(b)), " do not fit");
}

absl::Status Inputs::Undecided(absl::string_view why) const {
  return absl::UnimplementedError(absl::StrCat(Name(op_.code), ": ", why));
}

int64_t Plus(int64_t a, int64_t b) {
  if (a < 0 || b < 0) return kUnknown;
  return std::min(std::min(a, kHuge) + std::min(b, kHuge), kHuge);
}

std::optional<Dims> Unify(DimSpan a, DimSpan b) {
  if (!Compatible(a, b)) return std::nullopt;
  Dims known(a.size());
  for (size_t axis = 0; axis < a.size(); ++axis) known[axis] = std::max(a[axis], b[axis]);
  return known;
}

}  // namespace litefit::ops
