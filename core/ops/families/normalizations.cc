// Ops that scale the last axis by a sum over it.

#include <cmath>

#include "core/ops/family.h"

namespace litefit::ops {
namespace {

Outputs NormalizedShape(const Inputs& in) {
  if (in.rank(0) == 0) return in.Reject("a scalar has no axis to normalise");
  // A softmax may widen 8 bits to 16.
  const bool may_widen = in.op().code == kSoftmax && ByteWidth(in.type(0)) == 1;
  return One(may_widen ? in.OutputType(in.type(0)) : in.type(0), in.shape(0));
}

Version SoftmaxVersion(const Operands& op) {
  return If(op.in(0).type != Type::kI16 || op.in(0).rank() <= 4);
}

Support RowSupport(const Node& node) {
  return node.input(0).type() == Type::kF32 ? Support::kRounding : ModelSupport(node);
}

Reader SoftmaxReader(const Node& node, int /*slot*/, const Sources& inputs) {
  const Reader& x = inputs(node.input(0));
  const int64_t length = node.output().sizes().back();
  const double beta = node.code() == kSoftmax ? node.option(opt::kBeta) : 1;
  return {[=, &x](int64_t index) -> Element {
            const int64_t first = index - index % length;
            double largest = std::numeric_limits<float>::lowest();
            for (int64_t i = first; i < first + length; ++i)
              largest = std::max(largest, x.at(i).value_or(0));
            const auto shifted = [&](int64_t i) { return (x.at(i).value_or(0) - largest) * beta; };
            const Element total = Sum(first, first + length, [&](int64_t i) {
              return x.at(i) ? Element(std::exp(shifted(i))) : std::nullopt;
            });
            if (!total) return std::nullopt;
            return Finish(node, node.code() == kSoftmax ? std::exp(shifted(index)) / *total
                                                        : shifted(index) - std::log(*total));
          },
          Times(x.work, 3 * length)};
}

Reader L2Reader(const Node& node, int /*slot*/, const Sources& inputs) {
  constexpr double kSmallestNorm = 1e-6;
  const Reader& x = inputs(node.input(0));
  const int64_t length = node.output().sizes().back();
  return {[=, &x](int64_t index) -> Element {
            const int64_t first = index - index % length;
            const Element squares = Sum(first, first + length, [&](int64_t i) {
              const Element value = x.at(i);
              return value ? Element(*value * *value) : value;
            });
            if (!squares) return std::nullopt;
            return Finish(node,
                          x.at(index).value_or(0) / std::max(std::sqrt(*squares), kSmallestNorm));
          },
          Times(x.work, length + 1)};
}

// clang-format off
constexpr OpDef kDefs[] = {
    {.code = kL2Normalization, .shape = NormalizedShape, .versions = {.f32 = 1, .u8 = 1, .i8 = 2},
     .scales = Scales::kNeeded, .max_rank = 4, .evaluator = {ModelSupport, L2Reader}},
    {.code = kLocalResponseNormalization, .shape = NormalizedShape, .versions = {.f32 = 1},
     .max_rank = 4},
    {.code = kLogSoftmax, .shape = NormalizedShape, .versions = {.f32 = 1, .u8 = 1, .i8 = 2},
     .scales = Scales::kNeeded, .evaluator = {RowSupport, SoftmaxReader}},
    {.code = kSoftmax, .shape = NormalizedShape, .versions = {.f32 = 1, .u8 = 1, .i8 = 2, .i16 = 3},
     .scales = Scales::kNeeded, .version_by_operands = SoftmaxVersion,
     .evaluator = {RowSupport, SoftmaxReader}},
};
// clang-format on

}  // namespace

absl::Span<const OpDef> NormalizationsOps() { return kDefs; }

}  // namespace litefit::ops
