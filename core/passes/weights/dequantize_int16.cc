// --dequantize: no GPU computes with int16 activations, so all of them become float. Each is still
// clamped to its range, since converters leave out a RELU that the range implies.
//
//   DEQUANTIZE(CONV_2D(QUANTIZE(x), w))  =>  clamp(CONV_2D(clamp(x), DEQUANTIZE(w)))

#include <algorithm>
#include <cstdint>

#include "absl/container/flat_hash_set.h"
#include "core/analysis/range.h"
#include "core/passes/pass.h"
#include "core/rewrites/float_form.h"

namespace litefit::passes {
namespace {

bool IsInt16(Value value) {
  return value.type() == Type::kI16 && rewrites::IsQuantizedActivation(value);
}

bool TouchesInt16(const Node& node) {
  return std::ranges::any_of(node.inputs(), IsInt16) ||
         std::ranges::any_of(node.outputs(), IsInt16);
}

bool IsConvertible(const Node& node) {
  return TouchesInt16(node) && rewrites::HasFloatForm(node) && ops::IsUnderstood(node);
}

// Each op becomes a QUANTIZE of its float form. The next op reads what that quantises, so only
// those at the edges are left.
class Converter {
 public:
  Converter(Graph& graph, Job& job) : graph_(graph), job_(job) {}

  absl::Status Run() {
    std::vector<OpId> schedule = graph_.Schedule();
    // To replace a result by an older value gives its readers new ids, so those ops come last.
    std::ranges::stable_partition(schedule,
                                  [&](OpId id) { return graph_.op(id).code != kDequantize; });
    Transaction all(graph_, job_);
    bool computes_in_float = false;
    for (const OpId id : schedule) {
      const Node node(graph_, id);
      if (!graph_.is_live(id) || !IsWanted(node)) continue;
      RETURN_IF_ERROR(job_.monitor.Poll());
      if (!engine::Apply(graph_, id, rewrites::kDequantizeLabel,
                         std::bind_front(&Converter::Convert, this), job_)
               .ok())
        continue;
      computes_in_float |= !node.Is(kQuantize, kDequantize);
      converted_.insert(node.op().outputs.begin(), node.op().outputs.end());
    }
    // Clamps alone gain nothing, and each run would add more.
    if (computes_in_float) all.Commit();
    return absl::OkStatus();
  }

 private:
  bool IsConverted(Value value) const { return IsInt16(value) && converted_.contains(value.id()); }

  bool IsWanted(const Node& node) const {
    if (!node.Is(kQuantize, kDequantize)) return IsConvertible(node);
    if (IsConverted(node.input(0))) return ops::IsUnderstood(node);
    return node.code() == kQuantize && IsInt16(node.output()) && ops::IsUnderstood(node) &&
           std::ranges::any_of(node.output().users(), IsConvertible);
  }

  Value Real(Value x, Builder& b) const {
    if (x.type() == Type::kF32) return x;
    return IsConverted(x) ? x.producer().input(0) : b.Emit(kDequantize, {x});
  }

  static Value Clamped(Value x, const Node& node, const Quantization& scaling, Builder& b) {
    if (!analysis::MovedOperands(node).empty() || node.Is(kLogistic, kTanh, kSoftmax)) return x;
    const auto end = [&](double stored) {
      return (stored - static_cast<double>(scaling.zero_points[0])) * scaling.scales[0];
    };
    const ir::Activation activation = node.activation();
    const bool is_floored =
        activation == ir::Activation::kRelu || activation == ir::Activation::kRelu6;
    return b.Emit(Min(is_floored ? x : Max(x, end(INT16_MIN)), end(INT16_MAX)));
  }

  engine::Candidate Convert(const Node& node, Builder& b, const Request& /*request*/) const {
    const auto real = [&](Value x) { return Real(x, b); };
    Values results = node.Is(kQuantize, kDequantize) ? Values{real(node.input(0))}
                                                     : rewrites::FloatForm(node, b, real);
    RETURN_IF_ERROR(b.status());
    for (size_t slot = 0; slot < results.size(); ++slot) {
      const Value was = node.output(slot);
      Value now = IsInt16(was) ? Clamped(results[slot], node, *was.tensor().quantization, b)
                               : results[slot];
      if (rewrites::IsQuantizedActivation(was)) now = b.EmitAs(was.tensor(), kQuantize, {now});
      results[slot] = now;
    }
    return results;
  }

  Graph& graph_;
  Job& job_;
  absl::flat_hash_set<TensorId> converted_;
};

bool KeepsOpsOffTheGpu(const Graph& graph, const Request& request) {
  return std::ranges::any_of(graph.Schedule(), [&](OpId id) {
    return TouchesInt16({graph, id}) && request.HasFinding(graph, id);
  });
}

absl::Status DequantizeInt16(ir::Model& model, Job& job) {
  if (!job.request.options.dequantize()) return absl::OkStatus();
  for (Graph& graph : model.graphs) {
    if (KeepsOpsOffTheGpu(graph, job.request)) RETURN_IF_ERROR(Converter(graph, job).Run());
  }
  return absl::OkStatus();
}

}  // namespace

extern const Pass kDequantizeInt16 = {{&rewrites::kDequantizeLabel}, DequantizeInt16};

}  // namespace litefit::passes
