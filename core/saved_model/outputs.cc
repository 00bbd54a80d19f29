#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "core/base/text.h"
#include "core/saved_model/attrs.h"
#include "core/saved_model/program.h"

namespace litefit::saved_model {
namespace {

// Early releases of TensorFlow 2 do not describe the ops inside functions. These are the common
// ones with several ports, by the start of their names.
constexpr std::pair<absl::string_view, absl::string_view> kPorts[] = {
    {"FusedBatchNorm",
     "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3"},
    {"TopK", "values indices"},
    {"Unique", "y idx count"},
    {"MaxPoolWithArgmax", "output argmax"},
    {"NonMaxSuppressionV4", "selected_indices valid_outputs"},
    {"NonMaxSuppressionV5", "selected_indices selected_scores valid_outputs"},
    {"CombinedNonMaxSuppression", "nmsed_boxes nmsed_scores nmsed_classes valid_detections"},
    {"Switch", "output_false output_true"},
    {"Merge", "output value_index"},
};

std::optional<int64_t> DescribedPortStart(const tf::Node& node, const tf::OpType& type,
                                          absl::string_view name) {
  int64_t start = 0;
  for (const tf::OpType::Port& port : type.outputs()) {
    if (port.name() == name) return start;
    if (!port.count_attr().empty()) {
      start += std::clamp<int64_t>(GetAttr(node, port.count_attr()).number(), 0, INT32_MAX);
    } else {
      start += port.types_attr().empty() ? 1 : GetAttr(node, port.types_attr()).list().types_size();
    }
  }
  return std::nullopt;
}

std::optional<int64_t> InferredPortStart(const tf::Node& node, absl::string_view name) {
  for (const auto& [op, list] : kPorts) {
    if (!absl::StartsWith(node.op(), op)) continue;
    const std::vector<absl::string_view> ports = absl::StrSplit(list, ' ');
    if (const auto found = std::ranges::find(ports, name); found != ports.end()) {
      return found - ports.begin();
    }
  }
  const bool is_only_port =
      name == "output" || GetAttr(node, "_output_shapes").list().shapes_size() == 1;
  return is_only_port ? std::optional<int64_t>(0) : std::nullopt;
}

}  // namespace

absl::StatusOr<int> OutputIndex(const tf::Node& node, const Value& value, const Program& program) {
  if (value.port.empty()) return value.index;
  const tf::OpType* type = program.FindOpType(node.op());
  const std::optional<int64_t> start = type != nullptr ? DescribedPortStart(node, *type, value.port)
                                                       : InferredPortStart(node, value.port);
  if (!start || !std::in_range<int>(*start + value.index)) {
    return BadInput("the SavedModel does not describe output ", Quoted(value.port), " of op ",
                    Quoted(node.op()), "; save it again with a current TensorFlow");
  }
  return static_cast<int>(*start + value.index);
}

}  // namespace litefit::saved_model
