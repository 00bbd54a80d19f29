#include "core/targets/partition.h"

#include <algorithm>

namespace litefit::targets {
namespace {

// The interpreter keeps these in their order. It knows of fewer side effects than the IR does.
bool KeepsItsTurn(const Graph& graph, const Op& op) {
  const auto is_resource = [&](TensorId id) {
    return id != kNoTensor && graph.tensor(id).type == Type::kResource;
  };
  return op.code == kIf || op.code == kWhile || op.code == kCallOnce ||
         std::ranges::any_of(op.inputs, is_resource) ||
         std::ranges::any_of(op.outputs, is_resource);
}

}  // namespace

Assessment::Placement Partition(const Graph& graph, absl::Span<const OpId> schedule,
                                const std::vector<bool>& accepted) {
  // Accepted runs have odd numbers.
  const int first_run = !schedule.empty() && accepted[schedule.front()] ? 1 : 0;
  std::vector<int> run_of(accepted.size(), 0);
  std::vector<int> accepted_in_run(schedule.size() + 2, 0);
  int run_of_last_effect = first_run;
  for (const OpId id : schedule) {
    const Op& op = graph.op(id);
    const bool keeps_turn = KeepsItsTurn(graph, op);
    int run = keeps_turn ? run_of_last_effect : first_run;
    for (const TensorId input : op.inputs) {
      if (input == kNoTensor || graph.producer(input) == kNoOp) continue;
      run = std::max(run, run_of[graph.producer(input)]);
    }
    if ((run % 2 == 1) != accepted[id]) ++run;
    run_of[id] = run;
    accepted_in_run[run] += accepted[id];
    if (keeps_turn) run_of_last_effect = run;
  }

  const auto largest = std::ranges::max_element(accepted_in_run) - accepted_in_run.begin();
  std::vector<bool> on_gpu(accepted.size(), false);
  for (size_t id = 0; id < accepted.size(); ++id) {
    if (!accepted[id]) run_of[id] = Assessment::Placement::kRefused;
    on_gpu[id] = run_of[id] == largest;
  }
  return {.on_gpu = std::move(on_gpu), .runs = std::move(run_of)};
}

}  // namespace litefit::targets
