#pragma once

#include <string>
#include <vector>

#include "core/ir/names.h"

namespace litefit::passes {

// A runtime tensor with the type, shape and quantisation of `model`, and nothing else of it.
Tensor TensorLike(const Tensor& model, std::string name);

// Hands values from one tensor to another, as a variable does: byte for byte, whatever their
// scales. Adding a copy leaves every other op as it is, so a walk over the graph can go on.
class Copies {
 public:
  explicit Copies(Graph& graph) : graph_(graph) {}

  // `to` has no producer. The copy takes the position and origin of `anchor`.
  void Add(TensorId from, TensorId to, const Op& anchor);

  // Removes each copy that one tensor can stand in for. This replaces ops.
  void Elide();

 private:
  Graph& graph_;
  std::vector<TensorId> results_;
};

}  // namespace litefit::passes
