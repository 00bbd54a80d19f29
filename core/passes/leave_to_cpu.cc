// The classic delegate claims the same ops on every back end, and runs only its longest run of
// them. OpenGL and Metal then fail on some that OpenCL and the accelerator get right. This keeps
// those out of that run, by means that cost the accelerator little. The first that applies:
//
//   TRANSPOSE(x)     =>  TRANSPOSE.v5(x)             a version that only the accelerator takes
//   TANH(SUM(x))     =>  TANH(SLICE.v3(SUM(x)))      a fence between the op and the sound ones
//   a sound run      =>  the same, and RESHAPEs      until it is the longest

#include <array>
#include <functional>
#include <map>
#include <ranges>
#include <set>

#include "absl/functional/function_ref.h"
#include "core/engine/score.h"
#include "core/ops/versions.h"
#include "core/passes/pass.h"

namespace litefit::passes {
namespace {

using Placement = targets::Assessment::Placement;

// Each turn can bring another run to the GPU.
constexpr int kMaxTurns = 48;
constexpr int kMaxIdleOps = 64;
constexpr size_t kMaxEdgesTried = 16;

constexpr Label kLabel = {
    "leave-to-cpu",
    "Has the classic delegate leave to the CPU what OpenGL or Metal would fail on or miscompute."};

// An operand of an op. The op goes by its first result, which outlasts an edit of it.
struct Edge {
  TensorId operand;
  TensorId result;

  auto operator<=>(const Edge&) const = default;
};

struct Run {
  int ops = 0;
  double work = 0;
  bool on_gpu = false;
  bool sound = true;
  // Where idle ops would lengthen it.
  std::vector<Edge> edges;
};

// What the turns so far did to a graph.
struct History {
  bool edited = false;
  bool lengthened = false;
};

// One turn over one graph, whose placement holds until the first edit.
class Turn {
 public:
  Turn(Graph& graph, const Placement& placement, std::set<OpId> breakers,
       const targets::Target& runtime, Job& job)
      : graph_(graph),
        placement_(placement),
        breakers_(std::move(breakers)),
        runtime_(runtime),
        job_(job) {}

  // Whether it changed anything. Back ends may disagree about the best run, so only the first to
  // ask lengthens one that nothing forces it to.
  bool Take(History& history) {
    if (RaiseBreakers() || FenceBreakers()) return history.edited = true;
    if (breakers_.empty() && history.lengthened) return false;
    if (!LengthenASoundRun()) return false;
    return history.edited = history.lengthened = true;
  }

 private:
  using Detour = absl::FunctionRef<Value(Builder&, Value)>;

  bool SomeTargetTakes(OpCode code, int32_t version) const {
    return absl::c_any_of(job_.request.targets, [&](const targets::Target* target) {
      return target->AcceptedVersion(code) >= version;
    });
  }

  // Whether the accelerator is among the targets. If not, there is nobody to spare.
  bool SparesATarget() const {
    const std::optional<int32_t> fence = runtime_.RefusedVersion(kSlice);
    return !fence || SomeTargetTakes(kSlice, *fence);
  }

  std::optional<int32_t> VersionOffTheDelegate(OpCode code) const {
    const std::optional<int32_t> version = runtime_.RefusedVersion(code);
    const bool suits = version && ops::HasKernel(code, *version, ops::Interpreter::kMaven212) &&
                       (SomeTargetTakes(code, *version) || !SparesATarget());
    return suits ? version : std::nullopt;
  }

  bool Raise(OpId id) {
    const std::optional<int32_t> version = VersionOffTheDelegate(graph_.op(id).code);
    if (!version || !graph_.is_live(id)) return false;
    Op op = graph_.op(id);
    op.version = *version;
    job_.journal.Applied(kLabel, SiteOf(graph_, id), {}, v1::CHECK_EVERY_ELEMENT);
    graph_.ReplaceOp(id, std::move(op));
    return true;
  }

  bool BreaksABystander(OpId id) const {
    return graph_.is_live(id) &&
           absl::c_any_of(job_.request.bystanders, [&](const targets::Target* runtime) {
             return absl::c_any_of(runtime->Inspect(graph_, id, job_.request.settings),
                                   targets::IsHazard);
           });
  }

  // Has the op read its operand through ops that change no value, unless that endangers a target.
  bool Reroute(Edge edge, Detour detour) {
    const OpId reader = graph_.producer(edge.result);
    Transaction edit(graph_, job_);
    Builder b(graph_, reader, job_.budget);
    Op op = graph_.op(reader);
    std::ranges::replace(op.inputs, edge.operand, detour(b, {graph_, edge.operand}).id());
    // A reshape that changes the shape lies outside the fences, in a run that is to lose.
    const auto breaks_a_bystander = [this](OpId added) {
      const Node node(graph_, added);
      return BreaksABystander(added) && node.output().shape() == node.input(0).shape();
    };
    if (!b.status().ok() ||
        std::ranges::any_of(std::views::iota(edit.start().ops, graph_.op_id_limit()),
                            breaks_a_bystander))
      return false;
    graph_.ReplaceOp(reader, std::move(op));
    const engine::Score score = Weigh(edit);
    // The delegate refuses a fence; some target must not.
    const auto is_unmoved = [](const engine::Findings& change) {
      return change <= engine::Findings();
    };
    if ((SparesATarget() && !absl::c_any_of(score.by_target, is_unmoved)) ||
        score.total().wrong > 0)
      return false;
    edit.Commit();
    job_.journal.Applied(kLabel, SiteOf(graph_, reader), score.cost, v1::CHECK_EVERY_ELEMENT);
    return true;
  }

  // The accelerator drops a slice of everything. A transpose is for where that goes wrong.
  Value Fence(Builder& b, Value x, OpCode code) const {
    Dims order = ir::Iota(x.rank());
    const Value same = code == kSlice
                           ? b.Emit(code, {x, b.Ints(Dims(x.rank(), 0)), b.Ints(x.shape())})
                           : b.Emit(code, {x, b.Ints(order)});
    return b.WithVersion(same, VersionOffTheDelegate(code).value_or(1));
  }

  bool FenceOff(Edge edge, absl::FunctionRef<Value(Builder&, Value, OpCode)> fences) {
    return absl::c_any_of(std::array{kSlice, kTranspose}, [&](OpCode code) {
      return VersionOffTheDelegate(code) &&
             Reroute(edge, [&](Builder& b, Value x) { return fences(b, x, code); });
    });
  }

  // A run of idle ops between two fences, with a batch of 1, that is longer than `longest`.
  Value Decoy(Builder& b, Value x, OpCode code, int longest) const {
    const bool is_batch = x.rank() > 0 && x.dim(0) != 1;
    const Value flat = is_batch ? b.Reshape(x, {1, x.element_count()}) : x;
    const Value idle = Idle(b, Fence(b, flat, code), longest + (is_batch ? 3 : 1));
    return b.Reshape(Fence(b, idle, code), x.shape());
  }

  static Value Idle(Builder& b, Value x, int count) {
    for (; count > 0; --count) x = b.Copy(x, x.shape());
    return x;
  }

  bool RaiseBreakers() {
    return absl::c_count_if(breakers_, [this](OpId id) { return Raise(id); }) > 0;
  }

  // A neighbour that multiplies nothing can be the fence itself.
  bool FenceBreakers() {
    std::map<Edge, OpId> sound_ends;
    const auto is_sound = [&](const Node& node) {
      return node && placement_.on_gpu[node.id()] && !breakers_.contains(node.id());
    };
    for (const OpId id : breakers_) {
      const Node breaker(graph_, id);
      for (const Value& input : breaker.inputs()) {
        if (!StoredConstant(input) && is_sound(input.producer()))
          sound_ends[{input.id(), breaker.output().id()}] = input.producer().id();
      }
      for (const Value& output : breaker.outputs()) {
        for (const Node& user : output.users()) {
          if (is_sound(user)) sound_ends[{output.id(), user.output().id()}] = user.id();
        }
      }
    }
    std::set<OpId> raised;
    for (const auto& [edge, id] : sound_ends) {
      if (CostOf({graph_, id}).multiply_adds == 0 && Raise(id)) raised.insert(id);
    }
    const auto fenced = absl::c_count_if(sound_ends, [&](const auto& end) {
      return !raised.contains(end.second) &&
             FenceOff(end.first, std::bind_front(&Turn::Fence, this));
    });
    return fenced > 0 || !raised.empty();
  }

  // The smallest tensors first, since the delegate may have to copy one.
  bool OnAnyEdge(std::vector<Edge> edges, absl::FunctionRef<bool(Edge)> edit) const {
    std::ranges::stable_sort(edges, {}, [this](Edge edge) {
      const Value x(graph_, edge.operand);
      return std::pair(x.dim(0) != 1, x.element_count());
    });
    return absl::c_any_of(absl::MakeSpan(edges).subspan(0, kMaxEdgesTried), edit);
  }

  // By number, with the edges of the refused ops under Placement::kRefused.
  std::map<int, Run> Runs() const {
    std::map<int, Run> runs;
    for (const Node& node : ScheduledNodes(graph_)) {
      for (const Value& x : node.inputs()) {
        if (!x || !node.output() || x.type() != Type::kF32 || !x.is_static() || StoredConstant(x))
          continue;
        const int source = x.producer() ? placement_.runs[x.producer().id()] : Placement::kRefused;
        runs[source].edges.push_back({x.id(), node.output().id()});
      }
      if (placement_.runs[node.id()] == Placement::kRefused) continue;
      Run& run = runs[placement_.runs[node.id()]];
      ++run.ops;
      run.work += targets::WorkOf(node);
      run.on_gpu = placement_.on_gpu[node.id()];
      run.sound &= !breakers_.contains(node.id()) && (run.on_gpu || !BreaksABystander(node.id()));
    }
    return runs;
  }

  // The one with the most work. If there is none, idle ops make one.
  bool LengthenASoundRun() {
    std::vector<Edge> all_edges;
    Run best;
    int longest = 0;
    for (const auto& [number, run] : Runs()) {
      absl::c_copy(run.edges, std::back_inserter(all_edges));
      longest = std::max(longest, run.ops);
      const bool can_win = run.ops > 0 && run.sound && (run.on_gpu || !run.edges.empty());
      if (can_win &&
          (best.ops == 0 || std::pair(run.work, run.on_gpu) > std::pair(best.work, best.on_gpu)))
        best = run;
    }
    const int idle_ops = longest + 1 - best.ops;
    if (best.on_gpu || longest == 0 || idle_ops > kMaxIdleOps) return false;
    const auto lengthen = [&](Edge edge) {
      return Reroute(edge, [&](Builder& b, Value x) { return Idle(b, x, idle_ops); });
    };
    return OnAnyEdge(best.edges, lengthen) ||
           (!breakers_.empty() && OnAnyEdge(all_edges, [&](Edge edge) {
             return FenceOff(edge, [&](Builder& b, Value x, OpCode code) {
               return Decoy(b, x, code, longest);
             });
           }));
  }

  Graph& graph_;
  const Placement& placement_;
  const std::set<OpId> breakers_;
  const targets::Target& runtime_;
  Job& job_;
};

// A graph that was edited may have lost its best run, so it gets turns until that is back.
bool TakeTurn(ir::Model& model, const targets::Target& runtime, std::vector<History>& histories,
              Job& job) {
  const targets::Assessment assessment = runtime.Assess(model, job.request.settings);
  if (!assessment.loads) return false;
  std::vector<std::set<OpId>> breakers(model.graphs.size());
  for (const auto& [rule, graph, op] : assessment.findings) {
    if (op != kNoOp && IsHazard(rule)) breakers[graph].insert(op);
  }
  bool changed = false;
  for (size_t index = 0; index < breakers.size(); ++index) {
    if (breakers[index].empty() && !histories[index].edited) continue;
    changed |= Turn(model.graphs[index], assessment.placements[index], std::move(breakers[index]),
                    runtime, job)
                   .Take(histories[index]);
  }
  return changed;
}

absl::Status LeaveToCpu(ir::Model& model, Job& job) {
  std::vector<History> histories(model.graphs.size());
  const auto takes_turn = [&](const targets::Target* runtime) {
    return TakeTurn(model, *runtime, histories, job);
  };
  for (int turn = 0; turn < kMaxTurns && absl::c_any_of(job.request.bystanders, takes_turn); ++turn)
    RETURN_IF_ERROR(job.monitor.Poll());
  return absl::OkStatus();
}

}  // namespace

extern const Pass kLeaveToCpu = {{&kLabel}, LeaveToCpu, Trigger::kGain};

}  // namespace litefit::passes
