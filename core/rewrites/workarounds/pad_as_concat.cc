// The GPU's PAD does not build for integers, and fills some channels with zeros whatever its value.
//
//   PADV2(x[1,6], [[0,0],[2,1]], 7)  =>  CONCATENATION(sevens[1,2], x, sevens[1,1])

#include <string>

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

// A constant that has the shape of `x`, but `size` along `axis`.
absl::StatusOr<Value> Filled(Builder& b, Value x, int axis, int64_t size,
                             absl::string_view element) {
  Dims shape = x.shape();
  shape[axis] = size;
  const int64_t count = ir::ElementCount(shape);
  RETURN_IF_ERROR(b.Reserve(count * std::ssize(element)));
  std::string bytes;
  for (int64_t i = 0; i < count; ++i) bytes.append(element.data(), element.size());
  return b.Constant(MakeConstant(x.type(), shape, Buffer::Own(std::move(bytes))));
}

Candidate PadAsConcat(const Node& node, Builder& b, const Request& /*request*/) {
  const absl::StatusOr<ops::Padding> padding = ops::ReadPadding(node.graph(), node.op());
  const Value fill = node.input(2);
  Value x = node.input(0);
  if (!padding.ok() || !x.is_static() || (fill && !HasPlainData(fill.tensor()))) {
    return Decline("its sizes or its value are known only at run time");
  }
  if (x.type() != Type::kI32 && x.type() != Type::kF32) return Decline("its data is not 32-bit");
  const std::string element =
      fill ? std::string(fill.tensor().data.view()) : std::string(ByteWidth(x.type()), '\0');
  if (std::ssize(element) != ByteWidth(x.type())) return Decline("it has no single value");

  for (int axis = 0; axis < node.input(0).rank(); ++axis) {
    Values parts = {x};
    if (padding->before[axis] > 0) {
      ASSIGN_OR_RETURN(const Value before, Filled(b, x, axis, padding->before[axis], element));
      parts.insert(parts.begin(), before);
    }
    if (padding->after[axis] > 0) {
      ASSIGN_OR_RETURN(const Value after, Filled(b, x, axis, padding->after[axis], element));
      parts.push_back(after);
    }
    x = b.Concat(parts, axis);
    RETURN_IF_ERROR(b.status());
  }
  return x;
}

}  // namespace

extern const Rewrite kPadAsConcat = {
    {"pad-as-concat", "Pads by concatenating constants."},
    AnyOf<kPad, kPadv2>,
    PadAsConcat,
    Repairs<rules::kIntegerPad, rules::kPadValue, rules::kPadValueInfinite, rules::kPadValueIgnored,
            rules::kPadFirstAxis, rules::kPadMerged>(IsGeneral)};

}  // namespace litefit::rewrites
