// The forms for OpenGL. Their values are tested on the real back end.

#include "absl/strings/str_cat.h"
#include "tests/core/rewrites/rewrite_test_support.h"

namespace litefit::rewrites {
namespace {

using ::testing::ElementsAre;

constexpr char kOpenGl[] = "targets: 'classic-opengl' precision: PRECISION_FP32";

std::string Main(absl::string_view inputs, absl::string_view body) {
  return absl::StrCat("graph main(", inputs, ") -> (%y) {", body, "}");
}

TEST(SumByLayer, SumsChannelsWithOnes) {
  const Result result = Rewritten(
      Main("%x: f32[1,1,4,8]", "%y = SUM(%x, i32[1] [3]) {keep_dims=true} : f32[1,1,4,1]"),
      kOpenGl);
  EXPECT_THAT(result, HasOps("FULLY_CONNECTED"));
  EXPECT_THAT(result, IsFull());
}

TEST(SumByLayer, DeclinesIntegers) {
  EXPECT_THAT(Forced(kSumByLayer, Main("%x: i32[1,8]", "%y = SUM(%x, i32[1] [1]) : i32[1]")),
              Declines("not float32"));
}

TEST(ExtremeByPool, NegatesForAMinimum) {
  EXPECT_THAT(Rewritten(Main("%x: f32[1,3,4,8]",
                             "%y = REDUCE_MIN(%x, i32[1] [2]) {keep_dims=true} : f32[1,3,1,8]"),
                        kOpenGl),
              HasOps("NEG", "MAX_POOL_2D", "NEG"));
}

TEST(TransposeBySlices, DealsTheShorterAxis) {
  const Result result = Rewritten(
      Main("%x: f32[1,7,2,4]", "%y = TRANSPOSE(%x, i32[4] [0,2,1,3]) : f32[1,2,7,4]"), kOpenGl);
  EXPECT_THAT(result,
              HasOps("RESHAPE", "STRIDED_SLICE", "STRIDED_SLICE", "CONCATENATION", "RESHAPE"));
  EXPECT_THAT(result, IsFull());
}

TEST(TransposeBySlices, DeclinesLargePrimes) {
  EXPECT_THAT(
      Forced(kTransposeBySlices,
             Main("%x: f32[1,131,137]", "%y = TRANSPOSE(%x, i32[3] [0,2,1]) : f32[1,137,131]")),
      Declines("128 slices"));
}

TEST(MatmulBySums, DeclinesALargeProduct) {
  EXPECT_THAT(Forced(kMatmulBySums, Main("%a: f32[1,256,256], %b: f32[1,256,256]",
                                         "%y = BATCH_MATMUL(%a, %b) : f32[1,256,256]")),
              Declines("4 million"));
}

TEST(CompareByFloor, DeclinesIntegers) {
  EXPECT_THAT(Forced(kCompareByFloor, Main("%x: i32[1,8]", R"(
    %b = LESS(%x, i32[] 3) : bool[1,8] %y = CAST(%b) : f32[1,8])")),
              Declines("from floats"));
}

TEST(StackImages, KeepsImagesApartWithZeros) {
  const Result result = Unwrap(Forced(kStackImages, Main("%x: f32[3,5,6,4]", R"(
    %y = CONV_2D(%x, f32[2,3,3,4], f32[2]) {stride_h=1, stride_w=1} : f32[3,5,6,2])")));
  EXPECT_THAT(result.Find(OpCode::kConv2D).input(0).shape(), ElementsAre(1, 21, 8, 4));
}

TEST(StackImages, DeclinesAPoolThatPads) {
  EXPECT_THAT(Forced(kStackImages, Main("%x: f32[3,5,6,4]", R"(
    %y = MAX_POOL_2D(%x) {filter_height=3, filter_width=3, stride_h=1, stride_w=1} : f32[3,5,6,4])")),
              Declines("not zeros"));
}

TEST(StackImages, DeclinesAHybridLayer) {
  EXPECT_THAT(Forced(kStackImages, Main("%x: f32[3,5,6,4]", R"(
    %w = const i8[2,1,1,4] quant(0.1, 0)
    %y = CONV_2D.v2(%x, %w, f32[2]) {stride_h=1, stride_w=1} : f32[3,5,6,2])")),
              Declines("each image"));
}

TEST(PowerAsProduct, SquaresAndMultiplies) {
  EXPECT_THAT(Rewritten(Main("%x: f32[1,8]", "%y = POW(%x, f32[] 3) : f32[1,8]"), kOpenGl),
              HasOps("SQUARE", "MUL"));
  EXPECT_THAT(Forced(kPowerAsProduct, Main("%x: f32[1,8]", "%y = POW(%x, f32[] 2.5) : f32[1,8]")),
              Declines("whole number"));
}

TEST(ScalarAsRow, RepeatsItForEachChannel) {
  const Result result =
      Rewritten(Main("%x: f32[1,8]", "%y = ADD(%x, f32[] 1e-12) : f32[1,8]"), kOpenGl);
  EXPECT_THAT(result.Find(OpCode::kAdd).input(1).shape(), ElementsAre(1, 8));
  EXPECT_THAT(Forced(kScalarAsRow, Main("%x: f32[1,8]", "%y = ADD(%x, f32[8]) : f32[1,8]")),
              Declines("no float scalar"));
}

TEST(ConstantByAdding, DeclinesWhatHasNoConstant) {
  const std::string two = "%a: f32[1,8], %b: f32[1,8]";
  EXPECT_THAT(Forced(kJoinByAdding, Main(two, "%y = CONCATENATION(%a, %b) {axis=1} : f32[1,16]")),
              Declines("does not join constants"));
  EXPECT_THAT(Forced(kAddNegated, Main(two, "%y = SUB(%a, %b) : f32[1,8]")),
              Declines("no float constant"));
  EXPECT_THAT(Forced(kJoinInGroups, Main(two, "%y = CONCATENATION(%a, %b) {axis=1} : f32[1,16]")),
              Declines("few parts"));
}

}  // namespace
}  // namespace litefit::rewrites
