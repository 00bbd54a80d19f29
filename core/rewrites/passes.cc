#include "core/rewrites/passes.h"

namespace litefit::rewrites {

extern const Pass kFoldShapes;
extern const Pass kPinShapes;

absl::Span<const Pass* const> PassesBeforeLoop() {
  static const std::vector<const Pass*> kPasses = {
      &kPinShapes,
      &kFoldShapes,
  };
  return kPasses;
}

absl::Span<const Pass* const> PassesAfterLoop() {
  static const std::vector<const Pass*> kPasses = {};
  return kPasses;
}

}  // namespace litefit::rewrites
