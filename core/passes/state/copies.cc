#include "core/passes/state/copies.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "core/ir/edit.h"
#include "core/ir/names.h"
#include "core/ops/options.h"

namespace litefit::passes {

Tensor TensorLike(const Tensor& model, std::string name) {
  return {.name = std::move(name),
          .type = model.type,
          .quantization = model.quantization,
          .shape = model.shape,
          .stored_shape = model.stored_shape,
          .unranked = model.unranked};
}

void Copies::Add(TensorId from, TensorId to, const Op& anchor) {
  const Tensor& source = graph_.tensor(from);
  Tensor sizes = MakeInts(Type::kI32, {source.rank()}, source.shape);
  sizes.name = absl::StrCat(graph_.tensor(to).name, "/shape");
  if (!source.is_static()) sizes = TensorLike(sizes, sizes.name);
  const TensorId shape = graph_.AddTensor(std::move(sizes));
  const auto add = [&](Op op) {
    op.position = anchor.position;
    op.origin = anchor.origin;
    graph_.AddOp(std::move(op));
  };
  if (!source.is_static()) {
    add({.code = kShape,
         .inputs = {from},
         .outputs = {shape},
         .attributes = {opt::kOutType(Type::kI32)}});
  }
  add({.code = kReshape, .inputs = {from, shape}, .outputs = {to}});
  results_.push_back(to);
}

void Copies::Elide() {
  const Graph::Mark start = graph_.mark();
  for (const TensorId id : std::exchange(results_, {})) {
    const Value to(graph_, id);
    const Value from = to.producer().input(0);
    if (!from || !SameQuantization(from, to)) continue;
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
