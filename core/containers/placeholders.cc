#include "core/containers/placeholders.h"

#include <algorithm>
#include <set>

#include "absl/strings/match.h"

namespace litefit::containers {
namespace {

constexpr int64_t kLeastPlaceholder = 11;
constexpr int64_t kShortestContext = 512;
constexpr int kMaxMarkedAxes = 32;
// A model has a context length, a batch and a few prefill lengths.
constexpr size_t kMaxPlaceholders = 64;

bool IsPlaceholder(int64_t size) {
  for (int64_t factor = 2; factor * factor <= size; ++factor) {
    if (size % factor == 0) return false;
  }
  return size >= kLeastPlaceholder;
}

// -1 if there is none.
int PatchedSlot(OpCode code) {
  if (code == kFill) return 0;
  if (AnyOf<kReshape, kBroadcastTo, kRange>(code)) return 1;
  return code == kSlice ? 2 : -1;
}

// The loader goes by the ports' names. Any prime is taken here, but for the size of a vocabulary.
void AddPlaceholders(const Graph& graph, const std::vector<ir::Signature::Port>& ports,
                     std::set<int64_t>& found) {
  for (const ir::Signature::Port& port : ports) {
    DimSpan sizes = graph.tensor(port.tensor).stored_shape;
    if (absl::StrContains(port.name, "logits")) sizes = sizes.subspan(0, 1);
    for (const int64_t size : sizes) {
      if (found.size() < kMaxPlaceholders && IsPlaceholder(size)) found.insert(size);
    }
  }
}

// A bare file may be packed into a container later. Only what LiteRT-LM could then run counts: a
// signature that has one of its names, and a cache or a length of context that it would patch.
bool IsRunByLitertLm(const ir::Model& model, const ir::Signature& signature) {
  const std::string& key = signature.key;
  if (model.is_for_litert_lm) return key.starts_with("prefill") || key.starts_with("decode");
  const auto holds_context = [&](const ir::Signature::Port& port) {
    const auto is_context = [](int64_t size) {
      return size > kShortestContext && IsPlaceholder(size);
    };
    return port.name.starts_with("kv_cache") ||
           std::ranges::any_of(model.graphs[signature.graph].tensor(port.tensor).stored_shape,
                               is_context);
  };
  return (key == "decode" || key == "prefill" || key.starts_with("prefill_")) &&
         (std::ranges::any_of(signature.inputs, holds_context) ||
          std::ranges::any_of(signature.outputs, holds_context));
}

}  // namespace

void FindPlaceholders(ir::Model& model) {
  bool is_language_model = false;
  std::set<int64_t> found;
  for (const ir::Signature& signature : model.signatures) {
    if (!IsRunByLitertLm(model, signature)) continue;
    is_language_model = true;
    AddPlaceholders(model.graphs[signature.graph], signature.inputs, found);
    AddPlaceholders(model.graphs[signature.graph], signature.outputs, found);
  }
  for (Graph& graph : model.graphs) {
    graph.is_of_language_model = is_language_model;
    graph.placeholders.assign(found.begin(), found.end());
    for (TensorId id = 0; id < graph.tensor_count() && !found.empty(); ++id)
      MarkPlaceholders(graph, graph.mutable_tensor(id));
  }
}

bool IsPlaceholderSize(const Graph& graph, int64_t size) {
  return size != 0 && std::ranges::any_of(graph.placeholders,
                                          [size](int64_t prime) { return size % prime == 0; });
}

void MarkPlaceholders(const Graph& graph, Tensor& tensor) {
  if (graph.placeholders.empty() || tensor.constant) return;
  for (int axis = 0; axis < std::min(tensor.rank(), kMaxMarkedAxes); ++axis) {
    if (!IsPlaceholderSize(graph, tensor.stored_shape[axis])) continue;
    tensor.shape[axis] = kUnknown;
    tensor.placeholder_axes |= uint32_t{1} << axis;
  }
}

void UnmarkPlaceholders(Tensor& tensor) {
  if (tensor.placeholder_axes == 0) return;
  tensor.shape = tensor.written_shape();
  tensor.placeholder_axes = 0;
}

bool FollowsPlaceholders(const Graph& graph, const Op& op, bool is_original) {
  if (graph.placeholders.empty()) return true;
  bool reads_placeholder = false;
  bool reads_dynamic = false;
  for (const TensorId id : op.inputs) {
    reads_placeholder |= Value(graph, id).tensor().placeholder_axes != 0;
    reads_dynamic |= !IsStatic(Value(graph, id).tensor().written_shape());
  }
  const bool is_patched = PatchedSlot(op.code) >= 0 && (reads_placeholder || is_original);
  for (const TensorId id : op.outputs) {
    const Tensor& result = graph.tensor(id);
    for (int axis = 0; axis < result.rank(); ++axis) {
      const bool varies = result.shape[axis] == kUnknown;
      const bool is_multiple = IsPlaceholderSize(graph, result.stored_shape[axis]);
      if (is_multiple ? !varies && !is_patched : varies && !reads_dynamic) return false;
    }
  }
  return !ReadsPlaceholderAsData(graph, op);
}

bool DependsOnPlaceholder(const Graph& graph, const Tensor& tensor) {
  if (graph.placeholders.empty() || !tensor.constant) return false;
  const auto is_patched = [&](int64_t size) { return IsPlaceholderSize(graph, size); };
  const bool is_list =
      (tensor.type == Type::kI32 || tensor.type == Type::kI64) && !tensor.quantization;
  return std::ranges::any_of(tensor.shape, is_patched) ||
         (is_list && std::ranges::any_of(ReadDims(tensor).value_or(Dims()), is_patched));
}

bool ReadsPlaceholderAsData(const Graph& graph, const Op& op) {
  if (graph.placeholders.empty()) return false;
  for (int slot = 0; slot < std::ssize(op.inputs); ++slot) {
    if (slot != PatchedSlot(op.code) && op.inputs[slot] != kNoTensor &&
        DependsOnPlaceholder(graph, graph.tensor(op.inputs[slot])))
      return true;
  }
  return false;
}

}  // namespace litefit::containers
