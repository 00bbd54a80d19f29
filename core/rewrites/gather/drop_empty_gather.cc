// GPU runtimes have no empty tensors.
//
//   GATHER(table[V,D], ids[0])                      =>  a constant [0,D]
//   CONCATENATION(a, GATHER(table, ids[0]), b)      =>  CONCATENATION(a, b)

#include <algorithm>

#include "core/rewrites/gather/normal_form.h"

namespace litefit::rewrites {
namespace {

Candidate DropEmptyGather(const Node& node, Builder& b, const Request& /*request*/) {
  const Value result = node.output();
  if (!result.is_static() || result.element_count() != 0) return Decline("it is not empty");
  const std::vector<Node> users = result.users();
  if (const Node join = result.sole_user(); ops::IsA(join, kConcatenation)) {
    Values parts;
    std::ranges::remove_copy(join.inputs(), std::back_inserter(parts), result);
    if (!parts.empty()) {
      b.Replace(join.output(), b.Rebuild(join, parts));
      return NewOutputs();
    }
  }
  // The interpreter has no buffer to hand out for an empty output that stems from a constant.
  const auto stays_empty = [](const Node& user) { return user.output().element_count() <= 0; };
  if (result.is_graph_output() || std::ranges::any_of(users, stays_empty)) {
    return Decline("the empty result may reach an output");
  }
  Tensor nothing = MakeConstant(result.type(), result.shape(), {});
  nothing.quantization = result.tensor().quantization;
  return b.Constant(std::move(nothing));
}

}  // namespace

extern const Rewrite kDropEmptyGather = {
    {"drop-empty-gather", "Removes a gather whose result has no elements."},
    IsGather,
    DropEmptyGather,
    Repairs<rules::kEmptyTensor>(AnyRule)};

}  // namespace litefit::rewrites
