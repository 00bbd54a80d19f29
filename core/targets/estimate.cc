#include "core/targets/estimate.h"

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "core/analysis/call_graph.h"
#include "core/ops/cost.h"
#include "core/targets/elementwise.h"
#include "core/targets/kernels.h"
#include "core/targets/layout.h"

namespace litefit::targets {
namespace {

// An op with its result, its parameters and their names, in a typical file.
constexpr int64_t kStoredBytesPerOp = 200;

// The memory of intermediate tensors.
class TexturePool {
 public:
  explicit TexturePool(const Scene& scene) : scene_(scene) {}

  void Take(const Tensor& tensor) {
    int64_t& spare = spare_[KindOf(tensor)];
    const int64_t reused = std::min(spare, BytesOf(tensor));
    spare -= reused;
    bytes_ = std::min(bytes_ + BytesOf(tensor) - reused, kHuge);
  }
  void Release(const Tensor& tensor) {
    int64_t& spare = spare_[KindOf(tensor)];
    spare = std::min(spare + BytesOf(tensor), kHuge);
  }
  int64_t bytes() const { return bytes_; }

 private:
  // Tensors of one kind may take each other's place.
  Bhwc KindOf(const Tensor& tensor) const {
    return scene_.runtime.reuses_by_layout ? RuntimeLayout(tensor.stored_shape) : Bhwc();
  }
  int64_t BytesOf(const Tensor& tensor) const {
    return std::min(GpuBytes(tensor, /*as_weights=*/false, scene_.settings), ops::kMaxCostPerOp);
  }

  const Scene& scene_;
  absl::flat_hash_map<Bhwc, int64_t> spare_;
  int64_t bytes_ = 0;
};

// Adds one subgraph to an estimate.
class Estimator {
 public:
  Estimator(const Scene& scene, int64_t runs, Estimate& total, absl::flat_hash_set<size_t>& shaders)
      : scene_(scene),
        runs_(runs),
        graph_(scene.graph),
        total_(total),
        shaders_(shaders),
        pool_(scene),
        values_(graph_.tensor_count()) {}

  void Run() {
    bool uses_gpu = false;
    for (const OpId id : graph_.Schedule()) {
      const OpView op(scene_, id);
      const double on_cpu = EachRun(CpuSeconds({graph_, id}));
      total_.cpu_seconds += on_cpu;
      uses_gpu |= op.OnGpu();
      if (op.OnGpu()) {
        Add(op);
      } else {
        total_.gpu_seconds += on_cpu;
      }
    }
    total_.gpu_seconds += uses_gpu ? EachRun(kHandOffSeconds) : 0;
    Hold(pool_.bytes());
    total_.single_hand_offs += uses_gpu && runs_ == 1;
  }

 private:
  // A tensor on the GPU.
  struct Held {
    bool is_known = false;
    int readers_left = 0;
    // Stands for the text of the kernel that writes it.
    size_t shader = 0;
  };

  double EachRun(double seconds) const { return static_cast<double>(runs_) * seconds; }

  void Hold(int64_t bytes) { total_.gpu_bytes = std::min(total_.gpu_bytes + bytes, kHuge); }

  void Spend(const GpuWork& work) {
    total_.kernels += runs_ * work.kernels;
    total_.gpu_seconds += EachRun(GpuSeconds(work));
  }

  // A kernel converts it, through a buffer of 32-bit numbers.
  void Cross(const Tensor& tensor, bool to_gpu) {
    shaders_.insert(absl::HashOf(tensor.type, to_gpu));
    const int64_t bytes = std::min(ir::Times(ElementCount(tensor.stored_shape), 4) +
                                       GpuBytes(tensor, /*as_weights=*/false, scene_.settings),
                                   ops::kMaxCostPerOp);
    Spend({.kernels = 1, .bytes = bytes});
    Hold(bytes);
  }

  void Add(const OpView& op) {
    const Fusion fusion = FusionOf(op);
    const GpuWork work = WorkOnGpu(op, fusion);
    Spend(work);
    const ops::Flow flow = ops::DefOf(op.code()).data.flow;
    if (flow == ops::Flow::kMoves || op.Is(kSelect, kSelectV2))
      total_.moving_kernels += runs_ * work.kernels;
    size_t shader = absl::HashOf(op.code(), LastDim(op.out_shape()));
    if (fusion != Fusion::kNone && op.has(FirstOperand(op))) {
      const size_t earlier = values_[op.op().input(FirstOperand(op))].shader;
      shader = fusion == Fusion::kDropped ? earlier : absl::HashOf(earlier, shader);
    }
    // An op that starts no kernel needs no texture beside its operand's.
    if (fusion != Fusion::kNone) Read(op, fusion);
    for (int slot = 0; slot < op.output_count(); ++slot) {
      const TensorId id = op.op().output(slot);
      if (id == kNoTensor || StoredConstant({graph_, id})) continue;
      values_[id] = {true, static_cast<int>(graph_.consumers(id).size()), shader};
      pool_.Take(op.out(slot));
      if (!op.LeavesGpu(slot)) continue;
      Cross(op.out(slot), /*to_gpu=*/false);
      shaders_.insert(shader);
    }
    if (fusion == Fusion::kNone) Read(op, fusion);
  }

  void Read(const OpView& op, Fusion fusion) {
    for (int slot = 0; slot < op.input_count(); ++slot) {
      if (!op.has(slot) || (slot == 1 && op.op().input(0) == op.op().input(1))) continue;
      if (StoredConstant(op.value(slot))) {
        if (fusion != Fusion::kDropped) Hold(HeldBytes(op, slot));
        continue;
      }
      Held& held = values_[op.op().input(slot)];
      if (!std::exchange(held.is_known, true)) Cross(op.in(slot), /*to_gpu=*/true);
      if (held.shader != 0 && fusion == Fusion::kNone) shaders_.insert(held.shader);
      if (--held.readers_left == 0) pool_.Release(op.in(slot));
    }
  }

  const Scene& scene_;
  const int64_t runs_;
  const Graph& graph_;
  Estimate& total_;
  absl::flat_hash_set<size_t>& shaders_;
  TexturePool pool_;
  // By TensorId.
  std::vector<Held> values_;
};

}  // namespace

int64_t StoredBytes(const ir::Model& model) {
  int64_t bytes = 0;
  absl::flat_hash_set<std::pair<const char*, size_t>> places;
  // The writer stores equal new constants once. To hash their starts is enough to find them.
  absl::flat_hash_map<absl::string_view, absl::string_view> made;
  const auto is_first = [&](const Buffer& data) {
    if (!places.emplace(data.place().data(), data.size()).second) return false;
    if (data.borrowed()) return true;
    const auto [like, is_new] =
        made.try_emplace(data.view().substr(0, Buffer::kTellingBytes), data.view());
    return is_new || like->second != data.view();
  };
  for (const Graph& graph : model.graphs) {
    bytes += kStoredBytesPerOp * graph.op_count();
    for (TensorId id = 0; id < graph.tensor_count(); ++id) {
      const Buffer& data = graph.tensor(id).data;
      if (!data.empty() && !graph.consumers(id).empty() && is_first(data))
        bytes += std::ssize(data);
    }
  }
  return bytes;
}

Estimate EstimateModel(const Runtime& runtime, const ir::Model& model, const Assessment& assessment,
                       const Settings& settings) {
  Estimate total{.stored_bytes = StoredBytes(model)};
  absl::flat_hash_set<size_t> shaders;
  const std::vector<int64_t> runs = analysis::LikelyRuns(model);
  for (size_t index = 0; index < model.graphs.size(); ++index) {
    const Assessment::Placement& placement = assessment.placements[index];
    if (!placement.counted) continue;
    const Scene scene = {.runtime = runtime,
                         .graph = model.graphs[index],
                         .settings = settings,
                         .on_gpu = &placement.on_gpu,
                         .read_on_cpu = &placement.read_on_cpu};
    Estimator(scene, runs[index], total, shaders).Run();
  }
  if (total.kernels > 0) total.gpu_bytes += runtime.own_gpu_bytes;
  total.shaders = std::ssize(shaders);
  return total;
}

}  // namespace litefit::targets
