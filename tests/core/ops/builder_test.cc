#include "core/ops/builder.h"

#include "core/ir/verifier.h"
#include "tests/core/test_support.h"
#include "tests/text_ir/parse.h"

namespace litefit::ops {
namespace {

// A builder at the last op of a model.
struct Bench {
  explicit Bench(absl::string_view text) : model(Unwrap(ir::Parse(text))) {}

  Value input(int index) const { return {graph, graph.inputs()[index]}; }

  Model model;
  Graph& graph = model.graphs[0];
  Node last{graph, graph.op_id_limit() - 1};
  Monitor monitor;
  ConstantBudget budget{0, monitor};
  Builder b{graph, last.id(), budget};
};

constexpr char kDynamic[] = R"(
  graph main(%x: i8[?=3,4,2] quant(0.5, 1)) -> (%y) {
    %y = RESHAPE(%x, i32[2] [-1,8]) : i8[?=3,8] quant(0.5, 1)
  })";

TEST(Builder, InfersDeclaredAndStoredShapesAndKeepsQuantisation) {
  Bench t(kDynamic);
  const Value flat = t.b.Flatten(t.input(0));
  EXPECT_EQ(flat.shape(), Dims{kUnknown});
  EXPECT_EQ(flat.tensor().stored_shape, Dims{24});
  EXPECT_TRUE(SameQuantization(flat.tensor(), t.input(0).tensor()));
}

TEST(Builder, LooksThroughEarlierReshapes) {
  Bench t(kDynamic);
  EXPECT_EQ(t.b.Reshape(t.last.output(), {kUnknown, 4, 2}), t.input(0));
}

TEST(Builder, KeepsItsFirstErrorAndThenAddsNothing) {
  Bench t(kDynamic);
  t.b.Reshape(t.input(0), {kUnknown, kUnknown});
  EXPECT_FALSE(t.b.Transpose(t.input(0), {2, 1, 0}));
  EXPECT_THAT(t.b.Commit(), IsBadInput("two dimensions"));
  EXPECT_EQ(t.graph.op_count(), 1);
}

TEST(Builder, RefusesAnOpThatTheCpuCannotRun) {
  Bench t("graph main(%x: bool[2]) -> (%y) { %y = LOGICAL_NOT(%x) : bool[2] }");
  t.b.Emit(OpCode::kTanh, {t.input(0)});
  EXPECT_THAT(t.b.status(), IsBadInput("TANH"));
}

TEST(Builder, ReshapesAConstantWithoutCopyingIt) {
  Bench t("graph main(%x: f32[6]) -> (%y) { %c = const f32[6]  %y = ADD(%x, %c) : f32[6] }");
  const Value view = t.b.Reshape(t.last.input(1), {2, 3});
  EXPECT_EQ(view.tensor().data.data(), t.last.input(1).tensor().data.data());
  EXPECT_EQ(t.graph.op_count(), 1);
}

TEST(Builder, CommitKeepsTheReplacedTensorAndDropsDeadOps) {
  Bench t(R"(
    graph main(%x: f32[4]) -> (%y) {
      %a = NEG(%x) : f32[4]
      %y = ABS(%a) : f32[4]
    })");
  const Value y = t.last.output();
  t.b.Replace(y, t.b.Emit(OpCode::kAbs, {t.input(0)}));
  ASSERT_THAT(t.b.Commit(), IsOk());
  EXPECT_EQ(t.graph.op_count(), 1);
  EXPECT_EQ(y.producer().input(0), t.input(0));
}

TEST(Builder, CommitCopiesAnInputThatBecomesAnOutput) {
  Bench t("graph main(%x: f32[4]) -> (%y) { %y = MUL(%x, f32[] 1.0) : f32[4] }");
  const Value y = t.last.output();
  t.b.Replace(y, t.input(0));
  ASSERT_THAT(t.b.Commit(), IsOk());
  EXPECT_EQ(y.producer().code(), OpCode::kReshape);
  EXPECT_THAT(Verify(t.model), IsOk());
}

TEST(Builder, RefusesAResultThatItsScalesDoNotFit) {
  Bench t("graph main(%x: f32[2]) -> (%y) { %y = ABS(%x) : f32[2] quant([1,2], [0,0], axis=0) }");
  t.b.Rebuild(t.last, {t.b.Lift(t.input(0), 2)});
  EXPECT_THAT(t.b.status(), IsBadInput("2 scales for 1 channels"));
}

TEST(Builder, RefusesAReplacementOfAnotherShape) {
  Bench t(kDynamic);
  t.b.Replace(t.last.output(), t.input(0));
  EXPECT_TRUE(absl::IsInternal(t.b.status()));
}

TEST(ConstantBudget, CapsWhatIsHeldAtOnce) {
  Monitor monitor;
  ConstantBudget budget(0, monitor);
  EXPECT_THAT(budget.Reserve(ConstantBudget::kBaseBytes), IsOk());
  EXPECT_TRUE(absl::IsOutOfRange(budget.Reserve(1)));
  budget.Release(1);
  EXPECT_THAT(budget.Reserve(1), IsOk());
}

}  // namespace
}  // namespace litefit::ops
