// What apps link, where that is more than one back end or behaves otherwise than it.

#include <algorithm>

#include "absl/algorithm/container.h"
#include "core/targets/checks.h"
#include "core/targets/rules.h"
#include "core/targets/runtime.h"

namespace litefit::targets {
namespace {

// MediaPipe's build of the delegate has kernels for these too.
const Rule* MediaPipeCustom(const OpView& op) {
  constexpr absl::string_view kTransforms[] = {"Landmarks2TransformMatrix", "TransformLandmarks",
                                               "TransformTensorBilinear"};
  return absl::c_linear_search(kTransforms, op.op().custom_name) ? nullptr : checks::Custom(op);
}

Runtime InMediaPipe(const Runtime& back_end, const Identity& identity, const Rule& on_cpu) {
  static const AcceptedOp kCustomOps[] = {[] {
    AcceptedOp row = *Classic().Row(kCustom);
    row.checks = {MediaPipeCustom};
    return row;
  }()};
  Runtime hosted = back_end.With(kCustomOps);
  hosted.identity = identity;
  hosted.interpreter = Classic().interpreter;
  hosted.load_hazards = Classic().load_hazards;
  hosted.op_on_cpu = &on_cpu;
  hosted.limits.shares_graph_with_cpu = false;
  return hosted;
}

constexpr Identity kMediaPipeAndroid = {
    "mediapipe-android", "MediaPipe Tasks 0.10.21 on Android, on OpenCL and on OpenGL ES",
    Identity::kHost};

bool OutputMovedLast(const OpView& op) {
  const Graph& graph = op.graph();
  const auto is_unread = [&](TensorId id) { return graph.consumers(id).empty(); };
  return absl::c_any_of(op.op().outputs, [&](TensorId id) {
    return id != kNoTensor && graph.IsOutput(id) && !is_unread(id) &&
           std::any_of(absl::c_find(graph.outputs(), id), graph.outputs().end(), is_unread);
  });
}

Runtime InMediaPipeOnAndroid(const Runtime& back_end) {
  static constexpr Hazard kAdded[] = {{rules::kOutputMovedLast, OutputMovedLast}};
  Runtime hosted = InMediaPipe(back_end, kMediaPipeAndroid, rules::kCpuOpsSkipped);
  hosted.hazards = hosted.hazards.Changed({}, kAdded);
  return hosted;
}

}  // namespace

Runtime OnAndroid(const Runtime& opencl, const Runtime& opengl, absl::string_view name) {
  Runtime android = opencl;
  android.identity = {.name = name,
                      .version = opencl.identity.version,
                      .scope = Identity::kApp,
                      .variant_of = opencl.identity.name,
                      .fallback = opengl.identity.name};
  return android;
}

const Runtime& MediaPipeOpenGl() {
  static const Runtime kRuntime = InMediaPipeOnAndroid(ClassicOpenGl());
  return kRuntime;
}

const Runtime& MediaPipeAndroid() {
  static const Runtime kRuntime = [] {
    Runtime opencl = InMediaPipeOnAndroid(OpenCl216());
    opencl.limits = MediaPipeOpenGl().limits;
    opencl.lacks_kernel = MediaPipeOpenGl().lacks_kernel;
    return opencl;
  }();
  return kRuntime;
}

const Runtime& MediaPipeIos() {
  static const Runtime kRuntime = [] {
    static constexpr Hazard kAdded[] = {{rules::kQuantizedInput, [](const OpView& op) {
                                           return op.value(0).is_graph_input() &&
                                                  op.value(0).is_quantized();
                                         }}};
    Runtime metal = InMediaPipe(ClassicMetal(),
                                {.name = "mediapipe-ios",
                                 .version = "MediaPipe Tasks on iOS, on Metal, from source",
                                 .scope = Identity::kHost,
                                 .from_source = true},
                                rules::kCpuOpsUnbound);
    metal.load_hazards = metal.load_hazards.Changed({}, kAdded);
    return metal;
  }();
  return kRuntime;
}

const Runtime& LitertLm() {
  static const Runtime kRuntime = [] {
    Runtime engine = MldriftNative();
    engine.identity = {"litert-lm", "LiteRT GPU accelerator, LiteRT-LM 0.18.1 on WebGPU",
                       Identity::kApp, "mldrift-native"};
    engine.hazards =
        engine.hazards.Changed({&rules::kCompositeCrashes, &rules::kNeedsLitertLm}, {});
    engine.op_of_language_model_on_cpu = &rules::kCpuOpsInLanguageModel;
    return engine;
  }();
  return kRuntime;
}

}  // namespace litefit::targets
