#include "tests/core/rewrites/rewrite_test_support.h"

namespace litefit::rewrites {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// The main graph reads the variable into %v, and then runs `more`.
std::string ModelWith(absl::string_view more,
                      absl::string_view initial = "%first = const f32[1,2] [3,4]") {
  return absl::StrCat(R"(
    graph main(%x: f32[1,2]) -> (%y) {
      CALL_ONCE() {init_subgraph_index=1}
      %h = VAR_HANDLE() {shared_name="layer/state"} : resource[]
      %v = READ_VARIABLE(%h) : f32[1,2]
      %y = MUL(%x, %v) : f32[1,2] )",
                      more, R"( }
    signature run(x: %x) -> (y: %y)
    graph init() -> () { )",
                      initial, R"(
      %h = VAR_HANDLE() {shared_name="layer/state"} : resource[]
      ASSIGN_VARIABLE(%h, %first)
    })");
}

std::string WhySkipped(const Result& result) {
  std::string reasons;
  for (const auto& skipped : result.report.skipped_rewrites()) reasons += skipped.reason();
  return reasons;
}

TEST(FreezeVariables, DropsTheInitSubgraph) {
  const Result result = Rewritten(ModelWith(""));
  EXPECT_THAT(result, HasOps("MUL"));
  EXPECT_EQ(result.model.graphs.size(), 1);
}

TEST(FreezeVariables, SaysWhyAVariableStays) {
  const std::pair<std::string, const char*> cases[] = {
      {ModelWith("ASSIGN_VARIABLE(%h, %y)"), "the model writes them"},
      {ModelWith("CUSTOM \"Train\"(%h)"), "cannot follow"},
      {ModelWith("ASSIGN_VARIABLE(i32[1] [0], %y)"), "cannot follow"},
      {ModelWith("", "%first = RANDOM_UNIFORM(i32[2] [1,2]) : f32[1,2]"), "computed at run time"},
      {ModelWith("", "%first = const i32[1,2]"), "another type"},
  };
  for (const auto& [model, reason] : cases) {
    const Result result = Rewritten(model);
    EXPECT_TRUE(result.Find(OpCode::kReadVariable)) << model;
    EXPECT_THAT(WhySkipped(result), HasSubstr(reason));
  }
}

TEST(StateAsIo, AppendsThePairToTheSignature) {
  const Result result = Rewritten(
      ModelWith("%next = TANH(%x) : f32[1,2] ASSIGN_VARIABLE(%h, %next)"), "state_as_io: true");
  EXPECT_THAT(result, HasOps("MUL", "TANH"));
  EXPECT_EQ(result.model.signatures[0].inputs.at(1).name, "layer_state_in");
  EXPECT_EQ(result.model.signatures[0].outputs.at(1).name, "layer_state_out");
  ASSERT_EQ(result.report.state_variables_size(), 1);
  EXPECT_THAT(result.report.state_variables(0).initial_value(), ElementsAre(3, 4));
}

TEST(StateAsIo, MakesAGrowingStateDynamic) {
  const Result result =
      Rewritten(ModelWith("%next = CONCATENATION(%v, %x) : f32[?,2] ASSIGN_VARIABLE(%h, %next)"),
                "state_as_io: true");
  ASSERT_EQ(result.report.state_variables_size(), 1);
  EXPECT_EQ(result.report.state_variables(0).type(), "f32[?,2]");
}

TEST(StateAsIo, LeavesAVariableThatACustomOpHolds) {
  const Result result =
      Rewritten(ModelWith("ASSIGN_VARIABLE(%h, %y) CUSTOM \"Train\"(%h)"), "state_as_io: true");
  EXPECT_THAT(result.report.interface_changes(), IsEmpty());
  EXPECT_THAT(WhySkipped(result), HasSubstr("cannot follow"));
}

TEST(KeepSignatures, ListsTheKeysWhenOneIsUnknown) {
  EXPECT_THAT(TryRewriting(ModelWith(""), "keep_signatures: 'infer'"),
              IsBadInput("no signature 'infer'; it has 'run'"));
}

}  // namespace
}  // namespace litefit::rewrites
