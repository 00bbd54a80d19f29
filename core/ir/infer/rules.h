#pragma once

// The shape rules, one file for each family of ops.

#include <utility>

#include "absl/status/statusor.h"
#include "core/ir/infer.h"
#include "core/ir/infer/inputs.h"

namespace litefit::ir::infer {

using Outputs = absl::StatusOr<InferredOutputs>;

struct Rule {
  // Null if the op is of another family.
  Outputs (*infer)(const Inputs& in) = nullptr;
  // So many inputs are there when `infer` is called.
  int required_inputs = 1;
};

Rule ElementwiseRule(OpCode code);
Rule ReshapeRule(OpCode code);
Rule MovementRule(OpCode code);
Rule IndexingRule(OpCode code);
Rule ReductionRule(OpCode code);
Rule GeneratorRule(OpCode code);
Rule SpatialRule(OpCode code);
Rule MatrixRule(OpCode code);

// A RESHAPE to a static shape needs to know nothing of its data.
std::optional<Inferred> ReshapeOfUnranked(const Inputs& in);

inline Outputs One(Type type, Dims shape) {
  InferredOutputs outputs;
  outputs.push_back({type, std::move(shape)});
  return outputs;
}

inline Outputs LikeFirstInput(const Inputs& in) { return One(in.type(0), in.shape(0)); }

// The type that an option such as "out_type" names. Its default of 0 is never valid for an index.
inline Type IndexType(const Inputs& in, absl::string_view option) {
  const int64_t named = in.option(option);
  return named != 0 ? static_cast<Type>(named) : in.OutputType(Type::kI32);
}

}  // namespace litefit::ir::infer
