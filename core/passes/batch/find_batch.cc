#include "core/passes/batch/find_batch.h"

#include <algorithm>
#include <functional>
#include <tuple>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "core/passes/pass.h"

namespace litefit::passes {
namespace {

constexpr absl::string_view kBodyPrefix = "litefit_batch_of_";

bool IsChunkLoop(const ir::Model& model, const Node& node, int64_t max_rows) {
  if (node.code() != kWhile) return false;
  absl::string_view name = model.graphs[CalledGraphs(node.op()).back()].name;
  int64_t rows = 0;
  return absl::ConsumePrefix(&name, kBodyPrefix) && absl::SimpleAtoi(name, &rows) &&
         rows <= max_rows;
}

// For an op that does not keep the `size` rows of `data`: whether it picks at most `max_rows`.
bool PicksChunk(const Node& node, Value data, int64_t size, int64_t max_rows) {
  const bool by_constants = std::ranges::all_of(
      node.inputs(), [&](const Value& input) { return input == data || input.is_constant(); });
  const auto is_small = [&](const Value& part) {
    return ir::Times(ElementCount(part.sizes()), size) <=
           ir::Times(ElementCount(data.sizes()), max_rows);
  };
  return node.Is(kSlice, kStridedSlice, kSplit, kSplitV, kUnpack) && by_constants && size > 0 &&
         std::ranges::all_of(node.outputs(), is_small);
}

// Whether nothing is computed from the input before it is cut into chunks. An earlier run's cuts
// may since have been wrapped in reshapes.
bool IsChunked(const ir::Model& model, Value input, int axis, int64_t max_rows) {
  const SizeLists no_lists;
  std::vector<std::pair<Value, Rows>> pending = {{input, {axis}}};
  bool is_cut = false;
  while (!pending.empty()) {
    const auto [value, rows] = pending.back();
    pending.pop_back();
    for (const Node& user : value.users()) {
      if (user.code() == kShape) continue;
      if (IsChunkLoop(model, user, max_rows)) {
        is_cut = true;
        continue;
      }
      if (!IsWellFormed(user)) return false;
      const int slot = user.code() == kSplit ? 1 : 0;
      const std::optional<RowFlow> flow =
          user.input(slot) == value ? FollowRows(user, slot, rows, no_lists) : std::nullopt;
      if (flow && flow->result && OnlyRearranges(user.code())) {
        pending.emplace_back(user.output(), *flow->result);
      } else if (!flow && PicksChunk(user, value, input.dim(axis), max_rows)) {
        is_cut = true;
      } else {
        return false;
      }
    }
  }
  return is_cut;
}

}  // namespace

std::string LoopBodyName(int64_t max_rows) { return absl::StrCat(kBodyPrefix, max_rows); }

std::vector<TensorId> BatchCandidates(const Graph& graph) {
  std::vector<TensorId> inputs = graph.inputs();
  std::erase_if(inputs, [&](TensorId id) {
    const Tensor& tensor = graph.tensor(id);
    return tensor.unranked || tensor.rank() == 0 || graph.consumers(id).empty();
  });
  // An input with one row may be broadcast to the others', and a plain list may be a bias.
  std::ranges::stable_sort(inputs, std::greater(), [&](TensorId id) {
    const Dims& shape = graph.tensor(id).shape;
    return std::tuple(shape[0] == kUnknown, shape.size() > 1, shape[0] != 1, shape.size());
  });
  return inputs;
}

absl::StatusOr<FoundBatch> FindBatch(const ir::Model& model, int index, TensorId id,
                                     int64_t max_rows, bool exact) {
  const Graph& graph = model.graphs[index];
  const Value input(graph, id);
  const auto fits = [&](int axis) { return input.dim(axis) >= 0 && input.dim(axis) <= max_rows; };
  const auto found = [&](int axis, BatchPlan plan) {
    FoundBatch batch = {input.dim(axis)};
    if (!fits(axis)) batch.plan = std::move(plan);
    return batch;
  };
  if (IsChunked(model, input, 0, max_rows)) return FoundBatch{input.dim(0)};
  absl::StatusOr<BatchPlan> first = PlanBatch(graph, {id, 0}, exact);
  if (absl::IsFailedPrecondition(first.status())) return first.status();
  for (int axis = 1; axis < input.rank() && !(first.ok() && first->meets_batch_axis); ++axis) {
    if (input.dim(axis) == 1) continue;
    if (!first.ok() && IsChunked(model, input, axis, max_rows)) return FoundBatch{input.dim(axis)};
    absl::StatusOr<BatchPlan> other = PlanBatch(graph, {id, axis}, exact);
    if (other.ok() && other->meets_batch_axis) return found(axis, *std::move(other));
  }
  if (fits(0)) return FoundBatch{input.dim(0)};
  RETURN_IF_ERROR(first.status());
  return found(0, *std::move(first));
}

}  // namespace litefit::passes
