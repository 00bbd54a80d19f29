#include "core/eval/region.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "absl/hash/hash.h"
#include "core/ir/names.h"
#include "core/ops/options.h"
#include "core/ops/reader_parts.h"
#include "core/ops/traits.h"

namespace litefit::eval {
namespace {

// The evaluator recurses through a region, so its size is bounded.
constexpr int kMaxOldOps = 48;
constexpr int kMaxOps = 1024;

enum Sides : uint8_t { kOld = 1, kNew = 2, kBoth = 3 };

// Walks back from both values, one op at a time, until all that is left is read by both sides or
// cannot be evaluated.
class Walk {
 public:
  explicit Walk(TensorId first_new) : first_new_(first_new) {}

  void Reach(Value value, uint8_t sides) {
    if (!value || (value.is_constant() && HasPlainData(value.tensor()))) return;
    auto [entry, added] = reached_.try_emplace(value.id(), Reached{value});
    if ((entry->second.sides | sides) == entry->second.sides) return;
    entry->second.sides |= sides;
    if (added) pending_.push_back(value);
    if (entry->second.opened) ReachInputs(value.producer(), sides);
  }

  // Whether the two sides met.
  bool Run() {
    int old_ops = 0;
    for (int ops = 0; !pending_.empty(); ++ops) {
      // The latest first, so that a tensor is opened only once both sides could have reached it.
      std::iter_swap(std::ranges::max_element(pending_, {}, [this](Value v) { return Turn(v); }),
                     pending_.end() - 1);
      const Value value = pending_.back();
      pending_.pop_back();
      Reached& reached = reached_.at(value.id());
      const bool is_new = value.id() >= first_new_;
      const bool from_constant = static_cast<bool>(StoredConstant(value));
      // A rewrite looks through reshapes, so one side may read both this value and its source.
      const bool is_view = ops::IsReshape(value.producer().code());
      if (reached.sides == kBoth && !from_constant && !is_view) continue;
      if (!ops::CanModel(value.producer())) {
        if (is_new) return false;
        continue;
      }
      if (ops > kMaxOps || (!is_new && ++old_ops > kMaxOldOps)) return false;
      reached.opened = true;
      opened_.push_back(value.producer());
      ReachInputs(value.producer(), reached.sides);
    }
    // If each side ends at tensors of its own, an op that we cannot evaluate may relate them.
    const auto ends_apart = [this](Sides side, bool needs_producer) {
      return std::ranges::any_of(reached_, [&](const auto& entry) {
        const Reached& reached = entry.second;
        return !reached.opened && reached.sides == side &&
               (!needs_producer || reached.value.producer());
      });
    };
    const bool hides_more = ends_apart(kOld, true) || ends_apart(kBoth, true);
    return !ends_apart(kNew, true) && !(ends_apart(kNew, false) && hides_more);
  }

  RegionInputs Inputs() const {
    RegionInputs inputs;
    for (const auto& [id, reached] : reached_) {
      if (!reached.opened) inputs[id] = {};
    }
    for (const Node& node : opened_) {
      if (node.output().id() < first_new_) BoundIndices(node, inputs);
    }
    return inputs;
  }

 private:
  struct Reached {
    Value value;
    uint8_t sides = 0;
    bool opened = false;
  };

  // New tensors come after old ones, and each after the tensors that it is made from.
  std::tuple<bool, int, TensorId> Turn(Value value) const {
    const Node producer = value.producer();
    return {value.id() >= first_new_, producer ? producer.op().position : -1, value.id()};
  }

  void ReachInputs(const Node& node, uint8_t sides) {
    for (const Value& input : node.inputs()) Reach(input, sides);
  }

  static void BoundIndices(const Node& node, RegionInputs& inputs) {
    const bool is_lookup = node.code() == kEmbeddingLookup;
    Value indices = node.input(is_lookup ? 0 : 1);
    const Dims& table = node.input(is_lookup ? 1 : 0).sizes();
    Dims bounds;
    if (is_lookup) {
      bounds = {table.front()};
    } else if (node.code() == kGather) {
      bounds = {table[*NormalAxis(node.option(opt::kAxis), ir::Rank(table))]};
    } else if (node.code() == kGatherNd) {
      bounds.assign(table.begin(), table.begin() + indices.sizes().back());
    } else {
      return;
    }
    while (indices && !inputs.contains(indices.id())) {
      const Node maker = indices.producer();
      const bool keeps_order = ops::IsReshape(maker.code()) || maker.code() == kCast;
      indices = keeps_order ? maker.input(0) : Value();
    }
    if (indices && inputs[indices.id()].empty()) inputs[indices.id()] = std::move(bounds);
  }

  TensorId first_new_;
  std::map<TensorId, Reached> reached_;
  std::vector<Value> pending_;
  std::vector<Node> opened_;
};

// Weights of the input are known by their place, and are not read.
constexpr size_t kMaxHashedInputBytes = 4096;

size_t HashOf(Value value, const RegionInputs& inputs, std::map<TensorId, size_t>& known) {
  if (const auto found = known.find(value.id()); found != known.end()) return found->second;
  const Tensor& tensor = value.tensor();
  size_t hash = absl::HashOf(tensor.type, tensor.shape, tensor.stored_shape, tensor.constant);
  if (const Quantization* scaling = tensor.quantization.get())
    hash = absl::HashOf(hash, scaling->scales, scaling->zero_points, scaling->axis);
  const Buffer& data = tensor.data;
  if (const auto input = inputs.find(value.id()); input != inputs.end()) {
    hash = absl::HashOf(hash, std::distance(inputs.begin(), input), input->second);
  } else if (const Node maker = value.producer()) {
    hash = absl::HashOf(hash, maker.code(), maker.attributes(),
                        absl::c_find(maker.op().outputs, value.id()) - maker.op().outputs.begin());
    for (const Value& operand : maker.inputs())
      hash = absl::HashOf(hash, HashOf(operand, inputs, known));
  } else if (data.borrowed() && (data.size() > kMaxHashedInputBytes || data.is_missing())) {
    hash = absl::HashOf(hash, static_cast<const void*>(data.place().data()));
  } else {
    hash = absl::HashOf(hash, data.view());
  }
  return known[value.id()] = hash;
}

}  // namespace

size_t HashRegion(Value old_value, Value new_value, const RegionInputs& inputs) {
  std::map<TensorId, size_t> known;
  return absl::HashOf(HashOf(old_value, inputs, known), HashOf(new_value, inputs, known));
}

std::optional<RegionInputs> FindRegionInputs(Value old_value, Value new_value, TensorId first_new) {
  Walk walk(first_new);
  walk.Reach(old_value, kOld);
  walk.Reach(new_value, kNew);
  if (!walk.Run()) return std::nullopt;
  RegionInputs inputs = walk.Inputs();
  if (inputs.contains(old_value.id())) return std::nullopt;
  return inputs;
}

}  // namespace litefit::eval
