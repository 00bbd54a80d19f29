#include "core/ops/infer.h"

#include <algorithm>

#include "core/containers/placeholders.h"
#include "core/ops/op_def.h"
#include "core/ops/options.h"
#include "core/ops/shape_rule.h"

namespace litefit::ops {
namespace {

// A RESHAPE to a static shape needs to know nothing of its data.
std::optional<Inferred> ReshapeOfUnranked(const Inputs& in) {
  if (in.op().code != kReshape || !in.has(0) || !in.tensor(0).unranked) return std::nullopt;
  const bool listed = in.count() == 2 && in.has(1) && in.rank(1) == 1 && in.type(1) == Type::kI32;
  const absl::Span<const int64_t> option = in.option(opt::kNewShape);
  const std::optional<Dims> shape = listed ? in.Values(1) : Dims(option.begin(), option.end());
  if (!shape || ElementCount(*shape) <= 0) return std::nullopt;
  return Inferred{in.type(0), *shape};
}

}  // namespace

absl::StatusOr<InferredOutputs> Infer(const Graph& graph, const Op& op, Sizes sizes) {
  const Inputs in(graph, op, sizes);
  if (op.opaque) return in.Undecided("its options are not known");
  if (std::optional<Inferred> told = ReshapeOfUnranked(in)) return InferredOutputs{*told};
  const OpDef& def = DefOf(op.code);
  if (def.shape == nullptr) return in.Undecided("there is no shape rule for it");
  RETURN_IF_ERROR(in.Expect(def.operands));
  return def.shape(in);
}

void InferResized(Graph& graph, const Op& op) {
  const auto is_static = [&](TensorId id) { return Value(graph, id).is_static(); };
  if (std::ranges::all_of(op.outputs, is_static)) return;
  const absl::StatusOr<InferredOutputs> resized = Infer(graph, op, Sizes::kResized);
  for (size_t slot = 0; resized.ok() && slot < resized->size(); ++slot) {
    if (op.output(slot) != kNoTensor)
      graph.mutable_tensor(op.output(slot)).resized_shape = (*resized)[slot].shape;
  }
}

bool IsUnderstood(const Node& node) {
  if (!node || node.graph().HasSideEffects(node.op()) ||
      containers::ReadsPlaceholderAsData(node.graph(), node.op()))
    return false;
  const auto is_murky = [&](TensorId id) {
    const Tensor& tensor = Value(node.graph(), id).tensor();
    return tensor.unranked || tensor.type == Type::kVariant;
  };
  const Op& op = node.op();
  if (std::ranges::any_of(op.inputs, is_murky) || std::ranges::any_of(op.outputs, is_murky)) {
    return false;
  }
  const absl::StatusOr<InferredOutputs> inferred = Infer(node.graph(), op);
  const auto agrees = [&](const Inferred& expected, TensorId id) {
    const Value recorded(node.graph(), id);
    return recorded && recorded.type() == expected.type &&
           Compatible(recorded.shape(), expected.shape);
  };
  return inferred.ok() && std::ranges::equal(*inferred, op.outputs, agrees);
}

}  // namespace litefit::ops
