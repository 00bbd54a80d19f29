// The GPU convolves in groups only if each has a multiple of 4 channels, in and out.
//
//   CONV_2D(x[1,8,8,6], w[10,3,3,3])  =>  CONCATENATION(CONV_2D(x[..., 0:3], w[0:5]),
//                                                       CONV_2D(x[..., 3:6], w[5:10]))

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

constexpr int64_t kMaxGroups = 64;

Candidate UngroupConvolution(const Node& node, Builder& b, const Request& /*request*/) {
  const Value x = node.input(0);
  const Value weights = node.input(1);
  const Value bias = node.input(2);
  const int64_t inputs = weights.dim(3);
  if (!weights.is_static() || inputs <= 0 || x.dim(3) <= inputs) return Decline("it has one group");
  if (x.type() != Type::kF32 || weights.type() != Type::kF32) {
    return DeclineAloud("it is quantised");
  }
  const int64_t groups = x.dim(3) / inputs;
  if (groups > kMaxGroups) return DeclineAloud("it has more than 64 groups");

  const int64_t outputs = weights.dim(0) / groups;
  Values parts;
  for (int64_t group = 0; group < groups; ++group) {
    const auto share = [&](Value whole) { return b.SliceAxis(whole, 0, group * outputs, outputs); };
    const Value channels = b.SliceAxis(x, 3, group * inputs, inputs);
    parts.push_back(b.Rebuild(node, {channels, share(weights), bias ? share(bias) : bias}));
  }
  return b.Concat(parts, 3);
}

}  // namespace

extern const Rewrite kUngroupConvolution = {
    {"ungroup-convolution", "Writes a grouped CONV_2D as one convolution per group.",
     Fidelity::kRounding},
    AnyOf<kConv2D>,
    UngroupConvolution,
    Repairs<rules::kGroupedConvolution, rules::kGroupedScale>(IsGeneral)};

}  // namespace litefit::rewrites
