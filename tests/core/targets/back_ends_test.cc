// The rules of OpenGL and Metal, each beside a graph that is just clear of it.

#include <gmock/gmock.h>

#include "tests/core/targets/targets_support.h"

namespace litefit::targets {
namespace {

struct Example {
  absl::string_view inputs;
  absl::string_view body;
  absl::string_view ids;
};

// clang-format off
constexpr Example kOpenGl[] = {
    {"%x: f32[1,4,8]", "%y = SUM(%x, i32[1] [2]) {keep_dims=true} : f32[1,4,1]", "no-shader"},
    {"%x: f32[1,4,4,8]", "%y = MEAN(%x, i32[2] [1,2]) {keep_dims=true} : f32[1,1,1,8]", ""},
    {"%x: f32[1,8,8,8]", "%y = MEAN(%x, i32[2] [1,2]) {keep_dims=true} : f32[1,1,1,8]", "tiled-mean"},
    {"%x: f32[1,64,64,8]", "%y = MEAN(%x, i32[2] [1,2]) {keep_dims=true} : f32[1,1,1,8]", ""},
    {"%x: f32[2,8]", "%y = ABS(%x) : f32[2,8]", "batch-above-1"},
    {"%x: f32[2,8]", "%y = RESHAPE(%x, i32[2] [1,16]) : f32[1,16]", "batch-sizes-differ"},
    {"%x: f32[1,4,8], %z: f32[1,4,1]", "%y = ADD(%x, %z) : f32[1,4,8]", "shader-broadcast"},
    {"%x: f32[1,4,8], %z: f32[1,4,1]", "%y = MUL(%x, %z) : f32[1,4,8]", ""},
    {"%x: f32[1,4,8], %z: f32[1,1,8]", "%y = SUB(%x, %z) : f32[1,4,8]", ""},
    {"%x: f32[1,4,8], %z: f32[1,1,8]", "%a = ABS(%x) : f32[1,4,8] %y = SUB(%a, %z) : f32[1,4,8]",
     "broadcast-misread"},
    {"%x: f32[1,8]", "%y = MINIMUM(%x, f32[1] [inf]) : f32[1,8]", "scalar-infinite"},
    {"%x: f32[1,8]", "%y = MUL(%x, f32[] 1.2345e-7) : f32[1,8]", "scalar-rounded"},
    {"%x: f32[1,8]", "%y = ADD(%x, f32[] 1.2345e-7) : f32[1,8]", ""},
    {"%x: f32[1,8]", "%y = ADD(%x, f32[] 1e-12) : f32[1,8]", "scalar-rounded"},
    {"%x: f32[1,8]", "%y = POW(%x, f32[] 3) : f32[1,8]", "negative-base"},
    {"%x: f32[1,8]", "%a = ABS(%x) : f32[1,8] %y = POW(%a, f32[] 3) : f32[1,8]", ""},
    {"%x: f32[1,8]", "%l = LOG(%x) : f32[1,8] %y = EXP(%l) : f32[1,8]", "log-of-zero"},
    {"%x: f32[1,8]", "%y = GELU(%x) : f32[1,8]", "gelu-approximated"},
    {"%x: f32[1,2,2,4]", "%y = PADV2(%x, i32[4,2] [0,0,1,0,0,0,0,0], f32[] 2) : f32[1,3,2,4]",
     "pad-value-ignored"},
    {"%x: f32[1,4,8]", "%l = FULLY_CONNECTED.v5(%x, f32[8,8], _) {keep_num_dims=true} : f32[1,4,8]"
                       "%y = SQRT(%l) : f32[1,4,8]", "shader-redeclares"},
    {"%x: f32[1,3,8]", "%l = FULLY_CONNECTED.v5(%x, f32[8,8], _) {keep_num_dims=true} : f32[1,3,8]"
                       "%y = SQRT(%l) : f32[1,3,8]", ""},
    {"%x: f32[1,5000], %z: f32[1,3]", "%y = CONCATENATION(%x, %z) {axis=1} : f32[1,5003]", "shader-too-long"},
    {"%x: f32[1,5000], %z: f32[1,4]", "%y = CONCATENATION(%x, %z) {axis=1} : f32[1,5004]", ""},
    {"%x: f32[1,8]", "%y = RELU_0_TO_1(%x) : f32[1,8]", "unsupported-op"},
};

constexpr Example kMetal[] = {
    {"%x: f32[1,8]", "%y = CAST(%x) : i32[1,8]", "edge-type"},
    {"%x: f32[1,8]", "%i = CAST(%x) : i32[1,8] %y = CAST(%i) : f32[1,8]", ""},
    {"%c: bool[1,2,4], %x: f32[1,2,4], %z: f32[1,2,4]", "%y = SELECT_V2(%c, %x, %z) : f32[1,2,4]", "edge-type"},
    {"%x: i8[1,8] quant(0.1, 0)", "%y = RELU.v2(%x) : i8[1,8] quant(0.1, 0)", ""},
};
// clang-format on

void ExpectEach(absl::Span<const Example> examples, const Target& target) {
  for (const Example& example : examples) {
    EXPECT_EQ(Inspected(target, ModelOf(example.inputs, example.body), {.fp16 = false}),
              example.ids)
        << example.body;
  }
}

TEST(BackEnds, OpenGlFindsWhatEachExampleBreaks) { ExpectEach(kOpenGl, OpenGlTarget()); }

TEST(BackEnds, OpenGlRoundsTheFarPlacesOfAResizeInFp16) {
  const auto doubled = [](int width) {
    return ModelOf(absl::StrCat("%x: f32[1,2,", width, ",4]"),
                   absl::StrCat("%y = RESIZE_BILINEAR.v3(%x, i32[2] [4,", 2 * width,
                                "]) {half_pixel_centers=true} : f32[1,4,", 2 * width, ",4]"));
  };
  EXPECT_EQ(Inspected(OpenGlTarget(), doubled(960)), "resize-places-round");
  EXPECT_EQ(Inspected(OpenGlTarget(), doubled(960), {.fp16 = false}), "");
  EXPECT_EQ(Inspected(OpenGlTarget(), doubled(64)), "");
}

TEST(BackEnds, MetalFindsWhatEachExampleBreaks) { ExpectEach(kMetal, MetalTarget()); }

TEST(BackEnds, AShaderBindsSixteenBuffers) {
  const auto joining = [](int count) {
    std::vector<std::string> names;
    names.reserve(count);
    for (int part = 0; part < count; ++part) names.push_back(absl::StrCat("%x", part));
    return Inspected(OpenGlTarget(),
                     ModelOf(absl::StrCat(absl::StrJoin(names, ": f32[1,4], "), ": f32[1,4]"),
                             absl::StrCat("%y = CONCATENATION(", absl::StrJoin(names, ", "),
                                          ") {axis=1} : f32[1,", 4 * count, "]")));
  };
  EXPECT_EQ(joining(15), "");
  EXPECT_EQ(joining(16), "too-many-buffers");
}

}  // namespace
}  // namespace litefit::targets
