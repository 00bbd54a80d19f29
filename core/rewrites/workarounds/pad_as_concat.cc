// The GPU's PAD does not build for integers, and fills some channels with zeros whatever its value.
//
//   PADV2(x[1,6], [[0,0],[2,1]], 7)  =>  CONCATENATION(sevens[1,2], x, sevens[1,1])

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate PadAsConcat(const Node& node, Builder& b, const Request& /*request*/) {
  const absl::StatusOr<ops::Padding> padding = ops::ReadPadding(node);
  const Value fill = node.input(2);
  Value x = node.input(0);
  if (!padding.ok() || !x.is_static() || (fill && !HasPlainData(fill.tensor()))) {
    return Decline("its sizes or its value are known only at run time");
  }
  if (x.type() != Type::kI32 && x.type() != Type::kF32) return Decline("its data is not 32-bit");
  const std::optional<double> value = fill ? analysis::UniformValue(fill) : 0;
  if (!value || x.is_quantized()) return Decline("it has no single real value");
  for (int axis = 0; axis < x.rank(); ++axis) {
    Values parts;
    const auto add_margin = [&](int64_t size) {
      Dims shape = x.shape();
      shape[axis] = size;
      if (size > 0) parts.push_back(b.Count(shape, x.type(), *value, /*step=*/0));
    };
    add_margin(padding->before[axis]);
    parts.push_back(x);
    add_margin(padding->after[axis]);
    x = b.Concat(parts, axis);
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
