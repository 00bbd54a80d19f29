#include "core/targets/op_view.h"

#include <algorithm>
#include <utility>

#include "core/ir/names.h"
#include "core/targets/runtime.h"

namespace litefit::targets {
namespace {

// Before partitioning, a rule looks at no more readers of a tensor than this, to stay local.
constexpr size_t kMaxReaders = 8;

}  // namespace

const Tensor& OpView::Missing() {
  static const auto* const kMissing = new Tensor();
  return *kMissing;
}

const Tensor& OpView::FindInput(int slot) const {
  const TensorId id = op_->input(slot);
  if (id == kNoTensor) return Missing();
  const OpId producer = graph().producer(id);
  if (producer == kNoOp) return Seen(id);
  const Op& maker = graph().op(producer);
  const bool folded = maker.code == kDequantize && Other(producer).IsFolded();
  return Seen(folded ? maker.input(0) : id);
}

const Tensor& OpView::Resized(TensorId id) const {
  const Tensor& tensor = graph().tensor(id);
  if (IsStatic(tensor.shape)) return tensor;
  const auto [entry, is_new] = scene_->resized->try_emplace(id, tensor);
  if (is_new) entry->second.stored_shape = tensor.resized();
  return entry->second;
}

int OpView::RuntimeInputs() const {
  int count = 0;
  for (int slot = 0; slot < input_count() && count < ir::kMaxFanOut; ++slot)
    count += has(slot) && !constant(slot);
  return count;
}

std::optional<Dims> OpView::Ints(int slot) const {
  std::optional<Dims> values = ReadDims(in(slot));
  if (!values) return std::nullopt;
  for (int64_t& value : *values) value = static_cast<int32_t>(value);
  return values;
}

double OpView::FirstNumber(int slot) const {
  const Tensor& tensor = in(slot);
  if (!HasPlainData(tensor) || !ir::IsNumeric(tensor.type) || tensor.data.empty()) return 0;
  return ir::LoadNumber(tensor.type, tensor.data.data(), 0);
}

bool OpView::NamesLastAxis() const {
  return std::ranges::any_of(Ints(1).value_or(Dims()),
                             [&](int64_t axis) { return axis == -1 || axis == rank(0) - 1; });
}

bool OpView::IsFolded() const {
  if (!Is(kDequantize) || !has(0)) return false;
  const Tensor& weights = graph().tensor(op_->input(0));
  return weights.constant && weights.type == Type::kF16;
}

bool OpView::OnGpu() const {
  if (scene_->on_gpu != nullptr) return (*scene_->on_gpu)[id_];
  if (scene_->all_on_gpu) return true;
  return !IsStranded() && (ir::IsWide(*op_) || Refusal(*this) == nullptr);
}

std::optional<OpView> OpView::Producer(int slot) const {
  if (!has(slot) || constant(slot)) return std::nullopt;
  const OpId producer = graph().producer(op_->input(slot));
  if (producer == kNoOp) return std::nullopt;
  return Other(producer);
}

std::optional<OpView> OpView::GpuProducer(int slot) const {
  const std::optional<OpView> producer = Producer(slot);
  return producer && producer->OnGpu() ? producer : std::nullopt;
}

std::optional<OpView> OpView::SoleGpuConsumer() const {
  std::optional<OpView> sole;
  for (const TensorId result : op_->outputs) {
    if (result == kNoTensor) continue;
    if (scene_->on_gpu == nullptr && graph().consumers(result).size() > kMaxReaders)
      return std::nullopt;
    for (const OpId consumer : graph().consumers(result)) {
      if ((sole && sole->id() == consumer) || !Other(consumer).OnGpu()) continue;
      if (sole) return std::nullopt;
      sole = Other(consumer);
    }
  }
  return sole;
}

bool OpView::HasSeveralUses() const {
  const TensorId result = op_->output();
  return result != kNoTensor && graph().consumers(result).size() + graph().IsOutput(result) > 1;
}

bool OpView::LeavesGpu() const {
  for (int slot = 0; slot < output_count(); ++slot) {
    if (LeavesGpu(slot)) return true;
  }
  return false;
}

bool OpView::LeavesGpu(int slot) const {
  const TensorId result = op_->output(slot);
  if (result == kNoTensor) return false;
  if (scene_->read_on_cpu != nullptr)
    return graph().IsOutput(result) || (*scene_->read_on_cpu)[result];
  absl::Span<const OpId> readers = graph().consumers(result);
  // Very many are taken for accepted, until the partitions say otherwise.
  if (!IsPlaced() && readers.size() > ir::kMaxFanOut) readers = {};
  const auto on_cpu = [this](OpId reader) { return !Other(reader).OnGpu(); };
  return graph().IsOutput(result) || std::ranges::any_of(readers, on_cpu);
}

std::vector<OpView> OpView::GpuReaders(int slot) const {
  std::vector<OpView> readers;
  if (op_->output(slot) == kNoTensor) return readers;
  for (const OpId id : graph().consumers(op_->output(slot))) {
    if (Other(id).OnGpu()) readers.push_back(Other(id));
    if (readers.size() == kMaxReaders) break;
  }
  return readers;
}

bool OpView::Precedes(const OpView& other) const {
  return std::pair(op_->position, id_) < std::pair(other.op_->position, other.id_);
}

}  // namespace litefit::targets
