#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "core/ir/constant_budget.h"
#include "core/ir/formula.h"
#include "core/ir/graph.h"
#include "core/ir/value.h"
#include "core/ops/ir_names.h"

namespace litefit::ops {

// Adds ops to a graph, with their shapes inferred and the lowest versions that run on the CPU.
//
// Errors are sticky: after the first, every method returns an empty Value and adds nothing, so a
// formula can be written in one piece and status() read once. The caller undoes a failed run of
// edits with Graph::Undo.
class Builder {
 public:
  struct Replacement {
    Value old_value;
    Value new_value;
  };

  // New ops run at the position of `anchor`, stem from its origin, and name their results after it.
  Builder(Graph& graph, OpId anchor, ConstantBudget& budget);

  const absl::Status& status() const { return status_; }
  const Graph& graph() const { return graph_; }
  // Records the first error.
  Value Fail(absl::Status error);

  // Constants.

  // Call this before computing a constant whose size a model can choose.
  absl::Status Reserve(int64_t bytes);
  Value Constant(Tensor tensor);
  // A one-dimensional int32 constant.
  Value Ints(DimSpan values);
  Value Ints(DimSpan shape, absl::Span<const int64_t> values, Type type = Type::kI32);
  Value Scalar(Type type, double value);
  Value Floats(DimSpan shape, absl::Span<const double> values);
  // These two reserve their bytes. The elements count up from `first`, by `step`.
  Value Count(DimSpan shape, Type type, double first = 0, double step = 1);
  Value Filled(DimSpan shape, double value) { return Count(shape, Type::kF32, value, 0); }

  // Any op.

  // The results have the quantisation of the first input whose type they share.
  Values EmitAll(OpCode code, absl::Span<const Value> inputs, Attributes attributes = {});
  Value Emit(OpCode code, absl::Span<const Value> inputs, Attributes attributes = {});
  Value Emit(const ir::Formula& formula);
  // The result has the type and quantisation of `like`.
  Value EmitAs(const Tensor& like, OpCode code, absl::Span<const Value> inputs,
               Attributes attributes = {});
  // For an op that the caller folds at once, and for which the CPU need have no kernel.
  Value EmitUnchecked(OpCode code, absl::Span<const Value> inputs, Attributes attributes);
  // The same op on other inputs. Its results keep their types and quantisation.
  Values RebuildAll(const Node& node, absl::Span<const Value> inputs,
                    std::optional<Attributes> attributes = std::nullopt);
  Value Rebuild(const Node& node, absl::Span<const Value> inputs,
                std::optional<Attributes> attributes = std::nullopt) {
    return RebuildAll(node, inputs, std::move(attributes)).front();
  }
  // Gives the new op that makes `result` another version than the one that it needs.
  Value WithVersion(Value result, int32_t version);

  // Names a new result, and records what is known of its values.
  void Describe(Value result, std::string name, const ir::Bounds& bounds);

  // Common ops. Where one would do nothing, it returns its input.

  // Looks through earlier reshapes, and reshapes a constant or a dequantised one with no op.
  // At most one dimension may be unknown.
  Value Reshape(Value x, DimSpan shape);
  // Each to the shape of that result of `node`.
  Values ReshapeAll(Values results, const Node& node);
  // Always a RESHAPE op of its own.
  Value Copy(Value x, DimSpan shape);
  Value Flatten(Value x) { return Reshape(x, {x.element_count()}); }
  // Adds leading 1s.
  Value Lift(Value x, int rank) { return Reshape(x, WithRank(x.shape(), rank)); }
  Value Transpose(Value x, DimSpan permutation);
  // A size of kUnknown takes the rest of the axis.
  Value Slice(Value x, DimSpan begin, DimSpan size);
  Value SliceAxis(Value x, int axis, int64_t begin, int64_t size);
  // `count` elements of each axis, kUnknown for all that are left. A SLICE if every stride is 1.
  Value StridedSlice(Value x, DimSpan begin, DimSpan stride, DimSpan count);
  Value Concat(absl::Span<const Value> parts, int axis);
  // At most `most` parts that join to the same, each joined from no more at a time.
  Values Grouped(Values parts, int axis, size_t most);
  Value Tile(Value x, DimSpan multiples);
  // As TILE, which GPU runtimes have. An axis that grows must have a static size.
  Value BroadcastTo(Value x, DimSpan shape);
  Value Gather(Value table, Value indices, int axis);
  Value Cast(Value x, Type type);
  // With zeros.
  Value PadAxis(Value x, int axis, int64_t before, int64_t after);

  Value Clamp(Value x, double least, double most) { return Emit(Min(Max(x, least), most)); }
  Value Reduce(OpCode code, Value x, DimSpan axes, bool keep_dims = true);

  // Putting new values to use.

  // Takes effect at Commit. The two must agree in type, quantisation and shape.
  void Replace(Value old_value, Value new_value);
  absl::Span<const Replacement> replacements() const { return replacements_; }
  // Makes the replacements, keeping the old tensors and their names where it can, and removes the
  // ops that are then unused. Values that were replaced must not be used afterwards.
  absl::Status Commit();

 private:
  // Infers the op's results, adds them and the op. `likes` has one tensor per result, or none.
  Values Add(Op op, absl::Span<const Value> inputs, absl::Span<const Tensor* const> likes,
             bool must_know_version);
  absl::StatusOr<TensorIds> AddResults(Op& op, absl::Span<const Tensor* const> likes);
  Value ReshapeConstant(Value constant, DimSpan shape);
  TensorId AddNamed(Tensor tensor);

  Graph& graph_;
  const Op& anchor_;
  ConstantBudget& budget_;
  const Graph::Mark start_;
  absl::Status status_;
  std::vector<Replacement> replacements_;
};

}  // namespace litefit::ops
