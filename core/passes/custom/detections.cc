// TFLite_Detection_PostProcess decodes boxes, and then makes a fixed number of choices:
//
//   for each detection:  take the best box that is left; strike it, and those that overlap it
//
// The CPU leaves the places past its last detection unwritten. Here they are 0.

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "core/passes/control/size_limit.h"
#include "core/passes/custom/custom_op.h"

namespace litefit::passes {
namespace {

constexpr ir::Option<int64_t> kDetections = {"max_detections"};
constexpr ir::Option<int64_t> kClassesPerDetection = {"max_classes_per_detection"};
constexpr ir::Option<int64_t> kClasses = {"num_classes"};
constexpr ir::Option<bool> kByClass = {"use_regular_nms"};
constexpr ir::Option<double> kLeastScore = {"nms_score_threshold"};
constexpr ir::Option<double> kMostOverlap = {"nms_iou_threshold"};
constexpr ir::Option<double> kScales[] = {{"y_scale"}, {"x_scale"}, {"h_scale"}, {"w_scale"}};

constexpr int64_t kMaxDetections = 100;
constexpr int64_t kOpsPerDetection = 25;
// fp16 holds each number below this.
constexpr int64_t kMaxClasses = 2048;
// The anchors' span while areas are compared, at which fp16 holds small and large ones.
constexpr double kSpan = 16;

// Tensors are [1, 1, boxes, channels].
constexpr int kBoxAxis = 2;
constexpr int kChannelAxis = 3;

struct Boxes {
  // Each has y and x.
  Value lows;
  Value highs;
};

class Detector {
 public:
  Detector(const Attributes& options, Builder& b) : options_(options), b_(b) {}

  // Each anchor is a centre and a size.
  Boxes Decode(Value codes, const std::vector<double>& anchors) {
    const auto constant = [&](int first, auto factor) {
      std::vector<double> values;
      values.reserve(anchors.size() / 2);
      for (size_t i = 0; i < anchors.size() / 2; ++i)
        values.push_back(anchors[i / 2 * 4 + first + i % 2] * factor(i % 2));
      return b_.Floats({1, 1, codes.dim(kBoxAxis), 2}, values);
    };
    const auto inverse = [&](size_t i) { return 1 / options_.Get(kScales[i]); };
    const Value shift =
        b_.Emit(kMul, {b_.SliceAxis(codes, kChannelAxis, 0, 2), constant(2, inverse)});
    const Value centres = b_.Emit(shift + constant(0, [](size_t) { return 1.0; }));
    const Value growth = b_.Emit(kMul, {b_.SliceAxis(codes, kChannelAxis, 2, 2),
                                        b_.Floats({1, 1, 1, 2}, {inverse(2), inverse(3)})});
    const Value halves =
        b_.Emit(kMul, {b_.Emit(Exp(growth)), constant(2, [](size_t) { return 0.5; })});
    return {b_.Emit(centres - halves), b_.Emit(centres + halves)};
  }

  // The boxes that are taken, and for each whether it counts.
  std::pair<Value, Value> Choose(const Boxes& boxes, Value scores) {
    const Value least = b_.Reduce(kReduceMin, scores, {kBoxAxis});
    const Value struck = b_.Emit(least - Abs(least) - 1);
    const Value all_struck = b_.BroadcastTo(struck, scores.shape());
    if (const double threshold = options_.Get(kLeastScore); std::isfinite(threshold))
      scores =
          b_.Emit(kSelectV2, {b_.Emit({kGreaterEqual, {scores, threshold}}), scores, all_struck});
    const Value areas = Area(b_.Emit(boxes.highs - boxes.lows));
    Values taken;
    Values bests;
    for (int64_t step = 0; step < options_.Get(kDetections); ++step) {
      if (step > 0)
        scores = b_.Emit(kSelectV2, {Overlaps(boxes, areas, taken.back()), all_struck, scores});
      const Value row = b_.Reshape(scores, {1, 1, 1, scores.dim(kBoxAxis)});
      taken.push_back(b_.Flatten(Best(row)));
      bests.push_back(b_.Reduce(kReduceMax, row, {kChannelAxis}));
    }
    return {b_.Concat(taken, 0), b_.Emit(kGreater, {b_.Concat(bests, kBoxAxis), struck})};
  }

  // The first of the largest channels.
  Value Best(Value x) {
    return b_.EmitAs({.type = Type::kI32}, kArgMax, {x, b_.Scalar(Type::kI32, kChannelAxis)},
                     {opt::kOutputType(Type::kI32)});
  }

 private:
  Value Area(Value sides) {
    return b_.Emit(
        kMul, {b_.SliceAxis(sides, kChannelAxis, 0, 1), b_.SliceAxis(sides, kChannelAxis, 1, 1)});
  }

  // The box itself counts, even if it has no area.
  Value Overlaps(const Boxes& boxes, Value areas, Value index) {
    const auto against = [&](OpCode code, Value all) {
      return b_.Emit(code, {all, b_.Gather(all, index, kBoxAxis)});
    };
    const Value shared = Area(b_.Emit(
        kRelu, {b_.Emit(kSub, {against(kMinimum, boxes.highs), against(kMaximum, boxes.lows)})}));
    const Value either = b_.Emit(against(kAdd, areas) - shared);
    const Value excess = b_.Emit(shared - either * options_.Get(kMostOverlap));
    const Value itself =
        b_.Emit(kOneHot,
                {index, b_.Scalar(Type::kI32, static_cast<double>(areas.dim(kBoxAxis))),
                 b_.Scalar(Type::kF32, 1), b_.Scalar(Type::kF32, 0)},
                {opt::kAxis(-1)});
    return b_.Emit({kGreater, {b_.Emit(Max(excess, b_.Reshape(itself, areas.shape()))), 0}});
  }

  const Attributes& options_;
  Builder& b_;
};

bool IsReal(Value x) {
  return x.is_static() && (x.type() == Type::kF32 || (x.type() == Type::kU8 && x.is_quantized() &&
                                                      x.tensor().quantization->per_tensor()));
}

absl::Status Check(const Values& in, const Attributes& options) {
  const int64_t boxes = in[0].dim(1);
  const int64_t classes = options.Get(kClasses);
  const auto is_scale = [&](const ir::Option<double>& scale) { return options.Get(scale) > 0; };
  if (!std::ranges::all_of(in, IsReal) || boxes < 1 || in[0].rank() != 3 || in[0].dim(0) != 1 ||
      in[0].dim(2) < 4 || in[1].shape() != Dims{1, boxes, in[1].dim(2)} || classes < 1 ||
      in[1].dim(2) < classes || in[2].shape() != Dims{boxes, 4} || !HasPlainData(in[2].tensor()) ||
      !std::ranges::all_of(kScales, is_scale) || options.Get(kDetections) < 1 ||
      !(options.Get(kLeastScore) < INFINITY))
    return Decline("its operands are not understood");
  if (options.Get(kByClass) || options.Get(kClassesPerDetection) != 1)
    return Decline("it may give a box several classes");
  if (options.Get(kDetections) > kMaxDetections || classes > kMaxClasses)
    return Decline("it has more than 100 detections or 2,048 classes");
  return absl::OkStatus();
}

std::vector<double> RealNumbers(const Tensor& constant) {
  std::vector<double> numbers = ReadNumbers(constant).value_or(std::vector<double>());
  if (constant.type == Type::kF32) return numbers;
  const Quantization& scaling = *constant.quantization;
  for (double& number : numbers)
    number = (number - static_cast<double>(scaling.zero_points[0])) * scaling.scales[0];
  return numbers;
}

engine::Candidate Detect(const Values& in, const Attributes& options, Builder& b) {
  RETURN_IF_ERROR(Check(in, options));
  if (b.graph().op_count() + options.Get(kDetections) * kOpsPerDetection > kMaxGraphOps)
    return TooManyOps();
  RETURN_IF_ERROR(b.Reserve(in[2].element_count() * int64_t{sizeof(double)}));
  const auto real = [&](Value x) {
    return b.Lift(x.type() == Type::kF32 ? x : b.Emit(kDequantize, {x}), 4);
  };
  std::vector<double> anchors = RealNumbers(in[2].tensor());
  const double span = std::ranges::max(anchors);
  const double zoom =
      std::isnormal(span) && span > 0 ? kSpan / std::exp2(std::round(std::log2(span))) : 1;
  for (double& number : anchors) number *= zoom;

  Detector detector(options, b);
  const int64_t classes = options.Get(kClasses);
  const Value by_class = b.SliceAxis(real(in[1]), kChannelAxis, in[1].dim(2) - classes, classes);
  const Value scores = b.Reduce(kReduceMax, by_class, {kChannelAxis});
  const Boxes boxes = detector.Decode(real(in[0]), anchors);
  const auto [taken, counts] = detector.Choose(boxes, scores);

  const int64_t size = options.Get(kDetections);
  const auto pick = [&](Value all) { return b.Gather(all, taken, kBoxAxis); };
  const auto result = [&](Value x, DimSpan shape) {
    return b.Reshape(b.Emit(kSelectV2, {counts, x, b.Scalar(Type::kF32, 0)}), shape);
  };
  const Value corners = b.Concat({pick(boxes.lows), pick(boxes.highs)}, kChannelAxis);
  const Value labels = b.Cast(detector.Best(pick(by_class)), Type::kF32);
  return engine::NewOutputs(
      Values{result(b.Emit(corners * (1 / zoom)), {1, size, 4}),
             result(b.Reshape(labels, {1, 1, size, 1}), {1, size}), result(pick(scores), {1, size}),
             b.Flatten(b.Reduce(kSum, b.Cast(counts, Type::kF32), {kBoxAxis}))});
}

}  // namespace

const Label kUnrollDetections = {"unroll-detections",
                                 "Writes out each step of a detector's non-maximum suppression.",
                                 Fidelity::kRounding};
const Lowering kDetectionLowering = {"TFLite_Detection_PostProcess", 3, Detect, &kUnrollDetections,
                                     "it takes many small GPU kernels for each detection"};

}  // namespace litefit::passes
