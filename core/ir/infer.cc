#include "core/ir/infer.h"

#include "core/ir/infer/rules.h"

namespace litefit::ir {

absl::StatusOr<InferredOutputs> Infer(const Graph& graph, const Op& op, Sizes sizes) {
  const infer::Inputs in(graph, op, sizes);
  if (op.opaque) return in.Undecided("its options are not known");
  if (std::optional<Inferred> told = infer::ReshapeOfUnranked(in)) return InferredOutputs{*told};
  for (const auto family :
       {infer::ReshapeRule, infer::ElementwiseRule, infer::MovementRule, infer::IndexingRule,
        infer::ReductionRule, infer::SpatialRule, infer::MatrixRule, infer::GeneratorRule}) {
    if (const infer::Rule rule = family(op.code); rule.infer != nullptr) {
      RETURN_IF_ERROR(in.Expect(rule.required_inputs));
      return rule.infer(in);
    }
  }
  return in.Undecided("there is no shape rule for it");
}

}  // namespace litefit::ir
