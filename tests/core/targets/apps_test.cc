// Where what an app links differs from the back end under it.

#include <gmock/gmock.h>

#include "tests/core/targets/targets_support.h"

namespace litefit::targets {
namespace {

std::string Found(absl::string_view target, absl::string_view inputs, absl::string_view body,
                  const Settings& settings = {}) {
  return Ids(Named(target).Assess(ModelOf(inputs, body), settings));
}

TEST(MediaPipe, CannotShareAGraphWithTheCpu) {
  constexpr absl::string_view kBody = "%a = ABS(%x) : f32[1,1,8] %y = SQUEEZE(%a) : f32[8]";
  EXPECT_EQ(Found("classic@2.16", "%x: f32[1,1,8]", kBody), "unsupported-op");
  EXPECT_EQ(Found("mediapipe-android", "%x: f32[1,1,8]", kBody), "unsupported-op cpu-ops-skipped");
  EXPECT_EQ(Found("mediapipe-ios", "%x: f32[1,1,8]", kBody), "unsupported-op cpu-ops-unbound");
}

TEST(MediaPipe, IsTheWorseOfItsBackEndsOnAndroid) {
  constexpr absl::string_view kBody = "%y = SUM(%x, i32[1] [1]) {keep_dims=true} : f32[1,1]";
  EXPECT_EQ(Found("classic-android", "%x: f32[1,8]", kBody), "");
  EXPECT_EQ(Found("mediapipe-android", "%x: f32[1,8]", kBody), "no-shader");
}

TEST(MediaPipe, FeedsMetalNoQuantisedInput) {
  EXPECT_EQ(Found("mediapipe-ios", "%x: u8[1,8] quant(0.5, 0)", "%y = DEQUANTIZE(%x) : f32[1,8]"),
            "quantized-input");
}

TEST(MediaPipe, RegistersItsOwnOps) {
  constexpr absl::string_view kBody = R"(
    %y = CUSTOM "Convolution2DTransposeBias"(%x, f32[4,2,2,4], f32[4]) : f32[1,8,8,4])";
  EXPECT_EQ(Found("mediapipe-android", "%x: f32[1,4,4,4]", kBody), "");
  EXPECT_EQ(Found("classic@2.16", "%x: f32[1,4,4,4]", kBody), "mediapipe-op");
}

TEST(Releases, EachHasItsOwnOpsAndVersions) {
  constexpr absl::string_view kGelu = "%y = GELU(%x) : f32[1,8]";
  EXPECT_EQ(Found("classic@2.16", "%x: f32[1,8]", kGelu), "");
  EXPECT_EQ(Found("classic@2.12", "%x: f32[1,8]", kGelu), "unsupported-op");
  constexpr absl::string_view kLayer = "%y = FULLY_CONNECTED.v12(%x, f32[4,8], _) : f32[1,4]";
  EXPECT_EQ(Found("classic", "%x: f32[1,8]", kLayer), "op-version");
  EXPECT_EQ(Found("classic@2.16", "%x: f32[1,8]", kLayer), "unknown-op-version op-version");
}

TEST(LitertLm, LeavesASectionForTheCpuThere) {
  EXPECT_EQ(Found("litert-lm", "%x: f32[1,8]", "%y = ABS(%x) : f32[1,8]", {.stays_on_cpu = true}),
            "section-for-cpu");
}

}  // namespace
}  // namespace litefit::targets
