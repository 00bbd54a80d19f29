#include "core/ir/graph.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <queue>
#include <utility>

namespace litefit::ir {

TensorId Graph::AddTensor(Tensor tensor) {
  tensors_.Push(std::move(tensor));
  uses_.emplace_back();
  return tensor_count() - 1;
}

OpId Graph::AddOp(Op op) {
  const OpId id = op_id_limit();
  ops_.Push(std::move(op));
  live_.push_back(false);
  Link(id);
  return id;
}

void Graph::RemoveOp(OpId id) {
  Unlink(id);
  removals_.push_back(id);
}

void Graph::Link(OpId id) {
  live_[id] = true;
  for (const TensorId input : ops_[id].inputs) {
    if (input == kNoTensor) continue;
    auto& users = uses_[input].consumers;
    auto* place = std::ranges::lower_bound(users, id);
    if (place == users.end() || *place != id) users.insert(place, id);
  }
  for (const TensorId output : ops_[id].outputs) {
    if (output != kNoTensor) uses_[output].producer = id;
  }
}

void Graph::Unlink(OpId id) {
  live_[id] = false;
  for (const TensorId input : ops_[id].inputs) {
    if (input == kNoTensor) continue;
    auto& users = uses_[input].consumers;
    auto* place = std::ranges::lower_bound(users, id);
    if (place != users.end() && *place == id) users.erase(place);
  }
  for (const TensorId output : ops_[id].outputs) {
    if (output != kNoTensor && uses_[output].producer == id) uses_[output].producer = kNoOp;
  }
}

void Graph::set_inputs(std::vector<TensorId> ids) {
  for (const TensorId id : inputs_) uses_[id].is_input = false;
  inputs_ = std::move(ids);
  for (const TensorId id : inputs_) uses_[id].is_input = true;
}

void Graph::set_outputs(std::vector<TensorId> ids) {
  for (const TensorId id : outputs_) uses_[id].is_output = false;
  outputs_ = std::move(ids);
  for (const TensorId id : outputs_) uses_[id].is_output = true;
}

bool Graph::HasSideEffects(const Op& op) const {
  using enum OpCode;
  if (AnyOf<kCustom, kDelegate, kStablehloCustomCall, kRandomUniform, kRandomStandardNormal,
            kMultinomial>(op.code))
    return true;
  const auto holds_state = [this](TensorId id) {
    if (id == kNoTensor) return false;
    const Tensor& operand = tensor(id);
    return operand.is_variable || operand.type == Type::kResource;
  };
  return op.opaque || op.outputs.empty() || std::ranges::any_of(op.inputs, holds_state) ||
         std::ranges::any_of(op.outputs, holds_state) || !CalledGraphs(op).empty();
}

// Most graphs are in order as they stand.
bool Graph::IsInOrder() const {
  int32_t position = std::numeric_limits<int32_t>::min();
  for (OpId id = 0; id < op_id_limit(); ++id) {
    if (!live_[id]) continue;
    const Op& op = ops_[id];
    const auto comes_later = [&](TensorId input) {
      return input != kNoTensor && producer(input) >= id;
    };
    if (op.position < position || std::ranges::any_of(op.inputs, comes_later)) return false;
    position = op.position;
  }
  return true;
}

std::vector<OpId> Graph::Schedule() const {
  std::vector<OpId> order;
  order.reserve(op_count());
  if (IsInOrder()) {
    for (OpId id = 0; id < op_id_limit(); ++id) {
      if (live_[id]) order.push_back(id);
    }
    return order;
  }
  using Turn = std::pair<int32_t, OpId>;
  std::vector<int> waits_for(ops_.size(), 0);
  std::vector<Turn> effects;
  const auto for_each_reader = [this](OpId id, const auto& visit) {
    for (const TensorId output : ops_[id].outputs) {
      if (output != kNoTensor) std::ranges::for_each(consumers(output), visit);
    }
  };
  for (OpId id = 0; id < op_id_limit(); ++id) {
    if (!live_[id]) continue;
    for_each_reader(id, [&](OpId reader) { ++waits_for[reader]; });
    if (HasSideEffects(ops_[id])) effects.emplace_back(ops_[id].position, id);
  }
  std::ranges::sort(effects);
  for (size_t i = 1; i < effects.size(); ++i) ++waits_for[effects[i].second];

  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> ready;
  for (OpId id = 0; id < op_id_limit(); ++id) {
    if (live_[id] && waits_for[id] == 0) ready.emplace(ops_[id].position, id);
  }
  const auto release = [&](OpId id) {
    if (--waits_for[id] == 0) ready.emplace(ops_[id].position, id);
  };
  size_t next_effect = 0;
  while (!ready.empty()) {
    const OpId id = ready.top().second;
    ready.pop();
    order.push_back(id);
    for_each_reader(id, release);
    const bool is_effect = next_effect < effects.size() && effects[next_effect].second == id;
    if (is_effect && ++next_effect < effects.size()) release(effects[next_effect].second);
  }
  return order;
}

void Graph::Renumber() {
  const std::vector<OpId> order = Schedule();
  const bool in_order = order.size() == ops_.size() && std::ranges::is_sorted(order);
  if (!in_order) {
    StableVector<Op> old = std::move(ops_);
    ops_ = {};
    live_.clear();
    removals_.clear();
    for (Uses& uses : uses_) {
      uses.producer = kNoOp;
      uses.consumers.clear();
    }
    for (const OpId id : order) AddOp(std::move(old[id]));
  }
  for (OpId id = 0; id < op_id_limit(); ++id) ops_[id].position = ops_[id].lineage = id;
}

absl::Span<const OpId> Graph::RemovedSince(const Mark& mark) const {
  return absl::MakeConstSpan(removals_).subspan(mark.removals);
}

Graph::Patch Graph::Undo(const Mark& mark) {
  Patch patch;
  const absl::Span<const OpId> removed = RemovedSince(mark);
  patch.removals_.assign(removed.begin(), removed.end());
  removals_.resize(mark.removals);

  for (OpId id = mark.ops; id < op_id_limit(); ++id) {
    if (live_[id]) Unlink(id);
  }
  for (const OpId id : patch.removals_) {
    if (id < mark.ops) Link(id);
  }
  patch.ops_ = ops_.Cut(mark.ops);
  patch.tensors_ = tensors_.Cut(mark.tensors);
  live_.resize(mark.ops);
  uses_.resize(mark.tensors);
  return patch;
}

void Graph::Redo(Patch patch) {
  const OpId first_new = op_id_limit();
  for (Tensor& tensor : patch.tensors_) AddTensor(std::move(tensor));
  for (Op& op : patch.ops_) ops_.Push(std::move(op));
  live_.resize(ops_.size(), true);
  for (const OpId id : patch.removals_) {
    if (id < first_new) Unlink(id);
    live_[id] = false;
    removals_.push_back(id);
  }
  for (OpId id = first_new; id < op_id_limit(); ++id) {
    if (live_[id]) Link(id);
  }
}

}  // namespace litefit::ir
