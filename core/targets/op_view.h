#pragma once

#include <array>
#include <optional>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "core/ir/names.h"
#include "core/ops/op_def.h"
#include "core/ops/options.h"
#include "core/targets/target.h"

namespace litefit::targets {

struct Runtime;

// Dynamic tensors with their second sizes as the stored ones. Each is made when a rule asks for it.
using ResizedTensors = absl::node_hash_map<TensorId, Tensor>;

// What the ops of one subgraph are judged against.
struct Scene {
  const Runtime& runtime;
  const Graph& graph;
  const Settings& settings;
  // What is known of the partitions while they may still change. May be null.
  const Stranded* stranded = nullptr;
  // Null to judge at the stored sizes.
  ResizedTensors* resized = nullptr;
  // By OpId. Null before partitioning, when every accepted op counts as on the GPU.
  const std::vector<bool>* on_gpu = nullptr;
  // By TensorId, and set together with `on_gpu`.
  const std::vector<bool>* read_on_cpu = nullptr;
  // Before partitioning, refused ops count as on the GPU too.
  bool all_on_gpu = false;
};

// An op as a GPU runtime sees it: at the scene's sizes, and with each DEQUANTIZE of a float16
// constant folded away. An operand that is missing reads as a runtime scalar, so that no rule has
// to count operands in order to be safe.
class OpView {
 public:
  OpView(const Scene& scene, OpId id) : scene_(&scene), id_(id), op_(&scene.graph.op(id)) {}

  const Runtime& runtime() const { return scene_->runtime; }
  const Graph& graph() const { return scene_->graph; }
  const Settings& settings() const { return scene_->settings; }
  OpId id() const { return id_; }
  const Op& op() const { return *op_; }
  OpCode code() const { return op_->code; }
  template <typename... Codes>
  bool Is(Codes... codes) const {
    return ((op_->code == codes) || ...);
  }
  template <typename T>
  T Option(const ir::Option<T>& which) const {
    return op_->attributes.Get(which);
  }

  int input_count() const { return static_cast<int>(op_->inputs.size()); }
  int output_count() const { return static_cast<int>(op_->outputs.size()); }
  bool has(int slot) const { return op_->input(slot) != kNoTensor; }
  const Tensor& in(int slot) const {
    if (slot < 0 || slot >= std::ssize(inputs_)) return FindInput(slot);
    if (inputs_[slot] == nullptr) inputs_[slot] = &FindInput(slot);
    return *inputs_[slot];
  }
  const Tensor& out(int slot = 0) const {
    const TensorId id = op_->output(slot);
    return id == kNoTensor ? Missing() : Seen(id);
  }
  DimSpan shape(int slot) const { return in(slot).stored_shape; }
  DimSpan out_shape() const { return out().stored_shape; }
  int rank(int slot) const { return ir::Rank(shape(slot)); }
  bool constant(int slot) const { return in(slot).constant; }
  // It stops counting at 64.
  int RuntimeInputs() const;
  Value value(int slot) const { return {graph(), op_->input(slot)}; }
  // The slot of the tensor that the op works on.
  int DataSlot() const { return ops::DefOf(code()).data_slot; }

  // A short list of constant integers, each cut to int32 as the runtimes read it.
  std::optional<Dims> Ints(int slot) const;
  // The first stored number of a constant operand, or 0.
  double FirstNumber(int slot) const;
  // Whether the axes in the second operand include the last axis of the first.
  bool NamesLastAxis() const;
  bool RunsAlongChannels() const { return rank(0) > 1 && NamesLastAxis(); }

  // Whether `test` holds for some input or output.
  template <typename Test>
  bool AnyTensor(Test test) const {
    for (int slot = 0; slot < input_count(); ++slot) {
      if (has(slot) && test(in(slot))) return true;
    }
    for (int slot = 0; slot < output_count(); ++slot) {
      if (op_->output(slot) != kNoTensor && test(out(slot))) return true;
    }
    return false;
  }

  // A DEQUANTIZE of a float16 constant, which becomes no kernel.
  bool IsFolded() const;
  bool OnGpu() const;
  // Whether the partitions are known. Until they are, an op on the CPU may be about to move.
  bool IsPlaced() const { return scene_->on_gpu != nullptr || scene_->stranded != nullptr; }
  bool IsStranded() const {
    return scene_->stranded != nullptr && scene_->stranded->contains(op_->output());
  }

  OpView Other(OpId id) const { return {*scene_, id}; }
  // Nothing for a model input or a constant.
  std::optional<OpView> Producer(int slot) const;
  std::optional<OpView> GpuProducer(int slot) const;
  // The op on the GPU that reads this op's results, if there is exactly one.
  std::optional<OpView> SoleGpuConsumer() const;
  // Whether the first result has several readers, or one and is returned too.
  bool HasSeveralUses() const;
  // Whether a result is an output of the subgraph, or is read on the CPU.
  bool LeavesGpu() const;
  bool LeavesGpu(int slot) const;
  // The same once the partitions are known, and until then only for an output.
  bool SurelyLeavesGpu(int slot = 0) const {
    return IsPlaced() ? LeavesGpu(slot) : graph().IsOutput(op_->output(slot));
  }
  // The ops on the GPU that read a result. It stops after a few.
  std::vector<OpView> GpuReaders(int slot = 0) const;

  // Whether this op comes before `other` in the file.
  bool Precedes(const OpView& other) const;

 private:
  static const Tensor& Missing();
  const Tensor& FindInput(int slot) const;
  const Tensor& Seen(TensorId id) const {
    return scene_->resized == nullptr ? graph().tensor(id) : Resized(id);
  }
  const Tensor& Resized(TensorId id) const;

  const Scene* scene_;
  OpId id_;
  const Op* op_;
  // Every rule asks for these. A view lasts no longer than its graph stays as it is.
  mutable std::array<const Tensor*, 3> inputs_ = {};
};

}  // namespace litefit::targets
