// Layers that read the same input, as attention's queries, keys and values do, are one wider layer.
//
//   FULLY_CONNECTED(x, q), FULLY_CONNECTED(x, k)  =>  SPLIT(FULLY_CONNECTED(x, q above k))

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/rewrites/savings/parts.h"

namespace litefit::rewrites {
namespace {

// Float weights, or int8 ones with a scale for each row.
bool HasPlainRows(Value weights) {
  const Tensor& stored = StoredConstant(weights).tensor();
  if (!HasPlainData(stored) || stored.rank() != 2) return false;
  const Quantization* scales = stored.quantization.get();
  if (scales == nullptr) return IsFloat(stored.type);
  return stored.type == Type::kI8 && !scales->opaque && scales->axis == 0 &&
         std::ssize(scales->scales) == stored.shape[0] &&
         scales->zero_points.size() == scales->scales.size();
}

bool IsPlainLayer(const Node& node) {
  const Value bias = StoredConstant(node.input(2));
  return ops::IsA(node, kFullyConnected) && node.input(0).type() == Type::kF32 &&
         node.output().is_static() && HasPlainRows(node.input(1)) &&
         (!node.input(2) || (IsFloat(bias.type()) && HasPlainData(bias.tensor())));
}

bool AreAlike(const Node& first, const Node& other) {
  const auto form = [](const Node& layer) {
    const Value weights = layer.input(1);
    return std::tuple(layer.input(0), layer.activation(), layer.output().rank(), weights.type(),
                      StoredConstant(weights).type(), weights.dim(1),
                      layer.option(opt::kAsymmetricQuantizeInputs));
  };
  return IsPlainLayer(other) && form(first) == form(other);
}

Value Stacked(const std::vector<Node>& layers, int64_t rows, Builder& b) {
  const Value first = layers.front().input(1);
  std::string bytes;
  Quantization scales;
  for (const Node& layer : layers) {
    const Tensor& stored = StoredConstant(layer.input(1)).tensor();
    if (!b.Reserve(StoredBytes(stored)).ok()) return {};
    absl::StrAppend(&bytes, stored.data.view().substr(0, StoredBytes(stored)));
    if (!stored.quantization) continue;
    absl::c_copy(stored.quantization->scales, std::back_inserter(scales.scales));
    absl::c_copy(stored.quantization->zero_points, std::back_inserter(scales.zero_points));
  }
  Tensor all = MakeConstant(StoredConstant(first).type(), {rows, first.dim(1)},
                            Buffer::Own(std::move(bytes)));
  if (!scales.scales.empty()) all.quantization = std::make_shared<Quantization>(std::move(scales));
  const Value weights = b.Constant(std::move(all));
  return first.is_constant() ? weights : b.Rebuild(first.producer(), {weights});
}

Candidate MergeLayers(const Node& node, Builder& b, const Request& /*request*/) {
  const Value x = node.input(0);
  if (!x || !IsPlainLayer(node) || x.graph().consumers(x.id()).size() > kMaxParts)
    return Decline("it is no layer with constant weights");
  std::vector<Node> layers;
  Values results;
  std::vector<double> biases;
  for (const Node& layer : x.users()) {
    if (!AreAlike(node, layer)) continue;
    std::vector<double> bias =
        ReadNumbers(StoredConstant(layer.input(2)).tensor()).value_or(std::vector<double>());
    bias.resize(layer.output().dim(-1));
    absl::c_copy(bias, std::back_inserter(biases));
    layers.push_back(layer);
    results.push_back(layer.output());
  }
  if (layers.size() < 2 || layers.front() != node) return Decline("no like layer follows it");
  const int64_t rows = std::ssize(biases);
  const bool has_bias = absl::c_any_of(layers, [](const Node& one) { return bool{one.input(2)}; });
  const Value all =
      b.Rebuild(node, {x, Stacked(layers, rows, b), has_bias ? b.Floats({rows}, biases) : Value()});
  const int axis = node.output().rank() - 1;
  const Values parts = SplitInto(b, all, axis, SizesAlong(results, axis));
  RETURN_IF_ERROR(b.status());
  for (size_t part = 0; part < parts.size(); ++part) b.Replace(results[part], parts[part]);
  return NewOutputs();
}

}  // namespace

extern const Rewrite kMergeLayers = {
    {"merge-layers", "Makes one layer of those that read the same input.", Fidelity::kRounding},
    AnyOf<kFullyConnected>,
    MergeLayers,
    kCleansUp};

}  // namespace litefit::rewrites
