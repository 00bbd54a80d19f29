#include "core/ops/builder.h"

#include <algorithm>
#include <limits>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "core/base/status.h"
#include "core/containers/placeholders.h"
#include "core/ir/edit.h"
#include "core/ir/names.h"
#include "core/ir/verifier.h"
#include "core/ops/infer.h"
#include "core/ops/versions.h"

namespace litefit::ops {
namespace {

constexpr absl::string_view kNameMark = "/litefit_";
// Converters join the names of all fused ops; the first is enough to find a tensor's source.
constexpr size_t kMaxNameStem = 48;

bool FitsInt32(int64_t value) {
  using Limits = std::numeric_limits<int32_t>;
  return value >= Limits::min() && value <= Limits::max();
}

std::string NameStem(absl::string_view name) {
  name = name.substr(0, name.find(kNameMark));
  size_t length = std::min(name.size(), kMaxNameStem);
  const auto continues_character = [](char c) { return (c & 0xc0) == 0x80; };
  while (length > 0 && length < name.size() && continues_character(name[length])) --length;
  return std::string(name.substr(0, length));
}

// The quantisation that a result of `type` takes over from the op's inputs.
absl::StatusOr<std::shared_ptr<const Quantization>> InheritedQuantization(const Graph& graph,
                                                                          const Op& op, Type type) {
  for (const TensorId id : op.inputs) {
    if (id == kNoTensor || graph.tensor(id).type != type) continue;
    const auto& quantization = graph.tensor(id).quantization;
    if (quantization && !quantization->per_tensor()) {
      return BadInput("a result of ", Name(op.code), " cannot have one scale per channel");
    }
    return quantization;
  }
  return nullptr;
}

// Runtimes partition in order of execution, so index arithmetic that stays on the CPU splits the
// GPU's share unless it runs ahead of everything else.
constexpr int32_t kAheadOfAll = -1;

// Whether the op makes integers from the graph's integer inputs alone.
bool PreparesInputIndices(const Graph& graph, const Op& op) {
  const auto is_index = [&graph](TensorId id) {
    const Value value(graph, id);
    return IsInteger(value.type()) && !value.is_quantized();
  };
  const auto is_ready = [&](TensorId id) {
    const Node maker = Value(graph, id).producer();
    return is_index(id) && (!maker || maker.op().position == kAheadOfAll);
  };
  return !graph.HasSideEffects(op) && std::ranges::all_of(op.inputs, is_ready) &&
         std::ranges::all_of(op.outputs, is_index);
}

// Whether the ops that made the tensors from `first_new` on compute `value` from `source`.
bool IsMadeFrom(Value value, Value source, TensorId first_new) {
  std::vector<Value> pending = {value};
  absl::flat_hash_set<TensorId> seen;
  while (!pending.empty()) {
    const Value next = pending.back();
    pending.pop_back();
    if (next == source) return true;
    if (next.id() >= first_new && seen.insert(next.id()).second)
      std::ranges::copy(next.producer().inputs(), std::back_inserter(pending));
  }
  return false;
}

}  // namespace

Builder::Builder(Graph& graph, OpId anchor, ConstantBudget& budget)
    : graph_(graph), anchor_(Node(graph, anchor).op()), budget_(budget), start_(graph.mark()) {}

Value Builder::Fail(absl::Status error) {
  status_.Update(std::move(error));
  return {};
}

absl::Status Builder::Reserve(int64_t bytes) {
  if (status_.ok()) status_ = budget_.Reserve(bytes);
  return status_;
}

TensorId Builder::AddNamed(Tensor tensor) {
  const Value namesake(graph_, anchor_.output());
  tensor.name = absl::StrCat(NameStem(namesake.tensor().name), kNameMark, graph_.tensor_count());
  return graph_.AddTensor(std::move(tensor));
}

Value Builder::Constant(Tensor tensor) {
  if (!status_.ok()) return {};
  if (std::ranges::any_of(tensor.shape, [this](int64_t size) {
        return containers::IsPlaceholderSize(graph_, size);
      }))
    return Fail(BadInput("LiteRT-LM would take the size of a constant for a placeholder"));
  if (!tensor.external && !tensor.sparsity && std::ssize(tensor.data) < StoredBytes(tensor))
    return Fail(BadInput("the values of a constant are not in the file"));
  return {graph_, AddNamed(std::move(tensor))};
}

Value Builder::Ints(DimSpan values) { return Ints({Rank(values)}, values); }

Value Builder::Ints(DimSpan shape, absl::Span<const int64_t> values, Type type) {
  if (std::cmp_not_equal(ElementCount(shape), values.size())) {
    return Fail(Bug(values.size(), " values do not fill ", ToString(shape)));
  }
  if (type == Type::kI32 && !std::ranges::all_of(values, FitsInt32)) {
    return Fail(BadInput("a parameter does not fit int32"));
  }
  return Constant(MakeInts(type, shape, values));
}

Value Builder::Scalar(Type type, double value) { return Constant(MakeNumbers(type, {}, {value})); }

absl::StatusOr<TensorIds> Builder::AddResults(Op& op, absl::Span<const Tensor* const> likes) {
  // Inference reads a type that the inputs leave open from the results, so those come first.
  op.outputs.clear();
  for (const Tensor* like : likes) {
    op.outputs.push_back(AddNamed({.type = like->type, .quantization = like->quantization}));
  }
  ASSIGN_OR_RETURN(const InferredOutputs declared, Infer(graph_, op));
  if (!likes.empty() && declared.size() != likes.size()) {
    return BadInput(Name(op.code), " has ", declared.size(), " results, not ", likes.size());
  }
  InferredOutputs stored = declared;
  if (!std::ranges::all_of(declared, IsStatic, &Inferred::shape)) {
    ASSIGN_OR_RETURN(stored, Infer(graph_, op, Sizes::kStored));
  }
  TensorIds results = op.outputs;
  for (size_t slot = 0; slot < declared.size(); ++slot) {
    const Type type = declared[slot].type;
    if (likes.empty()) {
      ASSIGN_OR_RETURN(auto quantization, InheritedQuantization(graph_, op, type));
      results.push_back(AddNamed({.type = type, .quantization = std::move(quantization)}));
    }
    Tensor& result = graph_.mutable_tensor(results[slot]);
    if (result.type != type) return BadInput(Name(op.code), " gives ", Name(type), " here");
    result.set_shape(stored[slot].shape);
    result.shape = declared[slot].shape;
    RETURN_IF_ERROR(VerifyQuantization(result));
    if (!std::ranges::all_of(result.stored_shape, FitsInt32)) {
      return BadInput("a dimension does not fit int32");
    }
  }
  return results;
}

Values Builder::Add(Op op, absl::Span<const Value> inputs, absl::Span<const Tensor* const> likes,
                    bool must_know_version) {
  Values nothing(std::max<size_t>(likes.size(), 1));
  if (!status_.ok()) return nothing;
  op.position = anchor_.position;
  op.origin = anchor_.origin;
  op.lineage = anchor_.lineage;
  op.inputs.clear();
  for (const Value& input : inputs) op.inputs.push_back(input.id());
  absl::StatusOr<TensorIds> results = AddResults(op, likes);
  if (!results.ok()) {
    Fail(results.status());
    return nothing;
  }
  op.outputs = *std::move(results);
  if (!containers::FollowsPlaceholders(graph_, op, op.code == anchor_.code)) {
    Fail(BadInput("a size would no longer follow the placeholder that LiteRT-LM patches"));
    return nothing;
  }
  for (const TensorId id : op.outputs)
    containers::MarkPlaceholders(graph_, graph_.mutable_tensor(id));
  InferResized(graph_, op);
  if (PreparesInputIndices(graph_, op)) op.position = kAheadOfAll;
  const std::optional<int32_t> version = RequiredVersion(graph_, op);
  if (!version && must_know_version) {
    Fail(BadInput("the CPU has no ", Name(op.code), " kernel for these operands"));
    return nothing;
  }
  if (version) op.needed_version = 0;
  op.version = version.value_or(op.version);
  return Node(graph_, graph_.AddOp(std::move(op))).outputs();
}

Values Builder::EmitAll(OpCode code, absl::Span<const Value> inputs, Attributes attributes) {
  return Add({.code = code, .attributes = std::move(attributes)}, inputs, {}, true);
}

Value Builder::Emit(OpCode code, absl::Span<const Value> inputs, Attributes attributes) {
  return EmitAll(code, inputs, std::move(attributes)).front();
}

Value Builder::EmitAs(const Tensor& like, OpCode code, absl::Span<const Value> inputs,
                      Attributes attributes) {
  return Add({.code = code, .attributes = std::move(attributes)}, inputs, {&like}, true).front();
}

Value Builder::EmitUnchecked(OpCode code, absl::Span<const Value> inputs, Attributes attributes) {
  return Add({.code = code, .attributes = std::move(attributes)}, inputs, {}, false).front();
}

Values Builder::RebuildAll(const Node& node, absl::Span<const Value> inputs,
                           std::optional<Attributes> attributes) {
  if (node.code() == kPow && inputs.size() == 2 && node.input(1).element_count() == 1 &&
      (inputs[0].shape() == inputs[1].shape()) !=
          (node.input(0).shape() == node.input(1).shape())) {
    Fail(BadInput("the CPU rounds a power otherwise when it broadcasts the exponent"));
  }
  Op op = node.op();
  if (attributes) op.attributes = *std::move(attributes);
  absl::InlinedVector<const Tensor*, 4> likes;
  for (const Value& output : node.outputs()) likes.push_back(&output.tensor());
  const bool version_is_known = RequiredVersion(node.graph(), node.op()).has_value();
  return Add(std::move(op), inputs, likes, version_is_known);
}

Value Builder::WithVersion(Value result, int32_t version) {
  if (!status_.ok()) return {};
  const Node producer = result.producer();
  if (producer.id() < start_.ops) return Fail(Bug("only a new op can be given a version"));
  Op op = producer.op();
  op.needed_version = std::max(op.needed_version, op.version);
  op.version = version;
  graph_.ReplaceOp(producer.id(), std::move(op));
  return result;
}

void Builder::Describe(Value result, std::string name, const ir::Bounds& bounds) {
  if (result.id() < start_.tensors) return;
  Tensor& tensor = graph_.mutable_tensor(result.id());
  tensor.name = std::move(name);
  tensor.bounds = bounds;
}

void Builder::Replace(Value old_value, Value new_value) {
  if (!status_.ok() || old_value == new_value) return;
  const Tensor& before = old_value.tensor();
  const Tensor& after = new_value.tensor();
  if (!old_value || !new_value || before.type != after.type ||
      !Compatible(before.shape, after.shape)) {
    Fail(Bug(TypeAndShape(after), " cannot replace ", TypeAndShape(before)));
  } else if (!SameQuantization(before, after)) {
    Fail(BadInput("the quantisation parameters would change"));
  } else if (!graph_.consumers(old_value.id()).empty() &&
             graph_.consumers(old_value.id()).back() >= start_.ops &&
             IsMadeFrom(new_value, old_value, start_.tensors)) {
    Fail(BadInput("a value cannot be replaced by one that is computed from it"));
  } else {
    replacements_.push_back({old_value, new_value});
  }
}

absl::Status Builder::Commit() {
  RETURN_IF_ERROR(status_);
  const auto is_settled = [this](TensorId id) {
    return !IsUsed(graph_, id) || std::ranges::any_of(replacements_, [id](const Replacement& r) {
      return r.old_value.id() == id;
    });
  };
  for (const Replacement& replacement : replacements_) {
    const Node producer = replacement.old_value.producer();
    if (producer && std::ranges::all_of(producer.op().outputs, is_settled)) {
      graph_.RemoveOp(producer.id());
    }
  }
  for (size_t i = 0; i < replacements_.size(); ++i) {
    const auto [old_value, new_value] = replacements_[i];
    const bool needs_maker = old_value.is_graph_output();
    const bool vacant =
        !old_value.producer() && !old_value.is_constant() && !old_value.is_graph_input();
    if (needs_maker && !vacant) return BadInput("a graph output cannot be replaced here");
    const bool is_new = new_value.id() >= start_.tensors;
    const bool movable = new_value.producer() && !new_value.is_graph_output() &&
                         !graph_.HasSideEffects(new_value.producer().op());
    Value gone = old_value;
    Value kept = new_value;
    if (vacant && movable && (is_new || needs_maker)) {
      std::swap(gone, kept);
      Rename(graph_, gone.id(), kept.id());
    } else if (needs_maker) {
      const Value copy = Copy(new_value, old_value.shape());
      RETURN_IF_ERROR(status_);
      Rename(graph_, copy.id(), old_value.id());
      continue;
    } else {
      RedirectReaders(graph_, gone.id(), kept.id());
    }
    for (Replacement& later : absl::MakeSpan(replacements_).subspan(i + 1)) {
      if (later.new_value == gone) later.new_value = kept;
    }
  }
  replacements_.clear();
  RemoveOpsUnusedSince(graph_, start_);
  return absl::OkStatus();
}

}  // namespace litefit::ops
