// Files that are newer than our schema.

#include <string>

#include "absl/strings/str_replace.h"
#include "core/ir/constant.h"
#include "core/tflite/writer.h"
#include "tests/core/test_support.h"
#include "tests/core/tflite/test_files.h"

namespace litefit::tflite {
namespace {

using ::testing::HasSubstr;

// RELU, then op 1, which also reads a constant. Tensor 0 is unused. `place` gets `fields`.
ir::Model ModelWith(absl::string_view place, absl::string_view fields = R"(future: "kept")") {
  std::string json = absl::StrReplaceAll(R"(
      operator_codes: [{code: 19}, {code: 36, $code}],
      buffers: [{}, {data: [7, 7, 7]}, {data: [1, 2], $buffer}],
      subgraphs: [{inputs: [1], outputs: [4], tensors: [
        {name: "unused", type: 3, buffer: 1}, {shape: [2], $input}, {shape: [2]},
        {name: "table", shape: [2], type: 3, buffer: 2, $constant}, {shape: [2]}],
        operators: [{inputs: [1], outputs: [2]},
                    {code_index: 1, inputs: [3, 2], outputs: [4], $op}], $graph}, {}],
      metadata: [{name: "m", $metadata}], signatures: [{key: "k", $signature}], $model)",
                                         {{place, fields}});
  for (size_t at = 0; (at = json.find('$')) != std::string::npos;) {
    json.erase(at, json.find('}', at) - at);
  }
  return Unwrap(ReadFile(FileOf(json)));
}

// Gives op 0 another code and a new constant.
void RewriteFirstOp(ir::Graph& graph) {
  const ir::TensorId one = graph.AddTensor(ir::MakeNumbers(ir::Type::kF32, {}, {1}));
  graph.RemoveOp(0);
  graph.AddOp({.code = ir::OpCode::kMaximum, .inputs = {1, one}, .outputs = {2}});
}

struct Case {
  const char* place;
  const char* fields;
  bool opaque;
};

class UnknownTable : public testing::TestWithParam<Case> {};

TEST_P(UnknownTable, StaysInPlaceWhileTheRestIsRewritten) {
  ir::Model model = ModelWith(GetParam().place, GetParam().fields);
  EXPECT_FALSE(model.graphs[0].op(0).opaque);
  EXPECT_EQ(model.graphs[0].op(1).opaque, GetParam().opaque);
  RewriteFirstOp(model.graphs[0]);
  EXPECT_GT(Unwrap(Write(model)).dead_bytes, 0);

  const std::string& file = Saved(model);
  EXPECT_THAT(JsonOf(file), HasSubstr(R"(future:"kept")"));
  const ir::Graph graph = Unwrap(ReadFile(file)).graphs[0];
  EXPECT_EQ(graph.op(0).code, ir::OpCode::kMaximum);
  EXPECT_EQ(graph.op(1).code, ir::OpCode::kGather);
  EXPECT_EQ(graph.tensor(0).data.view(), "\7\7\7");
  EXPECT_EQ(graph.tensor(graph.op(1).input(0)).data.view(), "\1\2");
  EXPECT_EQ(ir::ReadNumbers(graph.tensor(5)), std::vector<double>{1});
}

INSTANTIATE_TEST_SUITE_P(
    Write, UnknownTable,
    testing::Values(
        Case{"$op", R"(options_type: "GATHER", options: {axis: 1, future: "kept"})", true},
        Case{"$op", R"(more_options_type: "DILATE", more_options: {future: "kept"})", true},
        Case{"$op", R"(future: "kept")", true}, Case{"$code", R"(future: "kept")", true},
        Case{"$buffer", R"(future: "kept")", true}, Case{"$constant", R"(future: "kept")", true},
        Case{"$constant", R"(sparsity: {levels: [{future: "kept"}]})", true},
        Case{"$constant", R"(quantization: {future: "kept"})", false},
        Case{"$input", R"(future: "kept")", false}));

TEST(UnknownOptions, KeepTheTensorThatTheyName) {
  ir::Model model = ModelWith("$op", R"(options_type: "FUTURE", options: {tensor: 3})");
  RewriteFirstOp(model.graphs[0]);
  const std::string& file = Saved(model);
  EXPECT_THAT(JsonOf(file), HasSubstr(R"(options_type:"FUTURE",options:{tensor:3})"));
  EXPECT_EQ(Unwrap(ReadFile(file)).graphs[0].tensor(3).name, "table");
}

TEST(UnknownOptions, ForbidDroppingASubgraph) {
  ir::Model model = ModelWith("$op", R"(options_type: "FUTURE", options: {})");
  model.graphs.pop_back();
  EXPECT_THAT(Write(model), IsBadInput("subgraph 1 would be dropped or renumbered"));
}

TEST(UnknownField, IsRefusedByNumberInATableThatIsAlwaysRebuilt) {
  EXPECT_THAT(Write(ModelWith("$model")),
              IsBadInput("root table must be written anew, but sets field 10"));
  EXPECT_THAT(Write(ModelWith("$graph")),
              IsBadInput("subgraph 0 must be written anew, but sets field 6"));
  EXPECT_THAT(Write(ModelWith("$signature")), IsBadInput("field 5"));
  EXPECT_THAT(Write(ModelWith("$metadata")), IsBadInput("field 2"));
}

TEST(UnknownField, IsRefusedInATableThatHasChanged) {
  ir::Model model = ModelWith("$constant");
  model.graphs[0].mutable_tensor(3).set_shape({1, 2});
  EXPECT_THAT(Write(model), IsBadInput("tensor 'table' must be written anew, but sets field 11"));

  model = ModelWith("$op");
  EditOp(model.graphs[0], 1, [](ir::Op& op) { op.inputs[1] = 1; });
  EXPECT_THAT(Write(model), IsBadInput("op 1 (GATHER) must be written anew, but sets field 14"));

  model = ModelWith("$op", R"(options_type: "GATHER", options: {future: "kept"})");
  EditOp(model.graphs[0], 1, [](ir::Op& op) { op.attributes.Set("axis", 1); });
  EXPECT_THAT(Write(model), IsBadInput("options of op 1 (GATHER)"));
}

TEST(UnknownOp, WithoutOptionsCostsNoDeadBytes) {
  const ir::Model model = Unwrap(ReadFile(FileWithOp("code: 900", "inputs: [0], outputs: [1]")));
  EXPECT_TRUE(model.graphs[0].op(0).opaque);
  EXPECT_EQ(Unwrap(Write(model)).dead_bytes, 0);
}

TEST(PrecompiledOp, IsReadButNotMoved) {
  const std::string& file = FileWithOp(R"(code: 32, custom_name: "DISPATCH_OP")", "");
  EXPECT_THAT(Write(Unwrap(ReadFile(file))), IsBadInput("compiled for an NPU"));
}

}  // namespace
}  // namespace litefit::tflite
