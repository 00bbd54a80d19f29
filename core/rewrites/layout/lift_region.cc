// Lifting op after op would leave reshapes around each. This moves a reshape up through the
// elementwise ops before it, to where it cancels an earlier one.
//
//   RESHAPE(TANH(EXP(RESHAPE(x[1,1,20,8], [20,8]))), [1,1,20,8])  =>  TANH(EXP(x))

#include <map>

#include "core/rewrites/layout.h"

namespace litefit::rewrites {
namespace {

constexpr size_t kMaxRegionOps = 24;

// The elementwise ops that a reshape from `from` to `to` can move through. If `to` only adds
// leading 1s, they may broadcast; otherwise their operands have the same shape or one element.
class Region {
 public:
  Region(DimSpan from, DimSpan to)
      : from_(from), to_(to), adds_ones_(DimSpan(WithRank(from, ir::Rank(to))) == to) {}

  // Whether `value` comes through such ops from a reshape that would cancel.
  bool Reaches(Value value) {
    if (const auto known = reaches_.find(value.id()); known != reaches_.end()) return known->second;
    const Node maker = value.producer();
    bool reaches = false;
    if (maker.code() == kReshape) {
      reaches = maker.input(0).shape() == Moved(value);
    } else if (reaches_.size() < kMaxRegionOps && CanMoveThrough(maker)) {
      reaches_[value.id()] = false;
      for (const Value& input : maker.inputs()) reaches |= Reaches(input);
    }
    if (reaches) reaches_[value.id()] = true;
    return reaches;
  }

  // Builds `value` in the new shape. The old one is replaced too, for its other readers.
  Value Rebuild(Builder& b, Value value) {
    if (const auto known = rebuilt_.find(value.id()); known != rebuilt_.end()) return known->second;
    const Node maker = value.producer();
    if (maker.code() == kReshape || !reaches_[value.id()]) {
      return rebuilt_[value.id()] = IsSingle(value) ? value : b.Reshape(value, Moved(value));
    }
    Values operands = maker.inputs();
    for (Value& operand : operands) operand = Rebuild(b, operand);
    const Value moved = b.Rebuild(maker, operands);
    b.Replace(value, b.Reshape(moved, value.shape()));
    return rebuilt_[value.id()] = moved;
  }

 private:
  static bool IsSingle(Value value) { return value.is_constant() && value.rank() == 0; }

  Dims Moved(Value value) const {
    return adds_ones_ ? WithRank(value.shape(), ir::Rank(to_)) : Dims(to_.begin(), to_.end());
  }

  bool CanMoveThrough(const Node& node) const {
    if (!IsPointwise(node.code()) || StoredConstant(node.output())) return false;
    const bool may_broadcast = adds_ones_ && node.code() != kSelect;
    for (const Value& input : node.inputs()) {
      if (!may_broadcast && !IsSingle(input) && DimSpan(input.shape()) != from_) return false;
    }
    return ops::IsUnderstood(node);
  }

  DimSpan from_;
  DimSpan to_;
  bool adds_ones_;
  std::map<TensorId, bool> reaches_;
  std::map<TensorId, Value> rebuilt_;
};

Candidate LiftRegion(const Node& reshape, Builder& b, const Request& /*request*/) {
  const Value x = reshape.input(0);
  const Dims& shape = reshape.output().shape();
  if (!IsPointwise(x.producer().code()) || ir::Rank(shape) > kGpuRank || x.shape() == shape) {
    return Decline("no elementwise op comes before it");
  }
  Region region(x.shape(), shape);
  if (!region.Reaches(x)) return Decline("no earlier reshape would cancel it");
  return region.Rebuild(b, x);
}

}  // namespace

extern const Rewrite kLiftRegion = {
    {"lift-region", "Keeps a run of elementwise ops in one shape, with reshapes only at its edge."},
    AnyOf<kReshape>,
    LiftRegion,
    kCleansUp};

}  // namespace litefit::rewrites
