#pragma once

#include <string>
#include <vector>

#include "core/ir/graph.h"

namespace litefit::passes {

// A runtime tensor with the type, shape and quantisation of `model`, and nothing else of it.
ir::Tensor TensorLike(const ir::Tensor& model, std::string name);

// Hands values from one tensor to another, as a variable does: byte for byte, whatever their
// scales. Adding a copy leaves every other op as it is, so a walk over the graph can go on.
class Copies {
 public:
  explicit Copies(ir::Graph& graph) : graph_(graph) {}

  // `to` has no producer. The copy takes the position and origin of `anchor`.
  void Add(ir::TensorId from, ir::TensorId to, const ir::Op& anchor);

  // Removes each copy that one tensor can stand in for. This replaces ops.
  void Elide();

 private:
  ir::Graph& graph_;
  std::vector<ir::TensorId> results_;
};

}  // namespace litefit::passes
