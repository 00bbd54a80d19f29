// --float16-weights: halves the file. Runtimes dequantise a constant once, when they load it.
//
//   CONV_2D(x, weights: f32)  =>  CONV_2D(x, DEQUANTIZE(weights: f16))
//
// A tensor stays as it is if float16 would overflow, or if a target would gain a finding.

#include <fp16.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "core/base/text.h"
#include "core/engine/score.h"
#include "core/passes/pass.h"
#include "core/rewrites/gather/tables.h"

namespace litefit::passes {
namespace {

constexpr Label kLabel = {"float16-weights", "Stores float32 weights as float16.",
                          Fidelity::kLossy};

// A smaller tensor would save less than its DEQUANTIZE and second tensor take.
constexpr int64_t kMinElements = 128;

struct Use {
  int graph = 0;
  TensorId tensor = kNoTensor;
};

struct Halves {
  Buffer data;
  double largest_error = 0;
};

// Not a float with scales: its readers could tell it from a restored copy, which has none.
bool IsWeight(const Graph& graph, TensorId id) {
  const Tensor& tensor = graph.tensor(id);
  // An op that we do not know may need its constants to be constant.
  const auto is_foreign = [&graph](OpId op) {
    return graph.op(op).opaque || graph.op(op).code == kCustom;
  };
  return tensor.type == Type::kF32 && HasPlainData(tensor) && !tensor.is_variable &&
         !tensor.quantization && ElementCount(tensor.shape) >= kMinElements && !graph.IsInput(id) &&
         !graph.IsOutput(id) && !graph.consumers(id).empty() &&
         std::ranges::none_of(graph.consumers(id), is_foreign);
}

// Tensors that share their bytes are converted together, or the file would hold both forms.
std::vector<std::vector<Use>> WeightsByBuffer(const ir::Model& model) {
  std::vector<std::vector<Use>> groups;
  std::map<std::pair<const char*, int64_t>, size_t> places;
  for (int index = 0; index < std::ssize(model.graphs); ++index) {
    const Graph& graph = model.graphs[index];
    for (TensorId id = 0; id < graph.tensor_count(); ++id) {
      if (!IsWeight(graph, id)) continue;
      const Tensor& tensor = graph.tensor(id);
      const auto [place, added] =
          places.try_emplace({tensor.data.place().data(), StoredBytes(tensor)}, groups.size());
      if (added) groups.emplace_back();
      groups[place->second].push_back({index, id});
    }
  }
  return groups;
}

absl::StatusOr<Halves> ToHalves(const Tensor& tensor) {
  const int64_t count = ElementCount(tensor.shape);
  std::string bytes(count * sizeof(uint16_t), '\0');
  const char* const floats = tensor.data.data();
  float largest_error = 0;
  bool all_whole = true;
  for (int64_t i = 0; i < count; ++i) {
    float value = 0;
    std::memcpy(&value, floats + i * sizeof value, sizeof value);
    const uint16_t half = fp16_ieee_from_fp32_value(value);
    std::memcpy(bytes.data() + i * sizeof half, &half, sizeof half);
    if (!std::isfinite(value)) continue;
    largest_error = std::max(largest_error, std::abs(fp16_ieee_to_fp32_value(half) - value));
    all_whole = all_whole && value == std::trunc(value);
  }
  if (std::isinf(largest_error)) return Decline("a value would overflow float16");
  if (all_whole && largest_error > 0) {
    return Decline("it holds whole numbers, such as indices, that float16 would round");
  }
  return Halves{Buffer::Own(std::move(bytes)), largest_error};
}

bool AddsAFinding(const engine::Score& score) {
  return std::ranges::any_of(score.by_target, [](const engine::Findings& findings) {
    return findings.wrong > 0 || findings.fatal > 0 || findings.refused > 0 ||
           findings.refused_reshapes > 0;
  });
}

// Returns the tensor that the weight's readers now read.
Value Dequantize(Graph& graph, TensorId weight, const Buffer& halves, Job& job) {
  Builder b(graph, graph.consumers(weight).front(), job.budget);
  const Value stored = b.Constant(MakeConstant(Type::kF16, graph.tensor(weight).shape, halves));
  const Value restored = b.EmitAs({.type = Type::kF32}, kDequantize, {stored});
  if (restored) RedirectReaders(graph, weight, restored.id());
  return restored;
}

// No runtime gathers straight from a dequantised float16 constant. Says whether any op changed.
bool CopyForGathers(Graph& graph, Value table, Job& job) {
  bool copied = false;
  for (const Node& user : table.users()) {
    if (!graph.is_live(user.id()) || !analysis::IsGather(user.code()) || !ops::IsUnderstood(user))
      continue;
    const absl::StatusOr<analysis::Gather> gather = rewrites::ReadGather(user);
    if (!gather.ok()) continue;
    Transaction edit(graph, job);
    Builder b(graph, user.id(), job.budget);
    const engine::Candidate rows = rewrites::GatherFromCopy(*gather, b);
    if (rows.ok()) b.Replace(gather->result, rows->values.front());
    if (!rows.ok() || !b.Commit().ok()) continue;
    edit.Commit();
    copied = true;
  }
  return copied;
}

class Converter {
 public:
  Converter(ir::Model& model, Job& job) : model_(model), job_(job) {}

  absl::Status Convert(const std::vector<Use>& uses) {
    const Tensor& tensor = model_.graphs[uses[0].graph].tensor(uses[0].tensor);
    Transaction edit(job_,
                     absl::MakeSpan(model_.graphs)
                         .subspan(uses.front().graph, uses.back().graph - uses.front().graph + 1));
    RETURN_IF_ERROR(job_.budget.Reserve(StoredBytes(tensor) / 2));
    ASSIGN_OR_RETURN(const Halves halves, ToHalves(tensor));
    bool copied = false;
    for (const Use& use : uses) {
      const auto convert = [&](bool copy) {
        return ConvertOne(model_.graphs[use.graph], use.tensor, halves, copy, &use == uses.data());
      };
      if (convert(/*copy=*/false)) continue;
      if (!convert(/*copy=*/true))
        return Decline("a target would no longer run an op that reads it");
      copied = true;
    }
    edit.Commit();
    copied_ |= copied;
    if (halves.largest_error >= largest_error_) {
      largest_error_ = halves.largest_error;
      worst_tensor_ = tensor.name;
    }
    return absl::OkStatus();
  }

  void Summarize() const {
    job_.journal.Note(kLabel, absl::StrFormat("The largest error in a weight is %.3g, in %s.",
                                              largest_error_, Quoted(worst_tensor_)));
    if (copied_) {
      job_.journal.Note(kLabel, "To stay on the GPU, a gather copies its table on each inference.");
    }
  }

 private:
  // The bytes that are saved count for the first of the tensors that share them.
  bool ConvertOne(Graph& graph, TensorId weight, const Halves& halves, bool copy, bool is_first) {
    if (graph.consumers(weight).empty()) return false;
    const Site site = SiteOf(graph, graph.consumers(weight).front());
    Transaction edit(graph, job_);
    const Value restored = Dequantize(graph, weight, halves.data, job_);
    if (!restored || (copy && !CopyForGathers(graph, restored, job_))) return false;
    engine::Score score = Weigh(edit);
    if (AddsAFinding(score)) return false;
    edit.Commit();
    if (!is_first) score.cost.constant_bytes = 0;
    job_.journal.Applied(kLabel, site, score.cost, v1::CHECK_EVERY_ELEMENT);
    return true;
  }

  ir::Model& model_;
  Job& job_;
  double largest_error_ = 0;
  std::string worst_tensor_;
  bool copied_ = false;
};

absl::Status StoreAsFloat16(ir::Model& model, Job& job) {
  if (!job.request.options.float16_weights()) return absl::OkStatus();
  const int64_t changes = job.journal.changes();
  Converter converter(model, job);
  for (const std::vector<Use>& uses : WeightsByBuffer(model)) {
    RETURN_IF_ERROR(job.monitor.Poll());
    const Graph& graph = model.graphs[uses[0].graph];
    if (graph.consumers(uses[0].tensor).empty()) continue;
    const Site site = SiteOf(graph, graph.consumers(uses[0].tensor).front());
    const absl::Status status = converter.Convert(uses);
    RETURN_IF_ERROR(job.budget.monitor_status());
    if (!status.ok()) job.journal.Skipped(kLabel, status, site);
  }
  if (job.journal.changes() > changes) converter.Summarize();
  return absl::OkStatus();
}

}  // namespace

extern const Pass kFloat16Weights = {.labels = {&kLabel}, .run = StoreAsFloat16};

}  // namespace litefit::passes
