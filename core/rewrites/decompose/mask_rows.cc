// The size of what WHERE picks depends on data, which fails a whole model. If the picked rows are
// only summed, or put back in their places, all rows can be computed and the others then left out.
//
//   SUM(f(GATHER(x, WHERE(mask))))  =>  SUM(SELECT_V2(mask, f(x), 0))

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

// The ops at which the sizes are static again.
absl::StatusOr<std::vector<Node>> FindEnds(const Node& where) {
  std::vector<Node> ends;
  std::vector<Value> open = {where.output()};
  absl::flat_hash_set<OpId> seen;
  while (!open.empty()) {
    const Value value = open.back();
    open.pop_back();
    if (value.is_graph_output())
      return DeclineAloud("the size of an output depends on data, so no static form exists");
    for (const Node& user : value.users()) {
      if (!seen.insert(user.id()).second) continue;
      if (seen.size() > ir::kMaxFanOut || !ops::IsUnderstood(user) || user.outputs().size() != 1)
        return Decline("what reads it is not understood");
      user.output().is_static() ? ends.push_back(user) : open.push_back(user.output());
    }
  }
  return ends;
}

class Masker {
 public:
  Masker(const Node& where, Builder& b) : places_(where.output()), mask_(where.input(0)), b_(b) {}

  Value Replacement(const Node& end) {
    const DimSpan shape = end.output().shape();
    if (end.code() == kScatterNd && ArePlaces(end.input(0), 2) && StartsLikeMask(shape))
      return b_.Reshape(Masked(AllRows(end.input(1))), shape);
    if (!end.Is(kSum, kMean)) return Refuse(end);
    const Value rows = AllRows(end.input(0));
    if (!b_.status().ok()) return {};
    const Value total = b_.Emit(end.code(), {Masked(rows), end.input(1)}, end.attributes());
    if (end.code() == kSum) return total;
    const Value flags = b_.Cast(b_.Reshape(mask_, {1, 1, 1, mask_.element_count()}), Type::kF32);
    const Value share = b_.Reduce(kMean, flags, {3});
    return b_.Emit(total / b_.Reshape(share, Dims(shape.size(), 1)));
  }

 private:
  Value Refuse(const Node& node) {
    return b_.Fail(DeclineAloud(
        absl::StrCat(DisplayName(node.op()), " reads a tensor whose size depends on data")));
  }

  bool StartsLikeMask(DimSpan shape) const {
    return shape.subspan(0, mask_.rank()) == DimSpan(mask_.shape());
  }

  // Whether `indices` is the result of WHERE, as a list of coordinates or as a flat one.
  bool ArePlaces(Value indices, int rank) const {
    if (indices.rank() != rank || (rank == 1 ? 1 : indices.dim(1)) != mask_.rank()) return false;
    while (ops::IsReshape(indices.producer().code()) ||
           (indices.producer().code() == kCast && indices.type() == Type::kI32))
      indices = indices.producer().input(0);
    return indices == places_;
  }

  bool Picks(const Node& node) const {
    const bool by_row =
        node.code() == kGather && node.option(opt::kAxis) == 0 && node.option(opt::kBatchDims) == 0;
    return (by_row || node.code() == kGatherNd) && ArePlaces(node.input(1), by_row ? 1 : 2) &&
           node.input(0).is_static() && StartsLikeMask(node.input(0).shape());
  }

  // Whether each row of the result follows from that row of the operands alone.
  static bool WorksByRow(const Node& node) {
    const int rank = node.output().rank();
    const auto is_by_row = [&](Value x) {
      return x.is_static() ? x.rank() < rank || x.dim(0) == 1 : x.rank() == rank;
    };
    if (node.code() == kFullyConnected) {
      return node.input(0).rank() == rank && rank > 1 && node.input(1).is_static() &&
             node.input(0).dim(-1) == node.input(1).dim(-1);
    }
    if (node.code() == kSoftmax) return rank > 1;
    if (ops::IsReduction(node.code())) {
      const absl::StatusOr<std::vector<bool>> axes = ops::ReadReducedAxes(node);
      return axes.ok() && !axes->front();
    }
    return (ops::IsUnaryElementwise(node.code()) || ops::IsBinaryElementwise(node.code())) &&
           std::ranges::all_of(node.inputs(), is_by_row);
  }

  // What `picked` would be if the mask were true throughout.
  Value AllRows(Value picked) {
    if (const auto known = all_rows_.find(picked.id()); known != all_rows_.end())
      return known->second;
    const Node node = picked.producer();
    if (picked.type() != Type::kF32 || picked.unknown_dims() != 1 || picked.dim(0) != kUnknown ||
        !(Picks(node) || WorksByRow(node)))
      return Refuse(node);
    Dims shape = picked.shape();
    shape[0] = mask_.element_count();
    Values operands = node.inputs();
    if (Picks(node)) return all_rows_[picked.id()] = b_.Reshape(operands[0], shape);
    for (Value& operand : operands) {
      if (operand && !operand.is_static() && b_.status().ok()) operand = AllRows(operand);
    }
    return all_rows_[picked.id()] = b_.Rebuild(node, operands);
  }

  Value Masked(Value rows) {
    if (!b_.status().ok()) return {};
    Dims column(rows.rank(), 1);
    column[0] = mask_.element_count();
    return b_.Emit(kSelectV2, {b_.Reshape(mask_, column), rows, b_.Scalar(Type::kF32, 0)});
  }

  Value places_;
  Value mask_;
  Builder& b_;
  absl::flat_hash_map<TensorId, Value> all_rows_;
};

Candidate Apply(const Node& node, Builder& b, const Request& /*request*/) {
  const Value mask = node.input(0);
  if (mask.type() != Type::kBool || !mask.is_static() || mask.rank() == 0)
    return Decline("its condition is no mask of a fixed size");
  ASSIGN_OR_RETURN(const std::vector<Node> ends, FindEnds(node));
  Masker masker(node, b);
  for (const Node& end : ends) b.Replace(end.output(), masker.Replacement(end));
  return NewOutputs();
}

}  // namespace

extern const Rewrite kMaskRows = {
    {"mask-rows", "Computes all rows and masks them, where WHERE picked some.",
     Fidelity::kRounding},
    AnyOf<kWhere>,
    Apply,
    Repairs<rules::kDynamicTensor>(IsGeneral)};

}  // namespace litefit::rewrites
