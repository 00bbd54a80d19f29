#include <string>

#include "core/tflite/writer.h"
#include "tests/core/test_support.h"
#include "tests/core/tflite/test_files.h"

namespace litefit::tflite {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// Three ops in a row.
ir::Model ModelWithMetadata(absl::string_view name, absl::string_view data) {
  return Unwrap(ReadFile(FileOf(absl::StrCat(R"(
      operator_codes: [{code: 19}],
      subgraphs: [{inputs: [0], outputs: [3], tensors: [{}, {}, {}, {}], operators: [
        {inputs: [0], outputs: [1]}, {inputs: [1], outputs: [2]}, {inputs: [2], outputs: [3]}]}],
      metadata: [{buffer: 1, name: ")",
                                             name, "\"}], buffers: [{}, {data: [", data, "]}]"))));
}

// Replaces op 0 by two.
void SplitFirstOp(ir::Graph& graph) {
  const ir::TensorId middle = graph.AddTensor({});
  graph.RemoveOp(0);
  graph.AddOp({.code = ir::OpCode::kAbs, .inputs = {0}, .outputs = {middle}, .origin = 0});
  graph.AddOp({.code = ir::OpCode::kAbs, .inputs = {middle}, .outputs = {1}, .origin = 0});
}

TEST(ControlDependencies, FollowTheirOps) {
  ir::Model model = ModelWithMetadata("model_control_dependencies", "1,1, 2, 0,4, 2,4");
  EXPECT_THAT(JsonOf(Saved(model)), HasSubstr("data:[1,1,2,0,4,2,4]"));
  SplitFirstOp(model.graphs[0]);
  EXPECT_THAT(JsonOf(Saved(model)), HasSubstr("data:[1,1,2,2,6,4,6]"));
  model.graphs[0].RemoveOp(1);
  model.graphs.emplace_back();
  EXPECT_THAT(JsonOf(Saved(model)), HasSubstr("data:[1,2,1,2,4,0]"));
}

TEST(ControlDependencies, OfAnotherVersionAreRefused) {
  EXPECT_THAT(Write(ModelWithMetadata("model_control_dependencies", "2,1,0")),
              IsBadInput("'model_control_dependencies'"));
}

TEST(MemoryPlan, IsLeftToTheRuntimeOnceTheGraphChanges) {
  const std::string plan = "1,0,0,0,0,0,0,0,4,0,0,0,0,0,0,0,16,0,0,0,0,0,0,0,16,0,0,0";
  ir::Model model = ModelWithMetadata("OfflineMemoryAllocation", plan);
  EXPECT_THAT(JsonOf(Saved(model)), HasSubstr(plan));
  EXPECT_THAT(Unwrap(Write(model)).warnings, IsEmpty());

  SplitFirstOp(model.graphs[0]);
  std::string emptied = "[1,0,0,0,0,0,0,0,5,0,0,0";
  for (int i = 0; i < 5 * 4; ++i) emptied += ",255";
  EXPECT_THAT(JsonOf(Saved(model)), HasSubstr(emptied + "]"));
  EXPECT_THAT(Unwrap(Write(model)).warnings, ElementsAre(HasSubstr("memory plan")));
}

TEST(InterfaceDescription, GetsAWarningWhenOutputsAreAdded) {
  ir::Model model = ModelWithMetadata("TFLITE_METADATA", "5");
  EXPECT_THAT(Unwrap(Write(model)).warnings, IsEmpty());
  model.graphs[0].set_outputs({3, 2});
  EXPECT_THAT(Unwrap(Write(model)).warnings, ElementsAre(HasSubstr("TFLITE_METADATA")));
}

}  // namespace
}  // namespace litefit::tflite
