// Moves a transpose up through ops that work in any order of axes, to where it meets another.
//
//   TRANSPOSE(ADD(RELU(TRANSPOSE(x, p)), c), inverse of p)  =>  ADD(RELU(x), c transposed)

#include <algorithm>
#include <map>

#include "core/rewrites/layout.h"

namespace litefit::rewrites {
namespace {

constexpr size_t kMaxRegionOps = 24;

class Region {
 public:
  Region(Dims permutation, Builder& b)
      : permutation_(std::move(permutation)), inverse_(ir::Inverse(permutation_)), b_(b) {}

  // Whether `value` comes through such ops from a transpose.
  bool Reaches(Value value) {
    if (const auto known = reaches_.find(value.id()); known != reaches_.end()) return known->second;
    if (value.rank() != rank()) return false;
    const Node maker = value.producer();
    if (maker.code() == kTranspose) return true;
    if (reaches_.size() >= kMaxRegionOps || !CanMoveThrough(maker)) return false;
    bool& reaches = reaches_[value.id()];
    for (const Value& operand : DataOf(maker)) reaches |= Reaches(operand);
    return reaches;
  }

  // Builds `value` in the new order. The old one is replaced too, for its other readers.
  Value Rebuild(Value value) {
    if (const auto known = rebuilt_.find(value.id()); known != rebuilt_.end()) return known->second;
    if (!reaches_[value.id()]) return rebuilt_[value.id()] = Edge(value);
    const Node maker = value.producer();
    Values operands = DataOf(maker);
    for (Value& operand : operands) operand = Rebuild(operand);
    const Value moved = Emit(maker, operands);
    b_.Replace(value, b_.Transpose(moved, inverse_));
    return rebuilt_[value.id()] = moved;
  }

 private:
  int rank() const { return ir::Rank(permutation_); }

  static Values DataOf(const Node& node) {
    return node.Is(kSlice, kPad, kGather, kResizeNearestNeighbor) ? Values{node.input(0)}
                                                                  : node.inputs();
  }

  bool CanMoveThrough(const Node& node) const {
    const bool resizes_kept_axis = node.code() == kResizeNearestNeighbor && rank() == 4 &&
                                   permutation_[1] == 1 &&
                                   node.input(0).dim(2) == node.output().dim(2);
    const bool has_axes = resizes_kept_axis || node.Is(kConcatenation, kSlice, kPad, kGather);
    const auto is_plain = [](Value value) { return value.is_static() && !value.is_quantized(); };
    return (has_axes || (IsPointwise(node.code()) && node.code() != kSelect)) &&
           !StoredConstant(node.output()) && std::ranges::all_of(node.inputs(), is_plain) &&
           is_plain(node.output()) && ops::IsUnderstood(node) &&
           (node.code() != kGather ||
            (node.input(1).rank() == 1 && node.option(opt::kBatchDims) == 0));
  }

  Dims Permuted(DimSpan values) const {
    Dims result;
    for (const int64_t axis : permutation_) result.push_back(values[axis]);
    return result;
  }

  Value Edge(Value value) {
    if (value.rank() == 0) return value;
    const Dims shape = WithRank(value.shape(), rank());
    if (std::ranges::count(shape, 1) >= rank() - 1) return b_.Reshape(value, Permuted(shape));
    if (const Node maker = value.producer();
        value.rank() == rank() && ops::IsA(maker, kTranspose)) {
      if (const auto first = ops::ReadPermutation(maker); first.ok())
        return b_.Transpose(maker.input(0), Permuted(*first));
    }
    return b_.Transpose(b_.Reshape(value, shape), permutation_);
  }

  Value Emit(const Node& node, Values operands) {
    Attributes attributes = node.attributes();
    if (node.Is(kConcatenation, kGather)) {
      attributes.Set(opt::kAxis,
                     inverse_[NormalAxis(attributes.Get(opt::kAxis), rank()).value_or(0)]);
    }
    if (node.code() == kGather) operands.push_back(node.input(1));
    if (node.code() == kResizeNearestNeighbor)
      operands.push_back(b_.Ints({node.output().dim(1), operands[0].dim(2)}));
    if (node.code() == kSlice) {
      const auto slice = ops::ReadSlice(node);
      if (!slice.ok()) return b_.Fail(slice.status());
      operands.insert(operands.end(),
                      {b_.Ints(Permuted(slice->begin)), b_.Ints(Permuted(slice->count))});
    }
    if (node.code() == kPad) {
      const auto padding = ops::ReadPadding(node);
      if (!padding.ok()) return b_.Fail(padding.status());
      Dims amounts;
      for (const int64_t axis : permutation_)
        amounts.insert(amounts.end(), {padding->before[axis], padding->after[axis]});
      operands.push_back(b_.Ints({rank(), 2}, amounts));
    }
    return b_.Rebuild(node, operands, attributes);
  }

  Dims permutation_;
  Dims inverse_;
  Builder& b_;
  // Of the results of the ops that it has looked at.
  std::map<TensorId, bool> reaches_;
  std::map<TensorId, Value> rebuilt_;
};

Candidate CancelTransposes(const Node& transpose, Builder& b, const Request& /*request*/) {
  ASSIGN_OR_RETURN(Dims permutation, ops::ReadPermutation(transpose));
  const Value x = transpose.input(0);
  Region region(std::move(permutation), b);
  if (x.producer().code() == kTranspose || !region.Reaches(x))
    return Decline("no ops lie between it and an earlier transpose");
  return region.Rebuild(x);
}

}  // namespace

extern const Rewrite kCancelTransposes = {
    {"cancel-transposes", "Moves a transpose through elementwise ops, to merge it with another."},
    AnyOf<kTranspose>,
    CancelTransposes,
    kCleansUp};

}  // namespace litefit::rewrites
