#include "core/passes/state/copies.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "core/ir/constant.h"
#include "core/ir/edit.h"
#include "core/ir/value.h"
#include "core/ops/options.h"

namespace litefit::passes {

ir::Tensor TensorLike(const ir::Tensor& model, std::string name) {
  return {.name = std::move(name),
          .type = model.type,
          .quantization = model.quantization,
          .shape = model.shape,
          .stored_shape = model.stored_shape,
          .unranked = model.unranked};
}

void Copies::Add(ir::TensorId from, ir::TensorId to, const ir::Op& anchor) {
  const ir::Tensor& source = graph_.tensor(from);
  ir::Tensor sizes = ir::MakeInts(ir::Type::kI32, {source.rank()}, source.shape);
  sizes.name = absl::StrCat(graph_.tensor(to).name, "/shape");
  if (!source.is_static()) sizes = TensorLike(sizes, sizes.name);
  const ir::TensorId shape = graph_.AddTensor(std::move(sizes));
  const auto add = [&](ir::Op op) {
    op.position = anchor.position;
    op.origin = anchor.origin;
    graph_.AddOp(std::move(op));
  };
  if (!source.is_static()) {
    add({.code = ir::OpCode::kShape,
         .inputs = {from},
         .outputs = {shape},
         .attributes = {opt::kOutType(ir::Type::kI32)}});
  }
  add({.code = ir::OpCode::kReshape, .inputs = {from, shape}, .outputs = {to}});
  results_.push_back(to);
}

void Copies::Elide() {
  const ir::Graph::Mark start = graph_.mark();
  for (const ir::TensorId id : std::exchange(results_, {})) {
    const ir::Value to(graph_, id);
    const ir::Value from = to.producer().input(0);
    if (!from || !SameQuantization(from.tensor(), to.tensor())) continue;
    if (!to.is_graph_output()) {
      graph_.RemoveOp(to.producer().id());
      RedirectReaders(graph_, id, from.id());
    } else if (from.producer() && !from.is_graph_output()) {
      graph_.RemoveOp(to.producer().id());
      Rename(graph_, from.id(), id);
    }
  }
  RemoveOpsUnusedSince(graph_, start);
}

}  // namespace litefit::passes
