#include "core/saved_model/restore.h"

#include <algorithm>

#include "core/saved_model/attrs.h"
#include "core/saved_model/inliner.h"

namespace litefit::saved_model {
namespace {

// Savers put one or two between the restore op and the assignment.
constexpr int kMostIdentities = 16;

const Value& SkipIdentities(const Body& body, const Value& start) {
  const Value* value = &start;
  for (int step = 0; step < kMostIdentities; ++step) {
    const Node& node = body.nodes[value->node];
    if (node.message.op() != "Identity" || node.inputs.empty()) break;
    value = &node.inputs.front();
  }
  return *value;
}

// The string constants of a body, each parsed once.
class StringConstants {
 public:
  explicit StringConstants(const Body& body) : body_(body) {}

  // Empty for anything but a string constant. The last element stands for all later ones.
  std::string Element(const Value& value, int index) {
    const int id = SkipIdentities(body_, value).node;
    const auto [entry, is_new] = parsed_.try_emplace(id);
    tf::Tensor& tensor = entry->second;
    if (is_new) tensor.ParseFromString(GetAttr(body_.nodes[id].message, "value").tensor());
    if (tensor.strings().empty()) return "";
    return tensor.strings(std::min(index, tensor.strings_size() - 1));
  }

 private:
  const Body& body_;
  absl::flat_hash_map<int, tf::Tensor> parsed_;
};

// Keras 3 saves each variable through a copy, and only the copy is restored.
void AddOriginalsOfCopies(const Program& program, VariablePlaces& places) {
  if (!program.meta_graph().has_objects()) return;
  for (const tf::Node& node : program.meta_graph().graph().nodes()) {
    if (node.op() != "AssignVariableOp" || node.inputs_size() < 2) continue;
    const auto copy = places.find(NodeOf(node.inputs(0)));
    const tf::Node* read = program.FindNode(NodeOf(node.inputs(1)));
    if (copy == places.end() || read == nullptr || read->op() != "ReadVariableOp" ||
        read->inputs().empty())
      continue;
    CheckpointPlace place = copy->second;
    places.emplace(NodeOf(read->inputs(0)), std::move(place));
  }
}

}  // namespace

absl::StatusOr<VariablePlaces> TraceRestore(Program& program) {
  VariablePlaces places;
  const std::string& restore_op = program.meta_graph().saver().restore();
  if (restore_op.empty()) return places;
  ASSIGN_OR_RETURN(const Body body,
                   InlineGraph({}, {absl::StrCat("^", NodeOf(restore_op))}, program));
  StringConstants constants(body);
  for (const Node& node : body.nodes) {
    const std::string& op = node.message.op();
    if ((op != "AssignVariableOp" && op != "Assign") || node.inputs.size() != 2) continue;
    const Value& restored = SkipIdentities(body, node.inputs[1]);
    const Node& restore = body.nodes[restored.node];
    if (restore.message.op() != "RestoreV2" || restore.inputs.size() != 3) continue;
    CheckpointPlace place = {constants.Element(restore.inputs[1], restored.index),
                             constants.Element(restore.inputs[2], restored.index)};
    const std::string& variable = body.nodes[node.inputs[0].node].message.name();
    RETURN_IF_ERROR(
        program.Spend(std::ssize(place.key) + std::ssize(place.slice_spec) + std::ssize(variable)));
    places.emplace(variable, std::move(place));
  }
  AddOriginalsOfCopies(program, places);
  return places;
}

}  // namespace litefit::saved_model
