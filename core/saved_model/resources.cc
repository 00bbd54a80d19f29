#include "core/saved_model/resources.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/base/text.h"
#include "core/saved_model/body.h"

namespace litefit::saved_model {

bool IsVariable(const tf::Node& node) {
  return node.op() == "VarHandleOp" || IsReferenceVariable(node);
}

bool IsReferenceVariable(const tf::Node& node) {
  return node.op() == "VariableV2" || node.op() == "Variable";
}

bool IsStaticTable(const tf::Node& node) {
  return node.op() == "HashTableV2" || node.op() == "HashTable";
}

bool IsPlainRead(absl::string_view op) {
  constexpr absl::string_view kReads[] = {
      "DisableCopyOnRead", "LookupTableFind",  "LookupTableSize",    "ReadVariableOp",
      "ResourceGather",    "ResourceGatherNd", "VarIsInitializedOp", "VariableShape"};
  return absl::c_linear_search(kReads, absl::StripSuffix(op, "V2"));
}

bool IsWrite(absl::string_view op) {
  constexpr absl::string_view kWords[] = {"Assign", "Scatter",  "Apply",  "CountUpTo", "Destroy",
                                          "Rng",    "Stateful", "Import", "Initialize"};
  return !IsPlainRead(op) && op != "IsVariableInitialized" && !absl::EndsWith(op, "Call") &&
         std::ranges::any_of(kWords,
                             [op](absl::string_view word) { return absl::StrContains(op, word); });
}

bool PassesHandleOn(const tf::Node& node) {
  const absl::string_view op = OldControlOp(node);
  return op == "Switch" || op == "Enter";
}

bool OnlyReads(const tf::Node& user, int slot, const tf::Node& resource, const Program& program) {
  if (!IsReferenceVariable(resource)) return slot == 0 && IsPlainRead(user.op());
  const tf::OpType* type = program.FindOpType(user.op());
  if (type == nullptr) return user.op() == "Identity";
  return slot >= type->inputs_size() || !type->inputs(slot).is_reference();
}

std::string DescribeOp(const tf::Node& node) {
  return absl::StrCat("op ", Quoted(node.op()), " (node ", Quoted(node.name()), ")");
}

}  // namespace litefit::saved_model
