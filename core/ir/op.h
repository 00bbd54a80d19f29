#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/base/buffer.h"
#include "core/ir/attributes.h"
#include "core/ir/op_code.h"
#include "core/ir/tensor.h"

namespace litefit::tflite {
struct OpExtras;
}

namespace litefit::ir {

// An index into a graph's ops. It says nothing of their order.
using OpId = int32_t;
inline constexpr OpId kNoOp = -1;

using TensorIds = absl::InlinedVector<TensorId, 4>;

struct Op {
  OpCode code = OpCode::kCustom;
  int32_t version = 1;
  // The version that the CPU's kernel needs, where `version` is lower. The file lists it too, so
  // that an interpreter that is too old for the op still refuses the model.
  int32_t needed_version = 0;
  // kNoTensor stands for an optional input that is left out.
  TensorIds inputs;
  TensorIds outputs;
  // Tensors that only carry quantisation parameters.
  TensorIds intermediates;
  Attributes attributes;

  std::string custom_name;
  Buffer custom_options;
  // The code or the options hold something that we do not know. The op is carried through as it
  // is: no target calls it supported, and no rewrite replaces it.
  bool opaque = false;

  // Ops run in order of position, as far as their inputs allow.
  int32_t position = 0;
  // The index, in the input file's subgraph, of the op that this one is or stems from; else -1.
  int32_t origin = -1;
  // The same among the ops that the graph had when it was last renumbered. Unlike `origin`, a
  // second run over the result would find the same, so decisions may rest on it.
  int32_t lineage = -1;
  // Whatever else the file says of this op. Null for a new one. A copy that changes `code` must
  // drop it.
  std::shared_ptr<const tflite::OpExtras> extras;

  // kNoTensor past the end.
  TensorId input(size_t slot) const { return slot < inputs.size() ? inputs[slot] : kNoTensor; }
  TensorId output(size_t slot = 0) const {
    return slot < outputs.size() ? outputs[slot] : kNoTensor;
  }
};

// To stay local, a rule or a rewrite does not go through more operands of a neighbour than this,
// nor through more readers of a tensor.
inline constexpr size_t kMaxFanOut = 64;
inline bool IsWide(const Op& op) { return op.inputs.size() + op.outputs.size() > kMaxFanOut; }

// The builtin name, or a custom op's own. Printable.
std::string DisplayName(const Op& op);

// The subgraphs that the op runs: a loop's condition and body, a composite's decomposition.
std::vector<int> CalledGraphs(const Op& op);

// Replaces each called subgraph's index i by new_indices[i].
void RenumberCalledGraphs(const std::vector<int>& new_indices, Op& op);

}  // namespace litefit::ir
