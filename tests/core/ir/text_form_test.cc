#include <algorithm>
#include <string>
#include <vector>

#include "core/ir/constant.h"
#include "gmock/gmock.h"
#include "tests/core/test_support.h"
#include "tests/text_ir/parse.h"

namespace litefit::ir {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Ge;
using ::testing::HasSubstr;
using ::testing::Lt;
using ::testing::Optional;

constexpr absl::string_view kEveryFeature =
    R"(graph main(%t0: f32[?,?=4,8] named "in:0", %any: f32[*], %n: i64[]) -> (%b, %t0, %k, %k) {
  %w = const i8[2,2] quant([0.5,0.1], [0,0], axis=1) [1,-2,3,4]
  %state = variable f32[1,2]
  %scales = tensor i8[0] quant(0.25, -3)
  %a = LSTM.v3(%t0, _, %w, %state) {clip=2.0, n=-3, s="a\"\n", v=[1,2]} intermediates(%scales) : f32[2]
  %words = const string[1] "\x01\x00"
  %far = const i4[8] quant(opaque) external
  %b, _, %c = CUSTOM "My Op"(%a, %words, %far) options "\xff" : f32[2], resource[]
  ASSIGN_VARIABLE(%c, %b)
  BUILTIN_900(%n) opaque
  %k = const f32[3] [0.1,-inf,1e+30]
}
signature serving_default(x: %t0) -> ("out 0": %b)
graph "the body"() -> () {
}
signature other() -> ()
)";

TEST(TextForm, PrintsWhatItParsed) {
  EXPECT_EQ(Print(Unwrap(Parse(kEveryFeature))), kEveryFeature);
}

TEST(TextForm, FillsEveryField) {
  const Model model = Unwrap(Parse(kEveryFeature));
  const Graph& graph = model.graphs[0];
  const Tensor& x = graph.tensor(graph.inputs()[0]);
  EXPECT_EQ(x.name, "in:0");
  EXPECT_THAT(x.shape, ElementsAre(kUnknown, kUnknown, 8));
  EXPECT_THAT(x.stored_shape, ElementsAre(1, 4, 8));
  EXPECT_TRUE(graph.tensor(graph.inputs()[1]).unranked);

  const Op& lstm = graph.op(0);
  EXPECT_EQ(lstm.version, 3);
  EXPECT_EQ(lstm.inputs[1], kNoTensor);
  EXPECT_EQ(graph.tensor(lstm.inputs[2]).quantization->axis, 1);
  EXPECT_TRUE(graph.tensor(lstm.inputs[3]).is_variable);
  const Attributes expected = {
      {"clip", 2.0}, {"n", -3}, {"s", "a\"\n"}, {"v", std::vector<int64_t>{1, 2}}};
  EXPECT_EQ(lstm.attributes, expected);

  EXPECT_EQ(graph.op(1).custom_name, "My Op");
  EXPECT_EQ(graph.op(2).position, 2);
  EXPECT_EQ(graph.op(2).origin, 2);
  EXPECT_EQ(model.signatures[0].outputs[0].tensor, graph.op(1).output());
  EXPECT_EQ(model.signatures[1].graph, 1);
}

TEST(TextForm, TakesInlineConstantsAndComments) {
  const Model model = Unwrap(Parse(R"(
    graph main(%x: f32[32]) -> (%y) {  // Two ways to give values.
      %r = RESHAPE(%x, i32[2] [4,8]) : f32[4,8]
      %y = SUM(%r, i32[] -1) {keep_dims=true} : f32[4,1]
    })"));
  const Graph& graph = model.graphs[0];
  EXPECT_THAT(ReadInts(graph.tensor(graph.op(0).inputs[1])), Optional(ElementsAre(4, 8)));
  EXPECT_THAT(ReadInts(graph.tensor(graph.op(1).inputs[1])), Optional(ElementsAre(-1)));
  EXPECT_EQ(graph.op(1).attributes.Get(Option<int64_t>{"keep_dims"}), 1);
  EXPECT_THAT(Print(model), HasSubstr("%t1 = const i32[2] [4,8]\n  %r = RESHAPE(%x, %t1)"));
}

TEST(TextForm, SeedsEachConstantDifferentlyButAlwaysAlike) {
  const char* text = "graph g() -> (%a, %b) { %a = const f32[300,300] %b = const f32[300,300] }";
  const Graph graph = Unwrap(Parse(text)).graphs[0];
  const std::vector<double> values = ReadNumbers(graph.tensor(0)).value();
  EXPECT_THAT(values, Each(AllOf(Ge(-1), Lt(1))));
  EXPECT_GT(std::ranges::max(values) - std::ranges::min(values), 1.9);
  EXPECT_FALSE(graph.tensor(0).data.view() == graph.tensor(1).data.view());
  EXPECT_TRUE(graph.tensor(0).data.view() == Unwrap(Parse(text)).graphs[0].tensor(0).data.view());
}

TEST(TextForm, KeepsEqualNamesApart) {
  const std::string printed =
      Print(Unwrap(Parse(R"(graph g(%a: f32[] named "t1", %b: f32[] named "t1") -> (%b) {})")));
  EXPECT_EQ(printed, "graph g(%t1: f32[], %t1_: f32[] named \"t1\") -> (%t1_) {\n}\n");
}

TEST(TextForm, NamesTheLineOfAnError) {
  const auto body = [](const std::string& line) {
    return Parse("graph g(%x: f32[2]) -> (%x) {\n" + line + "\n}");
  };
  EXPECT_THAT(body("%y = NOPE(%x) : f32[2]"), IsBadInput("line 2: there is no op 'NOPE'"));
  EXPECT_THAT(body("%y = ABS(%z) : f32[2]"), IsBadInput("line 2: %z is not defined"));
  EXPECT_THAT(body("%x = ABS(%x) : f32[2]"), IsBadInput("line 2: %x is defined twice"));
  EXPECT_THAT(body("%y = ABS(%x) : f33[2]"), IsBadInput("line 2: expected a type"));
  EXPECT_THAT(body("%y = const i32[3] [1,2]"), IsBadInput("line 2: i32[3] takes 3 values, not 2"));
  EXPECT_THAT(body("%y = const i32[?]"), IsBadInput("line 2: a constant needs a static shape"));
  EXPECT_THAT(body("%y = ABS(%x)"), IsBadInput("line 3: expected ':'"));
}

TEST(TextForm, RefusesTextThatStopsInsideAGraph) {
  for (size_t length = 0; length <= kEveryFeature.find("}\nsignature"); ++length) {
    EXPECT_THAT(Parse(kEveryFeature.substr(0, length)), IsBadInput("line ")) << length;
  }
}

}  // namespace
}  // namespace litefit::ir
