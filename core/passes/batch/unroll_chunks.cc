//   y = f(x[10])  =>  y = CONCATENATION(f(x[0:4]), f(x[4:8]), f(x[8:10]))

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "core/passes/batch/chunks.h"

namespace litefit::passes {
namespace {

// Keeps a small file with a large batch from asking for a huge graph.
constexpr int64_t kMaxOps = 20'000;
constexpr int64_t kWorkingBytesPerOp = 4096;

struct Chunk {
  int64_t begin = 0;
  int64_t rows = 0;
};

TensorMap AddChunk(const BatchPlan& plan, Chunk chunk, Graph& graph, Builder& b) {
  const std::string suffix = absl::StrCat("/rows_from_", chunk.begin);
  std::map<std::pair<TensorId, int>, Value> slices;
  const auto slice = [&](Value whole, int axis) {
    if (axis == kNoAxis || whole.dim(axis) == 1) return whole;
    Value& part = slices[{whole.id(), axis}];
    if (part) return part;
    const int64_t per_row = whole.dim(axis) / plan.size;
    if (!whole.tensor().is_variable) {
      return part = b.SliceAxis(whole, axis, chunk.begin * per_row, chunk.rows * per_row);
    }
    // Each chunk of a recurrent op keeps its own rows' state from call to call.
    Tensor state = whole.tensor();
    state.name += suffix;
    state.shape[axis] = state.stored_shape[axis] = chunk.rows * per_row;
    return part = Value(graph, graph.AddTensor(std::move(state)));
  };
  TensorMap map;
  for (const auto& [input, axis] : plan.inputs) map[input] = slice(Value(graph, input), axis).id();
  CopySteps(graph, plan, chunk.rows, suffix, slice, graph, map);
  return map;
}

}  // namespace

absl::Status UnrollChunks(const BatchPlan& plan, int64_t max_rows, Graph& graph, Job& job) {
  const int64_t chunks = (plan.size + max_rows - 1) / max_rows;
  const int64_t ops = ir::Times(chunks, std::ssize(plan.steps) + std::ssize(plan.inputs));
  if (ops + graph.op_count() > kMaxOps) {
    return BadInput(chunks, " chunks would make more than ", kMaxOps, " ops");
  }
  RETURN_IF_ERROR(job.monitor.Charge(ops * kWorkingBytesPerOp));

  const Graph::Mark start = graph.mark();
  Builder b(graph, plan.steps.front().op, job.budget);
  // By result: the chunks' parts, or the one reduction of all so far.
  std::vector<Values> parts(plan.results.size());
  for (int64_t begin = 0; begin < plan.size; begin += max_rows) {
    RETURN_IF_ERROR(job.monitor.Poll());
    const Chunk chunk = {begin, std::min(max_rows, plan.size - begin)};
    const TensorMap map = AddChunk(plan, chunk, graph, b);
    RETURN_IF_ERROR(b.status());
    for (size_t i = 0; i < parts.size(); ++i) {
      Value part(graph, map.at(plan.results[i]));
      if (plan.rows.contains(plan.results[i])) {
        parts[i].push_back(part);
        continue;
      }
      const OpCode reduction = part.producer().code();
      if (reduction == kMean) {
        const double share = static_cast<double>(chunk.rows) / static_cast<double>(plan.size);
        part = b.Emit(part * share);
      }
      parts[i] = {begin == 0 ? part : MergeParts(reduction, parts[i].front(), part, b)};
    }
  }
  Values wholes;
  for (size_t i = 0; i < parts.size(); ++i) {
    const auto rows = plan.rows.find(plan.results[i]);
    wholes.push_back(b.Concat(parts[i], rows != plan.rows.end() ? rows->second.axis : 0));
  }
  RETURN_IF_ERROR(b.status());
  ReplaceSteps(plan, wholes, start, graph);
  return absl::OkStatus();
}

}  // namespace litefit::passes
