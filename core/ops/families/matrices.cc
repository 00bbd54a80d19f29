// Matrix products and transforms.

#include <bit>
#include <utility>

#include "core/ops/family.h"
#include "core/ops/weights.h"

namespace litefit::ops {
namespace {

// A quantised product may come out wider than it went in.
Type ProductType(const Inputs& in) {
  return IsFloat(in.type(0)) ? in.type(0) : in.OutputType(in.type(0));
}

Outputs FullyConnectedShape(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectRank(1, 2));
  if (in.option(opt::kWeightsFormat) != 0) return in.Undecided("the weights are shuffled");
  const int64_t units = in.shape(1)[0];
  const int64_t width = in.shape(1)[1];
  if (in.has(2) && !MayEqual(ElementCount(in.shape(2)), units)) return in.RejectShapes(1, 2);
  Dims shape = in.shape(0);
  if (in.option(opt::kKeepNumDims)) {
    if (shape.empty() || !MayEqual(shape.back(), width)) return in.RejectShapes(0, 1);
    shape.back() = units;
    return One(ProductType(in), std::move(shape));
  }
  const int64_t count = ElementCount(shape);
  if (width == 0 || (count >= 0 && width > 0 && count % width != 0)) return in.RejectShapes(0, 1);
  return One(ProductType(in), {count < 0 || width < 0 ? kUnknown : count / width, units});
}

Outputs BatchMatmulShape(const Inputs& in) {
  if (in.rank(0) < 2 || in.rank(1) < 2) return in.RejectShapes(0, 1);
  const DimSpan left = in.shape(0);
  const DimSpan right = in.shape(1);
  const int adjoint_left = in.option(opt::kAdjX) ? 1 : 0;
  const int adjoint_right = in.option(opt::kAdjY) ? 1 : 0;
  const std::optional<Dims> batch =
      Broadcast(left.first(left.size() - 2), right.first(right.size() - 2));
  if (!batch || !MayEqual(left.last(2)[1 - adjoint_left], right.last(2)[adjoint_right])) {
    return in.RejectShapes(0, 1);
  }
  return One(ProductType(in),
             Concat({*batch, {left.last(2)[adjoint_left], right.last(2)[1 - adjoint_right]}}));
}

Outputs MatrixDiagShape(const Inputs& in) {
  if (in.rank(0) == 0) return in.Reject("a scalar is no diagonal");
  return One(in.type(0), Concat({in.shape(0), {in.shape(0).back()}}));
}

Outputs Rfft2dShape(const Inputs& in) {
  ASSIGN_OR_RETURN(const Dims lengths, in.SizeList(1));
  if (in.rank(0) < 2 || lengths.size() != 2) return in.RejectShapes(0, 1);
  const int64_t bins = lengths[1] < 0 ? kUnknown : lengths[1] / 2 + 1;
  return One(Type::kComplex64,
             Concat({DimSpan(in.shape(0)).first(in.rank(0) - 2), {lengths[0], bins}}));
}

Version FullyConnectedVersion(const Operands& op) {
  if (!WeightsFit(op.in(0), op.in(1), op.in(2), op.has(2))) return std::nullopt;
  if (op.option(opt::kWeightsFormat) != 0) return std::nullopt;
  if (IsHybrid(op) && HasScalePerChannel(op.in(1))) return 12;
  if (op.in(0).type == Type::kI16 && op.option(opt::kQuantizedBiasType) != 0) return 11;
  if (IsHybrid(op) && op.option(opt::kAsymmetricQuantizeInputs)) return 9;
  if (op.in(1).sparsity) return 8;
  if (op.count() == 2) return 6;
  if (op.option(opt::kKeepNumDims)) return 5;
  return IsHybrid(op) ? 3 : 1;
}

Version BatchMatmulVersion(const Operands& op) {
  if (IsHybrid(op)) {
    return If(HasOneScale(op.in(1)), op.option(opt::kAsymmetricQuantizeInputs) ? 4 : 1);
  }
  return If(op.in(1).type == op.in(0).type && (!IsNarrow(op.in(1)) || HasOneScale(op.in(1))));
}

Element Product(Element a, Element b) { return a && b ? Element(*a * *b) : std::nullopt; }

Support FullyConnectedSupport(const Node& node) {
  const Value weights = node.input(1);
  const bool plain = weights.rank() == 2 && node.option(opt::kWeightsFormat) == 0 &&
                     (!node.input(2) || ElementCount(node.input(2).sizes()) == weights.sizes()[0]);
  return plain ? SumSupport(node) : Support::kNone;
}

Reader FullyConnectedReader(const Node& node, int /*slot*/, const Sources& inputs) {
  const Reader& x = inputs(node.input(0));
  const Reader& weights = inputs(node.input(1));
  const Reader* bias = node.input(2) ? &inputs(node.input(2)) : nullptr;
  const int64_t units = node.input(1).sizes()[0];
  const int64_t depth = node.input(1).sizes()[1];
  return {[=, &x, &weights](int64_t index) -> Element {
            const Element total = Sum(0, depth, [&](int64_t k) {
              return Product(x.at(index / units * depth + k),
                             weights.at(index % units * depth + k));
            });
            const Element offset = bias != nullptr ? bias->at(index % units) : 0.0;
            return total && offset ? Finish(node, *total + *offset) : std::nullopt;
          },
          Times(MoreWork(x.work, weights.work), depth)};
}

// One side of a BATCH_MATMUL, as matrices of [lines, depth] broadcast over the result's batch.
class Matrices {
 public:
  Matrices(const Reader& source, DimSpan shape, bool depth_last, DimSpan batch)
      : depth_(shape[shape.size() - (depth_last ? 1 : 2)]),
        lines_(shape[shape.size() - (depth_last ? 2 : 1)]),
        depth_last_(depth_last),
        all_(BroadcastReader(source, shape, Concat({batch, shape.last(2)}))) {}

  int64_t depth() const { return depth_; }
  int64_t lines() const { return lines_; }
  int64_t work() const { return all_.work; }
  Element At(int64_t matrix, int64_t line, int64_t k) const {
    return all_.at(matrix * lines_ * depth_ +
                   (depth_last_ ? line * depth_ + k : k * lines_ + line));
  }

 private:
  int64_t depth_;
  int64_t lines_;
  bool depth_last_;
  Reader all_;
};

Reader BatchMatmulReader(const Node& node, int /*slot*/, const Sources& inputs) {
  DimSpan batch = node.output().sizes();
  batch.remove_suffix(2);
  const auto side = [&](int slot, bool depth_last) {
    return Matrices(inputs(node.input(slot)), node.input(slot).sizes(), depth_last, batch);
  };
  const Matrices left = side(0, !node.option(opt::kAdjX));
  const Matrices right = side(1, node.option(opt::kAdjY));
  return {[=](int64_t index) {
            const int64_t row = index / right.lines();
            const int64_t matrix = row / left.lines();
            const Element total = Sum(0, left.depth(), [&](int64_t k) {
              return Product(left.At(matrix, row % left.lines(), k),
                             right.At(matrix, index % right.lines(), k));
            });
            return total ? Finish(node, *total) : total;
          },
          Times(MoreWork(left.work(), right.work()), left.depth())};
}

int64_t BatchMatmulProducts(const Node& node) {
  return Times(ElementCount(node.output().sizes()),
               SizeAlong(node.input(0), node.option(opt::kAdjX) ? -2 : -1));
}

// A complex product for each result and each halving of the length.
int64_t FourierProducts(const Node& node) {
  const Value result = node.output();
  const auto length = static_cast<uint64_t>(Times(SizeAlong(result, -2), SizeAlong(result, -1)));
  return Times(ElementCount(result.sizes()), int64_t{4} * static_cast<int>(std::bit_width(length)));
}

// clang-format off
constexpr OpDef kDefs[] = {
    {.code = kBatchMatmul, .operands = 2, .shape = BatchMatmulShape,
     .versions = {.f32 = 1, .i8 = 2, .i16 = 3}, .scales = Scales::kNeeded, .max_rank = 5,
     .version_by_operands = BatchMatmulVersion,
     .evaluator = {SumSupport, BatchMatmulReader}, .multiply_adds = BatchMatmulProducts},
    {.code = kFullyConnected, .operands = 2, .shape = FullyConnectedShape,
     .versions = {.f32 = 1, .u8 = 1, .i8 = 4, .i16 = 7}, .scales = Scales::kNeeded,
     .version_by_operands = FullyConnectedVersion,
     .evaluator = {FullyConnectedSupport, FullyConnectedReader},
     .multiply_adds = ProductsByFilter<0>},
    {.code = kMatrixDiag, .shape = MatrixDiagShape},
    {.code = kMatrixSetDiag, .operands = 2, .shape = LikeFirstInput},
    {.code = kRfft2d, .operands = 2, .shape = Rfft2dShape, .sized_by = Slots(1),
     .multiply_adds = FourierProducts},
};
// clang-format on

}  // namespace

absl::Span<const OpDef> MatricesOps() { return kDefs; }

}  // namespace litefit::ops
