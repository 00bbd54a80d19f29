#include "core/ops/refine.h"

#include "tests/core/test_support.h"
#include "tests/text_ir/parse.h"

namespace litefit::ops {
namespace {

std::string OutputAfterRefining(absl::string_view text) {
  Graph graph = Unwrap(ir::Parse(text)).graphs[0];
  for (const OpId op : graph.Schedule()) RefineResults(graph, op);
  return TypeAndShape(graph.tensor(graph.outputs()[0]));
}

TEST(RefineResults, ReplacesAVagueOrStaleRecord) {
  EXPECT_EQ(OutputAfterRefining("graph g(%x: f32[2,3]) -> (%y) { %y = ABS(%x) : f32[*] }"),
            "f32[2,3]");
  EXPECT_EQ(OutputAfterRefining("graph g(%x: f32[2,3]) -> (%y) { %y = ABS(%x) : f32[] }"),
            "f32[2,3]");
}

TEST(RefineResults, CarriesADynamicDimensionThatTheRecordOmits) {
  EXPECT_EQ(OutputAfterRefining("graph g(%x: f32[?,3]) -> (%y) { %y = ABS(%x) : f32[1,3] }"),
            "f32[?,3]");
}

TEST(RefineResults, KeepsAShapeThatScalesPerChannelDependOn) {
  EXPECT_EQ(OutputAfterRefining(R"(
    graph g(%x: f32[3]) -> (%y) { %y = ABS(%x) : f32[2] quant([1,2], [0,0], axis=0) })"),
            "f32[2]");
}

TEST(RefineResults, TrustsTheConverterOnARuntimeShape) {
  EXPECT_EQ(OutputAfterRefining(R"(
    graph g(%x: f32[?,6], %shape: i32[3]) -> (%y) {
      %y = RESHAPE(%x, %shape) : f32[?,2,3]
    })"),
            "f32[?,2,3]");
}

TEST(RefineResults, SizesAReshapeByItsInputAndNotByAStaleRecord) {
  Graph graph = Unwrap(ir::Parse(R"(
    graph g(%x: f32[?,6], %shape: i32[3]) -> (%y) { %y = RESHAPE(%x, %shape) : f32[?,2,3] })"))
                    .graphs[0];
  graph.mutable_tensor(graph.outputs()[0]).stored_shape = {5, 2, 3};
  RefineResults(graph, 0);
  EXPECT_EQ(graph.tensor(graph.outputs()[0]).stored_shape, Dims({1, 2, 3}));
}

}  // namespace
}  // namespace litefit::ops
