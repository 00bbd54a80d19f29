#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/container/inlined_vector.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/ir/names.h"

namespace litefit::targets {

enum class Severity : uint8_t { kWarning, kRefused, kFatal, kWrong };

// Best first.
enum class Verdict : uint8_t { kFull, kPartial, kFails, kWrong };

// One reason for a finding. Rules are static, so a finding costs nothing to make.
struct Rule {
  enum Trait : uint16_t {
    // The fault lies in the values that fp16 holds, so no other layout mends it.
    kAboutHalf = 1 << 0,
    // A formula breaks it by its form, whatever ranges are given.
    kAboutAFormula = 1 << 1 | kAboutHalf,
    // Though it is about fp16, the values do not cross to the GPU once the op is on the CPU.
    kCpuHolds = 1 << 2,
    // It says nothing of its op's kind, and comes after the findings that cause it.
    kFollowsFromOthers = 1 << 3,
    // It is given once, at whichever op comes first.
    kSaidOnce = 1 << 4,
    // No copy of an operand or a result mends it.
    kSurvivesCopies = 1 << 5,
    // The op goes wrong whatever its neighbours are: with any numbers, or with a NaN.
    kAlwaysShows = 1 << 6,
    kShowsAsNan = 1 << 7,
    // It lies in the op's kind or types, not in the shapes or the order of its operands.
    kAboutTheOp = 1 << 8,
    // A hazard that many kinds of op share, so that any other form of one may mend it.
    kGeneral = 1 << 9,
    // No rewrite is made for this hazard. What is left is the last resort, or the source.
    kNoRepair = 1 << 10,
    // The model starts on a GPU that is set to fp32.
    kFailsOnlyInHalf = 1 << 11,
    // A warning of wrong values in any precision. Its guard is worth what one for fp16 is.
    kRisksValues = 1 << 12,
  };

  bool Is(Trait trait) const { return (traits & trait) == trait; }

  // Stable, and listed in docs/findings.md.
  absl::string_view id;
  Severity severity;
  // One sentence each. The second is for the model's author, and names no flag: only a trial shows
  // whether one helps.
  absl::string_view cause;
  absl::string_view source_change;
  unsigned traits = 0;
};

// Whether the rule makes a model fail or answer wrongly.
inline bool AnyRule(const Rule* /*rule*/) { return true; }
inline bool IsHazard(const Rule* rule) { return rule->severity >= Severity::kFatal; }
inline bool IsRefusal(const Rule* rule) { return rule->severity == Severity::kRefused; }
inline bool IsGeneral(const Rule* rule) { return IsRefusal(rule) || rule->Is(Rule::kGeneral); }
inline bool IsAboutHalf(const Rule* rule) { return rule->Is(Rule::kAboutHalf); }
inline bool IsAboutAFormula(const Rule* rule) { return rule->Is(Rule::kAboutAFormula); }
inline bool FollowsFromOthers(const Rule& rule) { return rule.Is(Rule::kFollowsFromOthers); }

template <const Rule&... kRules>
inline constexpr const Rule* kListOf[] = {&kRules...};

using BrokenRules = absl::InlinedVector<const Rule*, 2>;

// What the user says of the device.
struct Settings {
  // The GPU computes in fp16, in which whole numbers are exact only up to 2048.
  bool fp16 = true;
  std::vector<OpCode> denied_ops;
  // The bounds of the tensors follow from ranges that the user gave.
  bool has_ranges = false;
  bool has_measured_ranges = false;
  // A softmax that may itself give NaN counts as wrong, for a runtime that was not chosen.
  bool any_logits = false;
  // Of a model that fails, only the verdict is wanted.
  bool stops_at_failure = false;
  // The model lies in a .litertlm file, which nothing but LiteRT-LM loads.
  bool is_for_litert_lm = false;
  // That file keeps it from the GPU.
  bool stays_on_cpu = false;
};

// What a runtime cannot go beyond, for the rewrites that keep within that.
struct Limits {
  int max_rank = 4;
  // Of a layer's inputs, and of its outputs.
  int64_t weight_channels = std::numeric_limits<int32_t>::max();
  int64_t texture_side = std::numeric_limits<int32_t>::max();
  int64_t buffer_bytes = kHuge;
  // False if it leaves an output unwritten whose tensor is also an input or another output.
  bool shares_ports = true;
  // False if it allocates an output by the shape that the file stores.
  bool resizes_outputs = true;
  // Whether the CPU kernels that come with it gather from a float16 table.
  bool gathers_float16 = true;
  // False if it has kernels for indices, but only floats may reach them from the CPU.
  bool takes_index_inputs = true;
  // False if the first axis of every tensor must have size 1.
  bool takes_batches = true;
  // False if an op on the CPU ruins the model.
  bool shares_graph_with_cpu = true;
};

// The GPU holds a tensor in its own floats or in 32-bit integers, but keeps weights quantised.
int64_t GpuBytes(const Tensor& tensor, bool as_weights, const Settings& settings);

// An op's part in the GPU's share of the work: its multiply-adds and bytes moved. Reshapes, slices
// of everything and DEQUANTIZE of constants count for nothing.
double WorkOf(const Node& node);

// What one call of each signature costs, at the stored sizes, on the phone of phone.h.
struct Estimate {
  // After fusion, with those that copy tensors to the GPU and back.
  int64_t kernels = 0;
  // Those that are started by an op which only moves data.
  int64_t moving_kernels = 0;
  int64_t shaders = 0;
  int64_t gpu_bytes = 0;
  // How many subgraphs that are in no loop use the GPU.
  int64_t single_hand_offs = 0;
  // With the ops that stay on the CPU.
  double gpu_seconds = 0;
  // With every op on the CPU.
  double cpu_seconds = 0;
  // Of the file, without its metadata.
  int64_t stored_bytes = 0;
};

struct Finding {
  const Rule* rule = nullptr;
  int graph = 0;
  // kNoOp for a finding about no one op.
  OpId op = kNoOp;
};

// What a runtime does with a whole model.
struct Assessment {
  struct Placement {
    static constexpr int kRefused = -1;

    // False for the decomposition of an accepted composite op, which never runs.
    bool counted = true;
    // By OpId.
    std::vector<bool> on_gpu;
    // By OpId: the run of accepted ops that it is in, or kRefused. The longest goes to the GPU.
    std::vector<int> runs;
    // By TensorId.
    std::vector<bool> read_on_cpu;
  };

  bool is_right() const { return verdict < Verdict::kFails; }
  // From 0 to 1.
  double GpuWorkShare() const;

  Verdict verdict = Verdict::kFull;
  // False if the model fails wherever its ops are placed.
  bool loads = true;
  // 0 if the model fails. The work and `placements` still tell what the runtime claimed.
  int gpu_ops = 0;
  int total_ops = 0;
  // See WorkOf.
  double cpu_work = 0;
  double gpu_work = 0;
  // By subgraph, then in the order in which the ops run. Every op on the CPU has a refusal. A
  // hazard is listed only where it strikes, so not for an op that is cut off from the GPU.
  std::vector<Finding> findings;
  // By subgraph.
  std::vector<Placement> placements;
  // Target::Assess leaves it to Target::EstimateCost.
  Estimate cost;
};

// The ops of one graph that are accepted but cut off from the GPU, each by its first result, since
// that outlasts a rewrite of the op.
using Stranded = absl::flat_hash_set<TensorId>;

Stranded FindStranded(const Assessment& assessment, const Graph& graph, int index);

// What a target stands for.
struct Identity {
  enum Scope : uint8_t {
    // A whole runtime. Models are fitted to these unless a target is named.
    kRuntime,
    // Another back end of one, which `all` adds.
    kBackEnd,
    // A library that drives back ends in a way of its own.
    kHost,
    // One build or one release of the target `variant_of`.
    kBuild,
    kRelease,
    // What an app links to get `variant_of`. It counts only where it is chosen.
    kApp,
  };

  absl::string_view name;
  // What the rules were measured on.
  absl::string_view version;
  Scope scope = kRuntime;
  absl::string_view variant_of;
  // The target that a phone runs which lacks this one. May be empty.
  absl::string_view fallback;
  // Whether few apps still link it.
  bool is_old = false;
  // Whether no run has confirmed the rules.
  bool from_source = false;
};

// A GPU runtime. It knows nothing of rewrites.
class Target {
 public:
  virtual ~Target() = default;

  virtual const Identity& identity() const = 0;
  absl::string_view name() const { return identity().name; }
  virtual Limits limits() const = 0;

  // The rules that a live op breaks, apart from partitioning: a hazard is given as if the op and
  // its accepted neighbours were on the GPU, and only for an op that is not refused. It looks at
  // the op's neighbourhood alone, and is quick: the rewrite loop asks for every candidate.
  virtual BrokenRules Inspect(const Graph& graph, OpId op, const Settings& settings,
                              const Stranded* stranded = nullptr) const = 0;

  // The lowest version of the op that the runtime leaves on the CPU, if the CPU has a kernel for
  // it.
  virtual std::optional<int32_t> RefusedVersion(OpCode code) const = 0;

  // Whether its interpreter has a kernel for each op's version.
  virtual bool KnowsVersions(const ir::Model& model) const = 0;

  // The highest version of the op that every build takes.
  virtual int32_t AcceptedVersion(OpCode code) const = 0;

  // Whether an op of this kind on the GPU nearly always fails the model.
  virtual bool LacksKernel(OpCode code) const = 0;

  // Whether a tensor of this shape is scrambled on its way between the CPU and the GPU.
  virtual bool Miscopies(const Tensor& tensor) const = 0;

  // Whether the composite op means more to the runtime than its body, so that it must not be
  // inlined.
  virtual bool NeedsWhole(const Graph& graph, OpId op) const = 0;

  virtual Assessment Assess(const ir::Model& model, const Settings& settings) const = 0;

  // `assessment` is this target's, of the same model.
  virtual Estimate EstimateCost(const ir::Model& model, const Assessment& assessment,
                                const Settings& settings) const = 0;

  // What a live op adds to the estimated time, if it and its neighbours are on the GPU.
  virtual double SecondsOnGpu(const Graph& graph, OpId op, const Settings& settings) const = 0;
};

// In the order in which reports list them.
absl::Span<const Target* const> AllTargets();
// Null if there is none.
const Target* FindTarget(absl::string_view name);
// What the model is not fitted to by default, and must not be harmed on. A name may come twice, for
// the stored sizes and for others.
std::vector<const Target*> OtherRuntimes(const ir::Model& model);

}  // namespace litefit::targets
