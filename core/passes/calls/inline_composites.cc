// A composite op is a name and a body. Where a target refuses the name or crashes on it, the body
// takes its place, and the loop mends that like any other ops.
//
//   STABLEHLO_COMPOSITE(x) {name="odml.softmax", body=SOFTMAX}  =>  SOFTMAX(x)

#include <algorithm>
#include <vector>

#include "core/analysis/call_graph.h"
#include "core/ops/refine.h"
#include "core/passes/pass.h"

namespace litefit::passes {
namespace {

constexpr Label kLabel = {"inline-composite", "Puts the body of a composite op in its place."};
// Bodies may be shared and nested, so a small file can stand for any number of ops.
constexpr int64_t kMaxInlinedOps = 200'000;
constexpr int kMaxDepth = 64;
constexpr int64_t kBytesPerTensor = 4096;

bool IsUnwelcome(const Graph& graph, OpId op, const Request& request) {
  const auto needs_whole = [&](const targets::Target* target) {
    return target->NeedsWhole(graph, op);
  };
  const auto objects = [](const targets::Rule* rule) {
    return rule->severity != targets::Severity::kWarning;
  };
  return std::ranges::any_of(request.Inspect(graph, op), objects) &&
         std::ranges::none_of(request.targets, needs_whole);
}

// The composite's kernel and the CPU are right for any values, where its body would need a guard.
bool WouldGoUnguarded(const Graph& body, const Request& request) {
  return request.options.exact_only() && AnyNode(body, [&](const Node& node) {
           return absl::c_any_of(request.Inspect(body, node.id()), targets::IsAboutAFormula);
         });
}

// Whether the body's ports are the op's, and its ops and tensors mean the same in another graph.
bool CanMove(const Node& call, const Graph& body) {
  const auto agrees = [&](Value outer, TensorId id) {
    const Tensor& inner = body.tensor(id);
    return outer && outer.type() == inner.type && SameQuantization(outer.tensor(), inner) &&
           (inner.unranked || ir::Compatible(outer.shape(), inner.shape));
  };
  for (TensorId id = 0; id < body.tensor_count(); ++id) {
    const Tensor& tensor = body.tensor(id);
    if (tensor.is_variable || (tensor.quantization && tensor.quantization->opaque)) return false;
  }
  return !call.op().opaque && std::ranges::equal(call.inputs(), body.inputs(), agrees) &&
         std::ranges::equal(call.outputs(), body.outputs(), agrees) &&
         std::ranges::none_of(body.Schedule(), [&](OpId id) { return body.op(id).opaque; });
}

class Inliner {
 public:
  Inliner(const ir::Model& model, Job& job) : model_(model), job_(job) {}

  absl::Status Visit(Graph& graph, OpId id, int depth) {
    const Node call(graph, id);
    if (!graph.is_live(id) || call.code() != kStablehloComposite ||
        !IsUnwelcome(graph, id, job_.request))
      return absl::OkStatus();
    RETURN_IF_ERROR(job_.monitor.Poll());
    const int called = CalledGraphs(call.op()).front();
    const Graph& body = model_.graphs[called];
    if (WouldGoUnguarded(body, job_.request)) {
      job_.journal.Skipped(kLabel, Decline("its body needs a guard, which --exact-only forbids"),
                           SiteOf(graph, id));
      return absl::OkStatus();
    }
    ops_left_ -= body.op_count() + 1;
    const bool is_past_limit = ops_left_ < 0 || depth == kMaxDepth;
    if (is_past_limit || !CanMove(call, body)) {
      job_.journal.Skipped(
          kLabel,
          Decline(is_past_limit ? absl::StrCat("at most ", kMaxInlinedOps, " ops are inlined, ",
                                               kMaxDepth, " bodies deep")
                                : "its body cannot stand in another graph"),
          SiteOf(graph, id));
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(job_.monitor.Charge(kBytesPerTensor * body.tensor_count()));
    Transaction edit(graph, job_);
    ASSIGN_OR_RETURN(const bool is_done, Inline(graph, id, body, depth));
    if (!is_done) return absl::OkStatus();
    edit.Commit();
    job_.journal.Applied(kLabel, SiteOf(graph, id), {.ops = body.op_count() - 1});
    bodies_.push_back(called);
    return absl::OkStatus();
  }

  const std::vector<int>& bodies() const { return bodies_; }

 private:
  // Whether it could be done.
  absl::StatusOr<bool> Inline(Graph& graph, OpId id, const Graph& body, int depth) {
    const Op& call = graph.op(id);
    std::vector<TensorId> twins(body.tensor_count(), kNoTensor);
    for (size_t slot = 0; slot < call.inputs.size(); ++slot)
      twins[body.inputs()[slot]] = call.inputs[slot];
    for (size_t slot = 0; slot < call.outputs.size(); ++slot) {
      if (body.producer(body.outputs()[slot]) != kNoOp)
        twins[body.outputs()[slot]] = call.outputs[slot];
    }
    const auto twin = [&](TensorId inner) {
      if (inner != kNoTensor && twins[inner] == kNoTensor)
        twins[inner] = graph.AddTensor(body.tensor(inner));
      return inner == kNoTensor ? inner : twins[inner];
    };
    graph.RemoveOp(id);
    for (const OpId inner : body.Schedule()) {
      Op op = body.op(inner);
      for (ir::TensorIds* ids : {&op.inputs, &op.outputs, &op.intermediates})
        std::ranges::transform(*ids, ids->begin(), twin);
      op.position = call.position;
      op.origin = call.origin;
      const OpId added = graph.AddOp(std::move(op));
      ops::RefineResults(graph, added);
      // At once, since ops with side effects that share a position run in the order of their ids.
      RETURN_IF_ERROR(Visit(graph, added, depth + 1));
    }
    // A body may return an operand, a constant, or one tensor twice.
    for (size_t slot = 0; slot < call.outputs.size(); ++slot) {
      const TensorId source = twin(body.outputs()[slot]);
      if (source == call.outputs[slot]) continue;
      Builder b(graph, id, job_.budget);
      b.Replace({graph, call.outputs[slot]}, {graph, source});
      if (!b.Commit().ok()) return false;
    }
    return true;
  }

  const ir::Model& model_;
  Job& job_;
  std::vector<int> bodies_;
  int64_t ops_left_ = kMaxInlinedOps;
};

// The body of a composite is looked at once it has been inlined. Until then it may never run.
bool IsOnlyABody(const std::vector<analysis::OpRef>& callers, const ir::Model& model) {
  return !callers.empty() && std::ranges::all_of(callers, [&](analysis::OpRef caller) {
    return model.graphs[caller.graph].op(caller.op).code == kStablehloComposite;
  });
}

absl::Status InlineComposites(ir::Model& model, Job& job) {
  if (model.graphs.size() == 1) return absl::OkStatus();
  const std::vector<std::vector<analysis::OpRef>> callers = analysis::Callers(model);
  Inliner inliner(model, job);
  for (size_t index = 0; index < model.graphs.size(); ++index) {
    if (IsOnlyABody(callers[index], model)) continue;
    Graph& graph = model.graphs[index];
    const size_t earlier = inliner.bodies().size();
    for (const OpId id : graph.Schedule()) RETURN_IF_ERROR(inliner.Visit(graph, id, 0));
    // Later edits must not reorder the side effects that now share a position.
    if (inliner.bodies().size() > earlier) graph.Renumber();
  }
  DropUnusedBodies(inliner.bodies(), model);
  return absl::OkStatus();
}

}  // namespace

extern const Pass kInlineComposites = {
    {&kLabel},
    InlineComposites,
    Trigger::kGain,
    targets::kListOf<rules::kCompositeCrashes, rules::kCacheStorage>};

}  // namespace litefit::passes
