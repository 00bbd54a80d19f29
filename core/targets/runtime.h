#pragma once

// A GPU runtime as data: one table of accepted ops, and its hazards.

#include <array>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <vector>

#include "absl/types/span.h"
#include "core/analysis/range.h"
#include "core/ops/versions.h"
#include "core/targets/op_view.h"
#include "core/targets/target.h"

namespace litefit::targets {

class TypeSet {
 public:
  constexpr TypeSet(std::initializer_list<Type> types) {
    for (const Type type : types) bits_ |= Bit(type);
  }
  constexpr TypeSet operator|(TypeSet other) const {
    other.bits_ |= bits_;
    return other;
  }
  constexpr bool Has(Type type) const { return (bits_ & Bit(type)) != 0; }

 private:
  static constexpr uint64_t Bit(Type type) {
    const auto number = static_cast<uint8_t>(type);
    return number < 64 ? uint64_t{1} << number : 0;
  }

  uint64_t bits_ = 0;
};

// Gives the rule by which the op is refused, or null.
using Check = const Rule* (*)(const OpView&);

inline constexpr int32_t kAnyVersion = std::numeric_limits<int32_t>::max();

// One row of a runtime's table.
struct AcceptedOp {
  OpCode code;
  int32_t max_version;
  // Of runtime tensors. Constants may have any type.
  TypeSet input_types;
  TypeSet output_types;
  std::array<Check, 3> checks;
};

struct Hazard {
  const Rule& rule;
  bool (*applies)(const OpView&);
  // It is asked about these ops alone. Null for all.
  bool (*concerns)(OpCode) = nullptr;
};

// A table of hazards, sorted by the ops that they concern.
class Hazards {
 public:
  Hazards() = default;
  // The tables must outlive it.
  Hazards(std::initializer_list<absl::Span<const Hazard>> tables);

  // These hazards, less those of the `dropped` rules, and with the `added` table.
  Hazards Changed(absl::Span<const Rule* const> dropped, absl::Span<const Hazard> added) const;

  // Adds the rules of those that apply to the op.
  void Find(const OpView& op, BrokenRules& broken) const;

 private:
  void Add(absl::Span<const Hazard> table);

  // The last is for every higher code.
  std::vector<std::vector<const Hazard*>> by_code_ = {{}};
};

using RowsByCode = std::vector<const AcceptedOp*>;

// `table` must outlive the result.
RowsByCode Index(absl::Span<const AcceptedOp> table, RowsByCode earlier = {});

struct Runtime {
  // Null for an op that the runtime has no kernel for.
  const AcceptedOp* Row(OpCode code) const {
    return static_cast<size_t>(code) < rows.size() ? rows[static_cast<size_t>(code)] : nullptr;
  }
  // This runtime, but for the rows that `changed` replaces or adds, and the ops that it lacks.
  Runtime With(absl::Span<const AcceptedOp> changed, absl::Span<const OpCode> lacking = {}) const;

  Identity identity;
  ops::Interpreter interpreter = ops::Interpreter::kNative;
  RowsByCode rows;
  // Made of every op that the table lists. May be null.
  Check common_check = nullptr;
  // These apply to ops on the GPU.
  Hazards hazards;
  // These apply to every op, wherever it is placed.
  Hazards load_hazards;
  // What a signature breaks that lacks an input or output of its subgraph. May be null.
  const Rule* incomplete_signature = nullptr;
  // What a model breaks that leaves any op to the CPU. May be null.
  const Rule* op_on_cpu = nullptr;
  // The same, for a model with the signatures that LiteRT-LM runs.
  const Rule* op_of_language_model_on_cpu = nullptr;
  // Of a tensor that crosses between the CPU and the GPU. May be null.
  bool (*miscopies)(const Tensor&) = nullptr;
  // Whether it claims ops of this kind, and then fails on nearly all. May be null.
  bool (*lacks_kernel)(OpCode) = nullptr;
  // Of a composite op. May be null.
  bool (*needs_whole)(const OpView&) = nullptr;
  Limits limits;
  // Whether reshapes in a row become one, which is dropped if it does nothing.
  bool merges_reshapes = false;
  bool fuses_layer_norms = true;
  // From this many rows on, a SOFTMAX takes two kernels.
  int64_t long_softmax_rows = kHuge;
  // Those of a FULLY_CONNECTED and of an EMBEDDING_LOOKUP.
  bool keeps_weights_quantized = false;
  // Whether only a tensor of the same layout gets the memory of one that is no longer needed.
  bool reuses_by_layout = false;
  // What it holds on the GPU for any model.
  int64_t own_gpu_bytes = 0;
  // The spare channels of a tensor that comes from the CPU.
  Interval uploaded_spare;
  // Whether DEPTH_TO_SPACE and SPACE_TO_DEPTH write zeros there.
  bool blocks_clear_spare = true;
  // Whether SOFTMAX writes the share of whatever they hold.
  bool softmax_leaves_spare = false;
  // Whether a layer writes its input times 0 there, which is NaN unless that is finite.
  bool layers_leave_nan = false;
};

const Runtime& MldriftWeb();
const Runtime& MldriftNative();
const Runtime& MldriftNative21();
// The web build's placement, with the hazards of both.
const Runtime& Mldrift();
const Runtime& Classic();
const Runtime& ClassicOpenGl();
const Runtime& ClassicMetal();
// The releases that Android apps get from Maven.
const Runtime& OpenCl216();
const Runtime& OpenGl216();
const Runtime& OpenCl212();
const Runtime& OpenGl212();
// OpenCL, with OpenGL as its fallback.
Runtime OnAndroid(const Runtime& opencl, const Runtime& opengl, absl::string_view name);
// OpenCL's placement and cost, within OpenGL's limits.
const Runtime& MediaPipeAndroid();
const Runtime& MediaPipeOpenGl();
const Runtime& MediaPipeIos();
const Runtime& LitertLm();

// The OpenGL back end of the same release.
Runtime OnOpenGl(const Runtime& opencl, const Identity& identity);

// The rule by which the op's runtime leaves it on the CPU; null if it is accepted.
const Rule* Refusal(const OpView& op);

// Adds the rules that an op on the GPU breaks.
void AddGpuHazards(const OpView& op, BrokenRules& broken);

// The parts from which the runtimes are put together.
bool ClassicMiscopies(const Tensor& tensor);
absl::Span<const Hazard> ClassicHazards();

// A hazard of the back ends other than OpenCL.
bool EdgeType(const OpView& op);

// Of both builds of the accelerator.
absl::Span<const Hazard> MldriftHazards();
absl::Span<const Hazard> MldriftLoadHazards();

// Of one build alone.
absl::Span<const Hazard> NativeHazards();
absl::Span<const Hazard> NativeLoadHazards();
absl::Span<const Hazard> WebHazards();

}  // namespace litefit::targets
