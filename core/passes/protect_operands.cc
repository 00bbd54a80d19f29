// Keeps the CPU's in-place ops from overwriting a value that is still needed; see
// core/analysis/overwrites.h. Any rewrite that adds a reshape can bring that about.
//
//   MUL(RESHAPE(sum), c)  =>  MUL(a copy of RESHAPE(sum), c)

#include "core/analysis/overwrites.h"
#include "core/ops/cost.h"
#include "core/passes/pass.h"
#include "core/rewrites/barrier.h"

namespace litefit::passes {
namespace {

constexpr Label kLabel = {
    "protect-operand", "Copies an operand that the CPU would overwrite while another op needs it."};

absl::Status Protect(Graph& graph, OpId& id, int slot, Job& job) {
  const Graph::Mark start = graph.mark();
  Builder b(graph, id, job.budget);
  Op op = graph.op(id);
  op.inputs[slot] = rewrites::Barrier(b, Value(graph, op.inputs[slot]), job.request).id();
  RETURN_IF_ERROR(b.status());
  job.journal.Applied(kLabel, SiteOf(graph, id), CostSince(graph, start));
  id = graph.ReplaceOp(id, std::move(op));
  RemoveOpsUnusedSince(graph, start);
  return absl::OkStatus();
}

absl::Status ProtectOperands(ir::Model& model, Job& job) {
  for (Graph& graph : model.graphs) {
    for (OpId id : graph.Schedule()) {
      for (int slot = 0; slot < analysis::kInPlaceSlots && graph.is_live(id); ++slot) {
        if (!analysis::MayOverwrite(Node(graph, id), slot)) continue;
        if (const absl::Status status = Protect(graph, id, slot, job); !status.ok()) {
          return BadInput("cannot rewrite this model safely: the CPU may overwrite an operand of ",
                          Name(graph.op(id).code), ", which cannot be copied: ", status.message());
        }
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

extern const Pass kProtectOperands = {{&kLabel}, ProtectOperands, Trigger::kAnyChange};

}  // namespace litefit::passes
