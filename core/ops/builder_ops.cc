// The builder's shorthands for common ops.

#include <algorithm>

#include "core/base/status.h"
#include "core/ops/builder.h"
#include "core/ops/infer.h"
#include "core/ops/options.h"
#include "core/ops/traits.h"

namespace litefit::ops {
namespace {

// A tensor can have thousands of readers, and each may be rewritten.
constexpr size_t kReadersSearched = 8;

bool AllEqual(DimSpan values, int64_t expected) {
  return std::ranges::all_of(values, [expected](int64_t value) { return value == expected; });
}

// Whether a reshape to `shape` leaves x as it is at every size.
bool HasShape(Value x, DimSpan shape) {
  return !x.tensor().unranked && DimSpan(x.shape()) == shape && UnknownDims(shape) <= 1;
}

// The axis of `shape` along which the tensor's scales would run.
std::optional<int> AxisOfScales(const Tensor& tensor, DimSpan shape) {
  const Quantization& scaling = *tensor.quantization;
  if (scaling.opaque || scaling.axis < 0 || scaling.axis >= tensor.rank()) return std::nullopt;
  const int64_t outer = ElementCount(DimSpan(tensor.shape).first(scaling.axis));
  for (int axis = 0; axis < Rank(shape); ++axis) {
    if (shape[axis] == tensor.shape[scaling.axis] && ElementCount(shape.first(axis)) == outer)
      return axis;
  }
  return std::nullopt;
}

bool IsReshapeable(Value constant, DimSpan shape) {
  const Tensor& tensor = constant.tensor();
  return tensor.constant && !tensor.external && !tensor.sparsity &&
         (!tensor.quantization || tensor.quantization->per_tensor() || AxisOfScales(tensor, shape));
}

// `shape` with x's placeholders as numbers, if it only adds or removes axes of size 1.
std::optional<Dims> WithPlaceholders(Value x, DimSpan shape) {
  const Dims written = x.tensor().written_shape();
  if (!IsStatic(written)) return std::nullopt;
  Dims sizes(shape.begin(), shape.end());
  int axis = 0;
  for (int64_t& size : sizes) {
    if (size == 1) continue;
    while (axis < x.rank() && written[axis] == 1) ++axis;
    if (axis == x.rank() || x.dim(axis) != size) return std::nullopt;
    size = written[axis++];
  }
  return sizes;
}

// The result of a plain RESHAPE of x to `shape`, if one of x's latest readers is that.
Value ExistingReshape(const Graph& graph, Value x, DimSpan shape) {
  if (!x) return {};
  const absl::Span<const OpId> readers = graph.consumers(x.id());
  for (const OpId id : readers.last(std::min(readers.size(), kReadersSearched))) {
    const Node node(graph, id);
    if (node.code() == kReshape && node.op().version == 1 && node.input(0) == x &&
        node.input(1).is_constant() && node.input(1).type() == Type::kI32 &&
        HasShape(node.output(), shape) && !node.output().is_graph_output() &&
        SameQuantization(node.output(), x) && IsUnderstood(node)) {
      return node.output();
    }
  }
  return {};
}

}  // namespace

Value Builder::ReshapeConstant(Value constant, DimSpan shape) {
  if (ElementCount(shape) != constant.element_count()) {
    return Fail(BadInput(ToString(constant.shape()), " cannot become ", ToString(shape)));
  }
  Tensor view = constant.tensor();
  if (view.quantization && !view.quantization->per_tensor()) {
    const std::optional<int> axis = AxisOfScales(view, shape);
    if (!axis) return Fail(BadInput("the scales have no axis in ", ToString(shape)));
    Quantization scaling = *view.quantization;
    scaling.axis = *axis;
    if (scaling.axis != view.quantization->axis)
      view.quantization = std::make_shared<Quantization>(std::move(scaling));
  }
  view.set_shape(shape);
  view.extras = nullptr;
  return Constant(std::move(view));
}

Value Builder::Reshape(Value x, DimSpan shape) {
  if (HasShape(x, shape)) return x;
  for (Node maker = x.producer(); IsReshape(maker.code()); maker = x.producer()) {
    const Value source = maker.input(0);
    // A declared size that inference cannot see would be lost with the reshape that declares it.
    const bool as_exact = source.unknown_dims() == 0 || x.unknown_dims() > 0;
    if (!as_exact || !IsUnderstood(maker) || !SameQuantization(source, x)) break;
    x = source;
    if (HasShape(x, shape)) return x;
  }
  const Value stored = StoredConstant(x);
  if (!IsStatic(shape) || !IsReshapeable(stored, shape)) {
    const Value existing = ExistingReshape(graph_, x, shape);
    return existing ? existing : Copy(x, shape);
  }
  const Value view = ReshapeConstant(stored, shape);
  return stored == x ? view : Rebuild(x.producer(), {view});
}

Value Builder::Copy(Value x, DimSpan shape) {
  if (UnknownDims(shape) > 1) {
    if (const std::optional<Dims> sizes = WithPlaceholders(x, shape))
      return Emit(kReshape, {x, Ints(*sizes)});
    return Fail(BadInput("a reshape cannot leave two dimensions unknown"));
  }
  if (!IsStatic(shape) && ElementCount(shape) == 0) {
    return Fail(BadInput("a reshape cannot find a dimension of an empty tensor"));
  }
  return Emit(kReshape, {x, Ints(shape)});
}

Value Builder::Transpose(Value x, DimSpan permutation) {
  if (Rank(permutation) == x.rank() && std::ranges::is_sorted(permutation)) return x;
  return Emit(kTranspose, {x, Ints(permutation)});
}

Value Builder::Slice(Value x, DimSpan begin, DimSpan size) {
  const auto takes_all = [](int64_t taken, int64_t dim) { return taken < 0 || taken == dim; };
  if (AllEqual(begin, 0) && std::ranges::equal(size, x.shape(), takes_all)) return x;
  return Emit(kSlice, {x, Ints(begin), Ints(size)});
}

Value Builder::SliceAxis(Value x, int axis, int64_t begin, int64_t size) {
  const std::optional<int> normal = NormalAxis(axis, x.rank());
  if (!normal) return Fail(BadInput(ToString(x.shape()), " has no axis ", axis));
  Dims begins(x.rank(), 0);
  Dims sizes = x.shape();
  begins[*normal] = begin;
  sizes[*normal] = size;
  return Slice(x, begins, sizes);
}

Value Builder::StridedSlice(Value x, DimSpan begin, DimSpan stride, DimSpan count) {
  if (Rank(begin) != x.rank() || Rank(stride) != x.rank() || Rank(count) != x.rank()) {
    return Fail(BadInput("a slice needs one range per axis"));
  }
  Dims steps(stride.begin(), stride.end());
  Dims end(x.rank(), 0);
  int64_t begin_mask = 0;
  int64_t end_mask = 0;
  for (int axis = 0; axis < std::min(x.rank(), 31); ++axis) {
    if (count[axis] == 0 || count[axis] == 1) steps[axis] = 1;
    const int64_t stop = begin[axis] + (count[axis] - 1) * steps[axis] + (steps[axis] > 0 ? 1 : -1);
    const bool open_ended = count[axis] < 0 || stop < 0;
    const bool whole = begin[axis] == 0 && steps[axis] == 1 && count[axis] == x.dim(axis);
    end[axis] = open_ended ? 0 : stop;
    if (whole) begin_mask |= int64_t{1} << axis;
    if (whole || open_ended) end_mask |= int64_t{1} << axis;
  }
  if (AllEqual(steps, 1)) return Slice(x, begin, count);
  return Emit(kStridedSlice, {x, Ints(begin), Ints(end), Ints(steps)},
              {opt::kBeginMask(begin_mask), opt::kEndMask(end_mask)});
}

Value Builder::Concat(absl::Span<const Value> parts, int axis) {
  if (parts.size() == 1) return parts.front();
  return Emit(kConcatenation, parts, {opt::kAxis(axis)});
}

Values Builder::Grouped(Values parts, int axis, size_t most) {
  while (parts.size() > most) {
    const Values all = std::exchange(parts, {});
    for (size_t first = 0; first < all.size(); first += most)
      parts.push_back(Concat(absl::MakeConstSpan(all).subspan(first, most), axis));
  }
  return parts;
}

Value Builder::Tile(Value x, DimSpan multiples) {
  return AllEqual(multiples, 1) ? x : Emit(kTile, {x, Ints(multiples)});
}

Value Builder::BroadcastTo(Value x, DimSpan shape) {
  const Dims from = WithRank(x.shape(), Rank(shape));
  if (!status_.ok() || from.size() != shape.size()) return Fail(Bug("a broadcast lowers the rank"));
  Dims multiples(shape.size(), 1);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (from[axis] == shape[axis]) continue;
    if (from[axis] != 1 || shape[axis] < 0) return Fail(BadInput("a broadcast size is dynamic"));
    multiples[axis] = shape[axis];
  }
  return Tile(Reshape(x, from), multiples);
}

Value Builder::Gather(Value table, Value indices, int axis) {
  return Emit(kGather, {table, indices}, {opt::kAxis(axis)});
}

Value Builder::PadAxis(Value x, int axis, int64_t before, int64_t after) {
  if (!x || (before == 0 && after == 0)) return x;
  Dims amounts(size_t{2} * x.rank(), 0);
  amounts[size_t{2} * axis] = before;
  amounts[size_t{2} * axis + 1] = after;
  return Emit(kPad, {x, Ints({x.rank(), 2}, amounts)});
}

Value Builder::Emit(const ir::Formula& formula) {
  if (formula.operands.empty())
    return formula.number ? Scalar(Type::kF32, *formula.number) : formula.value;
  Values operands;
  for (const ir::Formula& operand : formula.operands) operands.push_back(Emit(operand));
  return Emit(formula.code, operands);
}

Value Builder::Floats(DimSpan shape, absl::Span<const double> values) {
  return Constant(MakeNumbers(Type::kF32, shape, values));
}

Value Builder::Count(DimSpan shape, Type type, double first, double step) {
  if (!Reserve(ElementCount(shape) * ByteWidth(type)).ok()) return {};
  std::string bytes(ElementCount(shape) * ByteWidth(type), '\0');
  for (int64_t index = 0; index < ElementCount(shape); ++index)
    ir::StoreNumber(type, first + step * static_cast<double>(index), bytes.data(), index);
  return Constant(MakeConstant(type, shape, Buffer::Own(std::move(bytes))));
}

Values Builder::ReshapeAll(Values results, const Node& node) {
  for (size_t slot = 0; Value& result : results)
    result = Reshape(result, node.output(slot++).shape());
  return results;
}

Value Builder::Cast(Value x, Type type) {
  return x.type() == type ? x : EmitAs({.type = type}, kCast, {x});
}

Value Builder::Reduce(OpCode code, Value x, DimSpan axes, bool keep_dims) {
  return Emit(code, {x, Ints(axes)}, {opt::kKeepDims(keep_dims)});
}

}  // namespace litefit::ops
