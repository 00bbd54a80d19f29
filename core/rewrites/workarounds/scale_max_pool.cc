// The GPU's MAX_POOL_2D starts from -10000, and never gives less. To scale by a power of two is
// exact.
//
//   MAX_POOL_2D(x - 20000)  =>  MAX_POOL_2D((x - 20000) / 8) * 8

#include <cmath>

#include "core/analysis/range.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

// The scaled values stay above minus this.
constexpr double kSafeDepth = 4096;
// Beyond this, ordinary values would sink among fp16's subnormal numbers.
constexpr double kLargestFp16Scale = 16;

Candidate ScaleMaxPool(const Node& node, Builder& b, const Request& request) {
  const Value x = node.input(0);
  if (x.type() != Type::kF32) return Decline("its data is not float32");
  const double depth = -analysis::OrdinaryRange(x).least;
  if (depth <= kSafeDepth) return Decline("its values are not that low");
  const double scale = std::exp2(std::ceil(std::log2(depth / kSafeDepth)));
  if (scale > (request.settings.fp16 ? kLargestFp16Scale : 0x1p40))
    return Decline("its values are too low to scale");
  const Attributes attributes = node.attributes().Without(opt::kActivation);
  const Value small = b.Emit(x * (1 / scale));
  return b.Emit(kMul, {b.Rebuild(node, {small}, attributes), b.Scalar(Type::kF32, scale)},
                {opt::kActivation(node.activation())});
}

}  // namespace

extern const Rewrite kScaleMaxPool = {
    {"scale-max-pool", "Scales very low values down before MAX_POOL_2D, and up again after."},
    AnyOf<kMaxPool2D>,
    ScaleMaxPool,
    Repairs<rules::kMaxPoolFloor>()};

}  // namespace litefit::rewrites
