#include "core/ir/graph.h"

#include "core/ir/edit.h"
#include "tests/core/test_support.h"
#include "tests/text_ir/parse.h"

namespace litefit::ir {
namespace {

using ::testing::ElementsAre;

constexpr char kChain[] = R"(
  graph main(%x: f32[4]) -> (%c) {
    %a = ABS(%x) : f32[4]
    %b = NEG(%a) : f32[4]
    %c = EXP(%b) : f32[4]
  })";

void ReplaceCode(Graph& graph, OpId id, OpCode code) {
  Op copy = graph.op(id);
  copy.code = code;
  graph.RemoveOp(id);
  graph.AddOp(copy);
}

TEST(Graph, UndoesAndRedoesEdits) {
  Model model = Unwrap(Parse(kChain));
  Graph& graph = model.graphs[0];
  const std::string original = Print(model);
  const Graph::Mark mark = graph.mark();
  ReplaceCode(graph, 1, OpCode::kSin);
  ReplaceCode(graph, 3, OpCode::kCos);
  const std::string edited = Print(model);
  ASSERT_NE(edited, original);

  Graph::Patch patch = graph.Undo(mark);
  EXPECT_EQ(Print(model), original);
  EXPECT_THAT(graph.consumers(graph.op(0).output()), ElementsAre(1));

  graph.Redo(std::move(patch));
  EXPECT_EQ(Print(model), edited);
  EXPECT_EQ(graph.op_count(), 3);
  EXPECT_THAT(graph.consumers(graph.op(0).output()), ElementsAre(4));
}

TEST(Graph, SchedulesAReplacementInItsPlace) {
  Graph graph = Unwrap(Parse(kChain)).graphs[0];
  ReplaceCode(graph, 0, OpCode::kSin);
  EXPECT_THAT(graph.Schedule(), ElementsAre(3, 1, 2));
}

TEST(Graph, KeepsSideEffectsInTurnWhenOneMustWait) {
  Graph graph = Unwrap(Parse(R"(
    graph main(%x: f32[4]) -> (%read) {
      %handle = VAR_HANDLE() : resource[]
      %new = ABS(%x) : f32[4]
      ASSIGN_VARIABLE(%handle, %new)
      %read = READ_VARIABLE(%handle) : f32[4]
    })"))
                    .graphs[0];
  Op late = graph.op(1);
  late.position = 9;
  graph.RemoveOp(1);
  graph.AddOp(late);
  EXPECT_THAT(graph.Schedule(), ElementsAre(0, 4, 2, 3));
}

TEST(RemoveUnusedOps, SparesSideEffects) {
  Graph graph = Unwrap(Parse(R"(
    graph main(%x: f32[4]) -> (%x) {
      %a = ABS(%x) : f32[4]
      %b = NEG(%a) : f32[4]
      %c = CUSTOM "Log"(%x) : f32[4]
    })"))
                    .graphs[0];
  RemoveUnusedOps(graph);
  EXPECT_THAT(graph.Schedule(), ElementsAre(2));
}

}  // namespace
}  // namespace litefit::ir
