// Older interpreters have no kernel for a layer of floats whose weights have a scale per channel.
// The same bytes serve with one scale, and the delegate merges the factors back as it loads them.
//
//   FULLY_CONNECTED(x, w * s[O], bias)  =>  FULLY_CONNECTED(x, w * m) * (s / m) + bias

#include <algorithm>
#include <vector>

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate SeparateScales(const Node& node, Builder& b, const Request& /*request*/) {
  Tensor weights = node.input(1).tensor();
  const std::shared_ptr<const ir::Quantization> given = weights.quantization;
  if (node.input(0).type() != Type::kF32 || !weights.constant || weights.type != Type::kI8 ||
      given == nullptr || given->opaque || given->scales.size() < 2 || given->axis != 0 ||
      HasZeroPoint(weights))
    return Decline("it has no int8 weights with a scale per channel");
  // Rows of zeros may have any scale, so the middle one keeps the product at its usual size.
  std::vector<double> factors(given->scales.begin(), given->scales.end());
  std::vector<double> sorted = factors;
  std::ranges::sort(sorted);
  const auto middle = static_cast<float>(sorted[sorted.size() / 2]);
  if (!(middle > 0)) return Decline("its scales are not positive");
  for (double& factor : factors) factor /= middle;
  weights.quantization =
      std::make_shared<ir::Quantization>(ir::Quantization{.scales = {middle}, .zero_points = {0}});
  weights.extras = nullptr;

  Attributes plain = node.attributes();
  plain.Set(opt::kActivation, ir::Activation::kNone);
  const Value product = b.Rebuild(node, {node.input(0), b.Constant(std::move(weights)), {}}, plain);
  const Value scales = b.Floats({std::ssize(factors)}, factors);
  const Attributes last = {opt::kActivation(node.activation())};
  if (!node.input(2)) return b.Emit(kMul, {product, scales}, last);
  return b.Emit(kAdd, {b.Emit(product * scales), b.Flatten(node.input(2))}, last);
}

}  // namespace

extern const Rewrite kSeparateScales = {
    {"separate-scales",
     "Gives a layer's int8 weights one scale, and multiplies each channel afterwards.",
     Fidelity::kRounding},
    AnyOf<kFullyConnected>,
    SeparateScales,
    Repairs<rules::kUnknownOpVersion>()};

}  // namespace litefit::rewrites
