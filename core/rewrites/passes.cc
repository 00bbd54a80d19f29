#include "core/rewrites/passes.h"

namespace litefit::rewrites {

extern const Pass kInferShapes;

absl::Span<const Pass* const> PassesBeforeLoop() {
  static const std::vector<const Pass*> kPasses = {
      &kInferShapes,
  };
  return kPasses;
}

absl::Span<const Pass* const> PassesAfterLoop() {
  static const std::vector<const Pass*> kPasses = {};
  return kPasses;
}

}  // namespace litefit::rewrites
