#include "core/ir/verifier.h"

#include <string>

#include "gmock/gmock.h"
#include "tests/core/test_support.h"
#include "tests/text_ir/parse.h"

namespace litefit::ir {
namespace {

absl::Status VerifyText(const std::string& text) { return Verify(Unwrap(Parse(text))); }

absl::Status VerifyConstant(const std::string& constant) {
  return VerifyText("graph g() -> (%c) { %c = const " + constant + " }");
}

// Tensors 0 to 3 are %x, %a, %c and %b.
Model Chain() {
  return Unwrap(Parse(R"(
    graph main(%x: f32[2]) -> (%b) {
      %a = ABS(%x) : f32[2]
      %c = const f32[2]
      %b = ADD(%a, %c) : f32[2]
    }
    signature run(x: %x) -> (b: %b))"));
}

absl::Status VerifyWith(Op op) {
  Model model = Chain();
  model.graphs[0].AddOp(std::move(op));
  return Verify(model);
}

TEST(Verifier, AcceptsTheOdditiesOfRealFiles) {
  EXPECT_THAT(VerifyText(R"(
    graph main(%x: f32[?,2], %unread: f32[*]) -> (%x, %c, %y, %y, %unwritten) {
      %unused = tensor f32[3]
      %unwritten = tensor f32[3]
      %state = variable f32[2]
      %c = const f32[0]
      %padded = const i8[2] "1234"
      %packed = const i4[3] "12"
      %words = const string[9] "x"
      %far = const f32[100] external
      %y, _ = CUSTOM "Any"(%x, _, %unwritten, %state, %packed, %words, %far) : f32[2]
    })"),
              IsOk());
}

TEST(Verifier, RefusesAModelWithNoGraph) { EXPECT_THAT(Verify({}), IsBadInput("no subgraph")); }

TEST(Verifier, RefusesASecondSource) {
  EXPECT_THAT(VerifyWith({.code = OpCode::kNeg, .inputs = {0}, .outputs = {1}}),
              IsBadInput("op 2 'NEG': it writes tensor 1 'a', which is also written by op 0"));
  EXPECT_THAT(VerifyWith({.outputs = {0}}), IsBadInput("which is an input"));
  EXPECT_THAT(VerifyWith({.outputs = {2}}), IsBadInput("which is a constant"));
}

TEST(Verifier, RefusesAnEditThatLeavesAReaderWithNoSource) {
  for (const OpId removed : {0, 1}) {
    Model model = Chain();
    model.graphs[0].RemoveOp(removed);
    EXPECT_THAT(Verify(model), IsBadInput("was removed"));
    model.graphs[0].AddOp(model.graphs[0].op(removed));
    EXPECT_THAT(Verify(model), IsOk());
  }
}

TEST(Verifier, RefusesACycleOfOps) {
  Model model = Chain();
  model.graphs[0].RemoveOp(0);
  model.graphs[0].AddOp({.code = OpCode::kAbs, .inputs = {3}, .outputs = {1}});
  EXPECT_THAT(Verify(model), IsBadInput("cycle of ops"));
}

TEST(Verifier, ChecksCalls) {
  const auto calling = [](const std::string& index) {
    return VerifyText(
        "graph a() -> () { CALL_ONCE() {init_subgraph_index=1} }"
        "graph b() -> () { CALL_ONCE() {init_subgraph_index=" +
        index + "} } graph c() -> () {}");
  };
  EXPECT_THAT(calling("2"), IsOk());
  EXPECT_THAT(calling("3"), IsBadInput("calls subgraph 3, which is out of range"));
  EXPECT_THAT(calling("-1"), IsBadInput("out of range"));
  EXPECT_THAT(calling("1"), IsBadInput("run each other in a cycle"));
  EXPECT_THAT(calling("0"), IsBadInput("run each other in a cycle"));
}

TEST(Verifier, RefusesIndicesOutOfRange) {
  EXPECT_THAT(VerifyWith({.intermediates = {4}}), IsBadInput("intermediate tensor 4"));
  Model model = Chain();
  model.signatures[0].outputs[0].tensor = 4;
  EXPECT_THAT(Verify(model), IsBadInput("signature 'run': 'b' is tensor 4"));
  model.signatures[0].graph = 1;
  EXPECT_THAT(Verify(model), IsBadInput("its subgraph 1 is out of range"));
}

TEST(Verifier, RefusesAbsurdShapes) {
  EXPECT_THAT(VerifyText("graph g(%x: f32[3000000000]) -> () {}"), IsBadInput("dimension 0 is"));
  Model model = Chain();
  model.graphs[0].mutable_tensor(1).stored_shape = {-2};
  EXPECT_THAT(Verify(model), IsBadInput("is stored as -2"));
  model.graphs[0].mutable_tensor(1).stored_shape = {};
  EXPECT_THAT(Verify(model), IsBadInput("stored shape has rank 0"));
}

TEST(Verifier, RefusesShortDataAndBadQuantization) {
  EXPECT_THAT(VerifyConstant(R"(f32[2] "1234")"), IsBadInput("4 bytes but its shape needs 8"));
  EXPECT_THAT(VerifyConstant(R"(i4[3] "1")"), IsBadInput("needs 2"));
  EXPECT_THAT(VerifyConstant("i8[2,3] quant([1,2], [0,0], axis=0)"), IsOk());
  EXPECT_THAT(VerifyConstant("i8[2,3] quant([1,2], [0,0], axis=1)"), IsBadInput("for 3 channels"));
  EXPECT_THAT(VerifyConstant("i8[2,3] quant([1,2], [0,0], axis=2)"), IsBadInput("along axis 2"));
  EXPECT_THAT(VerifyConstant("i8[2,3] quant([1,2], [])"), IsBadInput("0 zero points"));
}

}  // namespace
}  // namespace litefit::ir
