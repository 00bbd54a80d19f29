#include "core/ir/op.h"

#include "core/base/text.h"

namespace litefit::ir {
namespace {

struct CallField {
  OpCode code;
  Option<int64_t> option;
};

constexpr Option<absl::Span<const int64_t>> kCaseBranches = {"branch_subgraph_indices"};

constexpr CallField kCallFields[] = {
    {OpCode::kCall, {"subgraph"}},
    {OpCode::kCallOnce, {"init_subgraph_index"}},
    {OpCode::kIf, {"then_subgraph_index"}},
    {OpCode::kIf, {"else_subgraph_index"}},
    {OpCode::kWhile, {"cond_subgraph_index"}},
    {OpCode::kWhile, {"body_subgraph_index"}},
    {OpCode::kStablehloComposite, {"decomposition_subgraph_index"}},
    {OpCode::kStablehloReduce, {"body_subgraph_index"}},
    {OpCode::kStablehloReduceWindow, {"body_subgraph_index"}},
    {OpCode::kStablehloScatter, {"update_computation_subgraph_index"}},
    {OpCode::kStablehloSort, {"comparator_subgraph_index"}},
    {OpCode::kStablehloWhile, {"cond_subgraph_index"}},
    {OpCode::kStablehloWhile, {"body_subgraph_index"}},
};

}  // namespace

std::string DisplayName(const Op& op) {
  const bool named = op.code == OpCode::kCustom && !op.custom_name.empty();
  return named ? BoundedName(op.custom_name) : Name(op.code);
}

std::vector<int> CalledGraphs(const Op& op) {
  std::vector<int> called;
  for (const CallField& field : kCallFields) {
    if (field.code == op.code) called.push_back(static_cast<int>(op.attributes.Get(field.option)));
  }
  if (op.code == OpCode::kStablehloCase) {
    for (const int64_t branch : op.attributes.Get(kCaseBranches)) {
      called.push_back(static_cast<int>(branch));
    }
  }
  return called;
}

void RenumberCalledGraphs(const std::vector<int>& new_indices, Op& op) {
  for (const CallField& field : kCallFields) {
    if (field.code != op.code) continue;
    op.attributes.Set(field.option, new_indices[op.attributes.Get(field.option)]);
  }
  if (op.code == OpCode::kStablehloCase) {
    std::vector<int64_t> branches;
    for (const int64_t branch : op.attributes.Get(kCaseBranches))
      branches.push_back(new_indices[branch]);
    op.attributes.Set(kCaseBranches.name, std::move(branches));
  }
}

}  // namespace litefit::ir
