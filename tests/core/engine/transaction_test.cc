// What a pass's edits and declines leave behind.

#include "core/engine/transaction.h"

#include "litefit/v1/options.pb.h"
#include "tests/core/test_support.h"
#include "tests/text_ir/parse.h"

namespace litefit::engine {
namespace {

constexpr Label kLabel = {"some-pass"};

class APass : public testing::Test {
 protected:
  // Adds an op and a constant of 400 bytes.
  void Edit() {
    ops::Builder b(graph_, 0, job_.budget);
    b.Emit(OpCode::kTanh, {Value(graph_, graph_.inputs()[0])});
    ASSERT_THAT(b.Reserve(400), IsOk());
  }

  ir::Model model_ = Unwrap(ir::Parse("graph g(%x: f32[2]) -> (%y) { %y = ABS(%x) : f32[2] }"));
  ir::Graph& graph_ = model_.graphs[0];
  v1::Options options_;
  Monitor monitor_;
  eval::CheckMemo checks_;
  Job job_{Unwrap(Request::From(options_, {})), model_, 0, monitor_, checks_};
};

TEST_F(APass, GetsBackOpsAndBytesThatItDidNotCommit) {
  {
    const Transaction edit(graph_, job_);
    Edit();
  }
  EXPECT_EQ(graph_.op_count(), 1);
  EXPECT_EQ(job_.budget.used(), 0);
}

TEST_F(APass, KeepsAndJournalsWhatSucceeds) {
  {
    Transaction edit(graph_, job_);
    Edit();
    EXPECT_TRUE(edit.Settle(absl::OkStatus(), kLabel, 0));
  }
  EXPECT_EQ(graph_.op_count(), 2);
  EXPECT_EQ(job_.budget.used(), 400);
  EXPECT_EQ(job_.journal.Report().rewrites(0).cost().ops(), 1);
}

TEST_F(APass, LosesWhatItCommittedWithinATransactionThatIsRolledBack) {
  {
    const Transaction outer(graph_, job_);
    Transaction inner(graph_, job_);
    Edit();
    inner.Settle(absl::OkStatus(), kLabel, 0);
  }
  EXPECT_EQ(graph_.op_count(), 1);
  EXPECT_EQ(job_.budget.used(), 0);
  EXPECT_EQ(job_.journal.changes(), 0);
}

TEST_F(APass, CanMakeItsUndoneChangesAgain) {
  Draft draft;
  {
    Transaction outer(graph_, job_);
    Transaction inner(graph_, job_);
    Edit();
    inner.Settle(absl::OkStatus(), kLabel, 0);
    draft = outer.Undo();
  }
  EXPECT_EQ(graph_.op_count(), 1);
  EXPECT_EQ(job_.journal.changes(), 0);
  EXPECT_EQ(job_.budget.used(), 400);

  std::move(draft).Redo();
  EXPECT_EQ(graph_.op_count(), 2);
  EXPECT_EQ(job_.journal.changes(), 1);
  EXPECT_EQ(job_.budget.used(), 400);
}

TEST_F(APass, GetsBackTheBytesOfADraftThatItDrops) {
  Transaction edit(graph_, job_);
  Edit();
  edit.Undo();
  EXPECT_EQ(job_.budget.used(), 0);
}

TEST_F(APass, HasItsNeedsKnownWhateverItsWordsAndHoweverFullTheReport) {
  for (int n = 0; n < 100; ++n)
    job_.journal.Skipped(kLabel, Decline(absl::StrCat("--narrow-io ", n)));
  EXPECT_EQ(job_.journal.needs(), 0);

  Transaction edit(graph_, job_);
  Edit();
  EXPECT_FALSE(edit.Settle(Decline("any words", kNeedsOtherPorts), kLabel, 0));
  EXPECT_EQ(graph_.op_count(), 1);
  EXPECT_EQ(job_.journal.needs(), kNeedsOtherPorts);
}

}  // namespace
}  // namespace litefit::engine
