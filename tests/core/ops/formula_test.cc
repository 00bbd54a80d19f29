// Arithmetic on values, and the patterns that match it.

#include "core/ir/formula.h"

#include "core/analysis/match.h"
#include "core/ops/builder.h"
#include "tests/core/test_support.h"
#include "tests/text_ir/parse.h"

namespace litefit::analysis {
namespace {

class AFormula : public testing::Test {
 protected:
  ir::Model model_ =
      Unwrap(ir::Parse("graph g(%x: f32[2], %y: f32[2]) -> (%z) { %z = ADD(%x, %y) : f32[2] }"));
  ir::Graph& graph_ = model_.graphs[0];
  const Value x_{graph_, graph_.inputs()[0]};
  const Value y_{graph_, graph_.inputs()[1]};
  Monitor monitor_;
  ir::ConstantBudget budget_{0, monitor_};
  ops::Builder b_{graph_, 0, budget_};
};

TEST_F(AFormula, AddsItsOpsFromLeftToRightWhenEmitted) {
  const ir::Formula formula = Abs(x_) / Exp(y_);
  EXPECT_EQ(graph_.op_count(), 1);
  const Node quotient = b_.Emit(formula).producer();
  EXPECT_EQ(graph_.op_count(), 4);
  EXPECT_LT(quotient.input(0).producer().id(), quotient.input(1).producer().id());
}

TEST_F(AFormula, MatchesInEitherOrderOnlyIfItsOpCommutes) {
  Value found;
  EXPECT_TRUE(MadeBy<kMul>(Number(2, 2), Any(found))(b_.Emit(x_ * 2)));
  EXPECT_EQ(found, x_);
  EXPECT_FALSE(MadeBy<kMul>(Number(3), Any(found))(b_.Emit(x_ * 2)));
  EXPECT_FALSE(MadeBy<kDiv>(Number(2, 2), Any(found))(b_.Emit(x_ / 2)));
}

TEST_F(AFormula, MatchesOneValueTwiceOnlyIfItIsTheSame) {
  Value found;
  const auto sign = MadeBy<kDiv>(Any(found), Maybe<kAbs>(Same(found)));
  EXPECT_TRUE(sign(b_.Emit(x_ / Abs(x_))));
  EXPECT_TRUE(sign(b_.Emit(x_ / x_)));
  EXPECT_FALSE(sign(b_.Emit(x_ / Abs(y_))));
}

}  // namespace
}  // namespace litefit::analysis
