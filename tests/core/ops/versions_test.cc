#include "core/ops/versions.h"

#include "gtest/gtest.h"
#include "tests/core/ops/one_op.h"

namespace litefit::ops {
namespace {

constexpr int kNoKernel = 0;

int Version(absl::string_view inputs, absl::string_view op) {
  const Graph graph = OneOp(inputs, op);
  return RequiredVersion(graph, graph.op(0)).value_or(kNoKernel);
}

TEST(RequiredVersion, FollowsTheTypeAndNotTheFile) {
  EXPECT_EQ(Version("f32[2]", "SUB.v3(%a, %a) : f32[2]"), 1);
  EXPECT_EQ(Version("i64[2]", "SUB(%a, %a) : i64[2]"), 4);
  EXPECT_EQ(Version("f32[2]; i32[2]", "BROADCAST_TO(%a, %b) : f32[?,2]"), 2);
  EXPECT_EQ(Version("i32[2]", "CAST(%a) : i8[2]"), 3);
}

TEST(RequiredVersion, FollowsOptionsAndRank) {
  EXPECT_EQ(Version("f32[2,3]; i32[2]", "GATHER(%a, %b) {axis=1, batch_dims=1} : f32[2]"), 5);
  EXPECT_EQ(Version("f32[1,1,1,1,2]; i32[5]", "TRANSPOSE(%a, %b) : f32[1,1,1,1,2]"), 4);
  EXPECT_EQ(Version("f32[1,4]", "FULLY_CONNECTED(%a, f32[2,4], _) {keep_num_dims=true} : f32[1,2]"),
            5);
}

TEST(RequiredVersion, KnowsWhatTheCpuCannotRun) {
  EXPECT_EQ(Version("f16[9,2]; i32[3]", "GATHER(%a, %b) : f16[3,2]"), kNoKernel);
  EXPECT_EQ(Version("f32[9,2]; f32[3]", "GATHER(%a, %b) : f32[3,2]"), kNoKernel);
  EXPECT_EQ(Version("f32[1,1,1,1,1,2]; i32[6]", "SLICE(%a, %b, %b) : f32[1,1,1,1,1,2]"), kNoKernel);
  EXPECT_EQ(Version("f32[2,2,2]", "REVERSE_V2(%a, i32[2] [0,2]) : f32[2,2,2]"), kNoKernel);
  EXPECT_EQ(Version("f32[2]", "CUSTOM \"Mystery\"(%a) : f32[2]"), kNoKernel);
}

TEST(RequiredVersion, ChecksQuantisation) {
  EXPECT_EQ(Version("i8[2] quant(1, 0)", "ADD(%a, %a) : i8[2] quant(2, 0)"), 2);
  EXPECT_EQ(Version("i8[2]", "ADD(%a, %a) : i8[2]"), kNoKernel);
  EXPECT_EQ(Version("i8[2] quant(1, 0)", "CONCATENATION(%a, %a) : i8[4] quant(2, 0)"), kNoKernel);
  EXPECT_EQ(Version("u8[2] quant(1, 0)", "CONCATENATION(%a, %a) : u8[4] quant(2, 0)"), 1);
}

}  // namespace
}  // namespace litefit::ops
