// The phases of an image that are joined along the channels, as in Swin's patch merging or YOLO's
// Focus, are its blocks.
//
//   CONCATENATION(x[:, 0::2, 0::2], x[:, 1::2, 0::2], ...)  =>  reshapes and transposes of x

#include <utility>

#include "core/rewrites/layout.h"

namespace litefit::rewrites {
namespace {

// One for each axis of an image.
constexpr int kMaxSlices = 2;

// source[begin::stride]
struct Phase {
  Value source;
  Dims begin = Dims(kGpuRank, 0);
  Dims stride = Dims(kGpuRank, 1);
};

Phase PhaseOf(Value part, int64_t height, int64_t width) {
  Phase phase = {part};
  for (int step = 0; step < kMaxSlices; ++step) {
    const Node maker = phase.source.producer();
    if (!ops::IsA(maker, kStridedSlice) || maker.input(0).rank() != kGpuRank ||
        (phase.source.dim(1) == height && phase.source.dim(2) == width))
      break;
    const absl::StatusOr<ops::SliceSpec> slice = ops::ReadSlice(maker);
    if (!slice.ok() || slice->count != phase.source.shape()) break;
    for (int axis = 0; axis < kGpuRank; ++axis) {
      if (slice->stride[axis] < 1 || slice->stride[axis] > maker.input(0).dim(axis)) return {};
      phase.begin[axis] = slice->begin[axis] + phase.begin[axis] * slice->stride[axis];
      phase.stride[axis] *= slice->stride[axis];
    }
    phase.source = maker.input(0);
  }
  return phase;
}

Candidate JoinPhases(const Node& join, Builder& b, const Request& /*request*/) {
  constexpr int64_t kSide = 2;
  const Values parts = join.inputs();
  const Value first = parts.front();
  if (!analysis::IsPlain(join, kConcatenation) || parts.size() != kSide * kSide ||
      first.type() != Type::kF32 || !join.output().is_static() || first.rank() != kGpuRank ||
      first.element_count() == 0 || NormalAxis(join.option(opt::kAxis), kGpuRank) != kGpuRank - 1)
    return Decline("it does not join four images along the channels");
  const auto phase_of = [&](Value part) {
    return PhaseOf(part, kSide * first.dim(1), kSide * first.dim(2));
  };
  const Value image = phase_of(first).source;
  const bool goes_down_first = phase_of(parts[1]).begin[1] == 1;
  for (int64_t index = 0; index < std::ssize(parts); ++index) {
    const Phase phase = phase_of(parts[index]);
    Dims begin = {0, index / kSide, index % kSide, 0};
    if (goes_down_first) std::swap(begin[1], begin[2]);
    if (phase.source != image || phase.begin != begin || phase.stride != Dims{1, kSide, kSide, 1} ||
        parts[index].shape() != first.shape())
      return Decline("the parts are not the phases of one image");
  }
  const int64_t channels = first.dim(3);
  if (image.shape() != Dims{first.dim(0), kSide * first.dim(1), kSide * first.dim(2), channels})
    return Decline("the phases do not cover the image");
  const auto swapped = [&](Value x, int64_t columns, int64_t inner) {
    const int64_t outer = image.element_count() / (kSide * columns * inner);
    return b.Transpose(b.Reshape(x, {outer, kSide, columns, inner}), {0, 2, 1, 3});
  };
  const Value blocks = swapped(image, first.dim(2), kSide * channels);
  return b.Reshape(goes_down_first ? swapped(blocks, kSide, channels) : blocks,
                   join.output().shape());
}

}  // namespace

extern const Rewrite kJoinPhases = {
    {"join-phases",
     "Transposes an image into blocks, in place of four strided slices that are joined."},
    AnyOf<kConcatenation>,
    JoinPhases,
    kCleansUp};

}  // namespace litefit::rewrites
