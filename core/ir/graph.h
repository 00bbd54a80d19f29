#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "core/base/stable_vector.h"
#include "core/ir/op.h"
#include "core/ir/tensor.h"

namespace litefit::tflite {
struct GraphExtras;
}

namespace litefit::ir {

// One subgraph. An op never changes once added: to alter one, remove it and add a copy. That keeps
// the use lists right, and lets a run of edits be undone and made again.
//
// References to tensors and ops stay valid until the edit that added them is undone.
class Graph {
 public:
  // How far editing had got at some moment.
  struct Mark {
    TensorId tensors = 0;
    OpId ops = 0;
    size_t removals = 0;

    bool operator==(const Mark&) const = default;
  };

  // Edits that were undone. They fit only the graph as it was right after that.
  class Patch {
    friend class Graph;
    std::vector<Tensor> tensors_;
    std::vector<Op> ops_;
    std::vector<OpId> removals_;
  };

  std::string name;
  // The index, in the input file, of the subgraph that this one is or stems from; else -1.
  int origin = -1;
  // Whatever else the file says of this subgraph. Null for a new one.
  std::shared_ptr<const tflite::GraphExtras> extras;
  // Whether the model has the signatures that LiteRT-LM runs, and the sizes that it would patch.
  bool is_of_language_model = false;
  std::vector<int64_t> placeholders;

  // Tensors are never removed. The writer leaves out those that nothing refers to.
  TensorId tensor_count() const { return static_cast<TensorId>(tensors_.size()); }
  const Tensor& tensor(TensorId id) const { return tensors_[id]; }
  // Changes made through this are not undone.
  Tensor& mutable_tensor(TensorId id) { return tensors_[id]; }
  TensorId AddTensor(Tensor tensor);

  // Ids of removed ops are not used again, and op() still answers for them.
  OpId op_id_limit() const { return static_cast<OpId>(ops_.size()); }
  int op_count() const { return op_id_limit() - static_cast<int>(removals_.size()); }
  const Op& op(OpId id) const { return ops_[id]; }
  bool is_live(OpId id) const { return live_[id]; }
  // Its tensors must exist, and its outputs must have no producer.
  OpId AddOp(Op op);
  void RemoveOp(OpId id);
  OpId ReplaceOp(OpId id, Op op) {
    RemoveOp(id);
    return AddOp(std::move(op));
  }

  // kNoOp for an input or a constant.
  OpId producer(TensorId id) const { return uses_[id].producer; }
  // Each op once, in order of id. Any edit may invalidate the span.
  absl::Span<const OpId> consumers(TensorId id) const { return uses_[id].consumers; }

  const std::vector<TensorId>& inputs() const { return inputs_; }
  const std::vector<TensorId>& outputs() const { return outputs_; }
  bool IsInput(TensorId id) const { return uses_[id].is_input; }
  bool IsOutput(TensorId id) const { return uses_[id].is_output; }
  // Not undone. The caller keeps the model's signatures in step.
  void set_inputs(std::vector<TensorId> ids);
  void set_outputs(std::vector<TensorId> ids);

  // Whether running the op does more than compute its outputs from its inputs, or may.
  bool HasSideEffects(const Op& op) const;

  // The live ops in the order in which they run: by position, but each after its producers, and
  // those with side effects never out of turn. Ops on a cycle are left out.
  std::vector<OpId> Schedule() const;

  // Gives the ops the ids and positions that they have when the graph is written and read again,
  // and forgets the removed ones. Earlier edits can no longer be undone.
  void Renumber();

  Mark mark() const { return {tensor_count(), op_id_limit(), removals_.size()}; }
  // In order of removal. It includes ops that were also added since.
  absl::Span<const OpId> RemovedSince(const Mark& mark) const;
  // Takes back every AddTensor, AddOp and RemoveOp since `mark`.
  Patch Undo(const Mark& mark);
  void Redo(Patch patch);

 private:
  struct Uses {
    OpId producer = kNoOp;
    bool is_input = false;
    bool is_output = false;
    absl::InlinedVector<OpId, 4> consumers;
  };

  bool IsInOrder() const;
  void Link(OpId id);
  void Unlink(OpId id);

  StableVector<Tensor> tensors_;
  std::vector<Uses> uses_;
  StableVector<Op> ops_;
  std::vector<bool> live_;
  std::vector<OpId> removals_;
  std::vector<TensorId> inputs_;
  std::vector<TensorId> outputs_;
};

}  // namespace litefit::ir
