#include "core/tflite/writer.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string>

#include "core/ir/constant.h"
#include "core/tflite/schema.h"
#include "flatbuffers/util.h"
#include "tests/core/test_support.h"
#include "tests/core/tflite/test_files.h"
#include "tests/text_ir/parse.h"

namespace litefit::tflite {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::SizeIs;

// A model whose outputs are one u8 constant for each buffer.
ir::Model ModelOf(const std::vector<Buffer>& buffers) {
  ir::Model model;
  ir::Graph& graph = model.graphs.emplace_back();
  std::vector<ir::TensorId> outputs;
  outputs.reserve(buffers.size());
  for (const Buffer& data : buffers) {
    outputs.push_back(graph.AddTensor(
        ir::MakeConstant(ir::Type::kU8, {static_cast<int64_t>(data.size())}, data)));
  }
  graph.set_outputs(outputs);
  return model;
}

// The writer makes a buffer of each, and the next one is apt to take its address.
TEST(Write, KeepsEachOfManyNotes) {
  ir::Model model = ModelOf({});
  for (int note = 1000; note < 3000; ++note)
    model.notes[std::to_string(note)] = std::to_string(note);
  EXPECT_EQ(Unwrap(ReadFile(Saved(model))).notes, model.notes);
}

// These list their parts in the order in which the writer numbers them.
class Unchanged : public testing::TestWithParam<const char*> {};

TEST_P(Unchanged, EveryFieldComesBack) {
  const std::string& file = FileOf(GetParam());
  EXPECT_EQ(JsonOf(Resaved(file)), JsonOf(file));
}

INSTANTIATE_TEST_SUITE_P(
    Write, Unchanged,
    testing::Values(
        R"(description: "interface", operator_codes: [{short_code: 127, code: 150, version: 2}],
       subgraphs: [{name: "main", debug_index: 0, inputs: [0, 2, 3], outputs: [1], tensors: [
         {shape: [4, 2], shape_signature: [-1, 2], has_rank: true, type: 9, name: "x",
          quantization: {min: [-1], max: [1], scales: [0.5], zero_points: [3]}},
         {quantization: {}}, {shape: [-1], type: 40},
         {shape: [], type: 14, variant_contents: [{shape: [2], type: 2, has_rank: true}]}],
         operators: [{inputs: [0], outputs: [1], debug_index: 7,
                      options_type: "GELU", options: {approximate: true}}]}],
       buffers: [{}], signatures: [{key: "k", tag: "serve", inputs: [{name: "a"}],
                                    outputs: [{name: "b", tensor: 1}]}])",
        R"(description: "constants", operator_codes: [], buffers: [{}, {data: [1, 2]}, {data: []}],
       subgraphs: [{inputs: [], outputs: [0, 1, 2, 3, 4, 5, 6, 7], operators: [], tensors: [
         {shape: [2], type: 9, buffer: 1, quantization: {scales: [1, 2], zero_points: [0, 0], axis: 1}},
         {shape: [1], type: 1, buffer: 1}, {shape: [0], buffer: 2}, {shape: [0]},
         {shape: [2], external_buffer: 5},
         {shape: [2, 400], type: 3, buffer: 1, sparsity: {traversal_order: [0, 1], block_map: [1],
          levels: [{dense_size: 2}, {format: 1, segments_type: "Indices8", segments: {values: [0, 1, 2]},
                                     indices_type: "Indices16", indices: {values: [1, 300]}}]}},
         {quantization: {scheme_type: "CustomScheme", scheme: {bytes: [4]}}},
         {quantization: {scheme_type: "MultiAxisScheme", scheme: {scales: 1, zero_points: -1, axes: [1]}}}]}],
       external_files: [{name: "weights.bin"}],
       external_buffers: [{id: 5, offset: 64, size: 8, packing: "plain"}])",
        R"(description: "ops", operator_codes: [
         {short_code: 32, code: 32, custom_name: "Mine"}, {short_code: 127, code: 147},
         {short_code: 127, code: 206}, {short_code: 127, code: 300}, {}],
       subgraphs: [{inputs: [], outputs: [], tensors: [{is_variable: true}, {}], operators: [
         {inputs: [0, -1], outputs: [], intermediates: [1], mutates_input: [true, false],
          custom_options: [1, 2, 3], custom_options_format: 1},
         {code_index: 1, inputs: [], outputs: [], options_type: "BUCKETIZE", options: {boundaries: [0.25, 3]}},
         {code_index: 2, inputs: [], outputs: [], more_options_type: "STABLEHLO_COMPOSITE",
          more_options: {name: "n", decomposition_subgraph_index: 1, composite_attributes: [200]}},
         {code_index: 3, inputs: [], outputs: [], options_type: "MEAN", options: {keep_dims: true}},
         {code_index: 4, inputs: [], outputs: []}]},
         {inputs: [], outputs: [], tensors: [], operators: []}], buffers: [{}])",
        R"(description: "metadata", operator_codes: [], buffers: [{}, {data: [1]}, {data: [2]}, {data: [3]}],
       metadata: [{name: "m", buffer: 1}], metadata_buffers: [2],
       subgraphs: [{inputs: [0], outputs: [], operators: [], tensors: [{type: 3, buffer: 3}]}])"));

TEST(Write, GivesANewOpTheOptionsOfItsCode) {
  const ir::Model model = Unwrap(ir::Parse(R"(
    graph main(%x: f32[2,?]) -> (%z) {
      %axis = const i32[1]
      %y = REDUCE_MAX(%x, %axis) {keep_dims=1} : f32[1,?]
      %sum = ADD(%y, %y) : f32[1,?]
      %z = RESHAPE(%sum, %axis) : f32[?]
    })"));
  const std::string json = JsonOf(Saved(model));
  EXPECT_THAT(json, HasSubstr(R"(options_type:"MEAN",options:{keep_dims:true})"));
  EXPECT_THAT(json, HasSubstr(R"(options_type:"ADD",options:{})"));
  EXPECT_THAT(json, Not(HasSubstr("RESHAPE")));
  EXPECT_THAT(json, HasSubstr(R"(shape:[2,1],name:"x",shape_signature:[2,-1],has_rank:true)"));
}

TEST(Write, DoesNotDropAnAttributeSilently) {
  ir::Model model = Unwrap(ReadFile(FileWithOp("code: 36", "inputs: [0], outputs: [1]")));
  EditOp(model.graphs[0], 0, [](ir::Op& op) { op.attributes = {{"axes", 1}}; });
  EXPECT_THAT(Write(model).status().ToString(), HasSubstr("no option 'axes'"));
  EditOp(model.graphs[0], 1, [](ir::Op& op) { op.attributes = {{"axis", int64_t{1} << 40}}; });
  EXPECT_THAT(Write(model).status().ToString(), HasSubstr("option 'axis' has an unfit value"));
}

TEST(Write, PrefersTheIrToTheExtras) {
  ir::Model model = Unwrap(ReadFile(FileWithOp(
      "code: 36",
      R"(inputs: [0], outputs: [1], debug_index: 4, options_type: "GATHER", options: {axis: 1})",
      R"({shape: [1], shape_signature: [-1], name: "old", quantization: {min: [0], max: [1]}}, {})")));
  EditOp(model.graphs[0], 0, [](ir::Op& op) { op.attributes = {}; });
  ir::Tensor& input = model.graphs[0].mutable_tensor(0);
  input.name = "new";
  input.type = ir::Type::kI8;
  input.set_shape({3});
  input.quantization = std::make_shared<ir::Quantization>(ir::Quantization{{2}, {1}});
  const std::string json = JsonOf(Saved(model));
  EXPECT_THAT(
      json,
      HasSubstr(R"({shape:[3],type:9,name:"new",quantization:{scales:[2.0],zero_points:[1]}})"));
  EXPECT_THAT(json, HasSubstr(R"(options:{},debug_index:4)"));
}

TEST(Write, KeepsWhatAnEmptyShapeMeansInAnOlderFile) {
  ir::Model model =
      Unwrap(ReadFile(FileWithOp("", "inputs: [0], outputs: [1]", "{}, {shape: [1]}")));
  model.graphs[0].mutable_tensor(1).set_shape({});
  const ir::Model again = Unwrap(ReadFile(Saved(model)));
  EXPECT_FALSE(again.graphs[0].tensor(0).unranked);
  EXPECT_FALSE(again.graphs[0].tensor(1).unranked);
}

TEST(Write, DropsWhatNothingRefersToAndRenumbersTheRest) {
  const std::string json = JsonOf(Resaved(FileOf(R"(
      operator_codes: [{code: 5}, {}], buffers: [{}, {data: [99]}, {data: [1]}],
      subgraphs: [{inputs: [1], outputs: [3], tensors: [
        {name: "unused", type: 3, buffer: 1},
        {quantization: {scheme_type: "BlockScheme", scheme: {scales: 2, zero_points: -1}}},
        {name: "scales", type: 3, buffer: 2}, {}, {}],
        operators: [{code_index: 1, inputs: [1], outputs: [3], intermediates: [4]}]}],
      signatures: [{outputs: [{tensor: 3}]}])")));
  EXPECT_THAT(json, Not(testing::AnyOf(HasSubstr("unused"), HasSubstr("99"))));
  EXPECT_THAT(json, HasSubstr("operator_codes:[{}]"));
  EXPECT_THAT(json,
              HasSubstr(R"(scheme:{scales:1,zero_points:-1}}},{type:3,buffer:1,name:"scales"})"));
  EXPECT_THAT(json, HasSubstr("operators:[{inputs:[0],outputs:[2],intermediates:[3]}]"));
  EXPECT_THAT(json, HasSubstr(R"(outputs:[{name:"",tensor:2}])"));
}

TEST(Write, StoresSharedAndEqualConstantsOnce) {
  const Buffer table = Buffer::Own(std::string(100'000, 't'));
  const std::string& file = Saved(
      ModelOf({table, Buffer::Own("small"), table, Buffer::Own("small"), Buffer::Own("other")}));
  EXPECT_THAT(Tables(fb::GetModel(file.data())->buffers()), SizeIs(4));
  EXPECT_LT(file.size(), 101'000);
}

TEST(Write, AlignsASliceWithoutCopyingIt) {
  const std::string input(10'000, 'w');
  const Buffer slice = Buffer::Borrow(input).Slice(3, 5001);
  const ir::Model model = ModelOf({Buffer::Own("odd"), slice, Buffer::Own("x")});
  EXPECT_THAT(
      Unwrap(Write(model)).pieces,
      testing::Contains(testing::Property(&Buffer::data, testing::Eq<const void*>(slice.data()))));
  const std::string& file = Saved(model);
  const ir::Graph graph = Unwrap(ReadFile(file)).graphs[0];
  for (const ir::TensorId id : graph.outputs()) {
    EXPECT_EQ((graph.tensor(id).data.data() - file.data()) % 16, 0);
    EXPECT_EQ(graph.tensor(id).data.view(), model.graphs[0].tensor(id).data.view());
  }
}

TEST(Write, KeepsDataOutsideTheFlatbufferIfItWasThere) {
  std::string file = FileWithOp(
      "code: 32", "inputs: [2], outputs: [1], custom_options_offset: 1003, custom_options_size: 4",
      "{}, {}, {shape: [3], type: 3, buffer: 1}", "buffers: [{}, {offset: 1000, size: 3}]");
  file.resize(1000);
  file += "abcopts";
  const std::string& saved = Resaved(file);
  const ir::Graph graph = Unwrap(ReadFile(saved)).graphs[0];
  EXPECT_EQ(graph.tensor(2).data.view(), "abc");
  EXPECT_EQ(graph.op(0).custom_options.view(), "opts");
  EXPECT_THAT(JsonOf(saved), Not(HasSubstr("data:")));
}

TEST(Write, MovesWeightsOutsideWhenTheyPass2GiB) {
  // Pages that are never touched take no memory.
  constexpr size_t kGiB = size_t{1} << 30;
  constexpr size_t kMapped = 7 * kGiB;
  char* memory = static_cast<char*>(mmap(nullptr, kMapped, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  ASSERT_NE(memory, MAP_FAILED);
  std::vector<Buffer> weights;
  for (int i = 0; i < 3; ++i) {
    memory[i * kGiB] = static_cast<char>('a' + i);
    weights.push_back(Buffer::Borrow({memory + i * kGiB, kGiB}));
  }
  char* const file = memory + 3 * kGiB;
  size_t size = 0;
  for (const Buffer& piece : Unwrap(Write(ModelOf(weights))).pieces) {
    std::copy_n(piece.data(), piece.borrowed() ? 1 : piece.size(), file + size);
    size += piece.size();
  }
  const ir::Model model = Unwrap(ReadFile({file, size}));
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(model.graphs[0].tensor(i).data.size(), kGiB);
    EXPECT_EQ(*model.graphs[0].tensor(i).data.data(), 'a' + i);
  }
  // Each large buffer may be padded, to keep its place within a block of 64 KiB.
  EXPECT_NEAR(TotalSize(Unwrap(Write(model)).pieces), size, 3 << 16);
  munmap(memory, kMapped);
}

TEST(Write, RefusesADimensionThatTheFormatCannotHold) {
  ir::Model model = Unwrap(ReadFile(FileWithOp("", "inputs: [0], outputs: [1]")));
  model.graphs[0].mutable_tensor(1).set_shape({int64_t{1} << 31});
  EXPECT_THAT(Write(model), IsBadInput("dimension of 2147483648"));
}

// The printer names some tensors by their ids, which change when unused ones are dropped.
std::string PrintWithoutIds(ir::Model model) {
  for (ir::Graph& graph : model.graphs) {
    std::vector<ir::TensorId> used = graph.inputs();
    for (const ir::OpId id : graph.Schedule()) {
      used.insert(used.end(), graph.op(id).inputs.begin(), graph.op(id).inputs.end());
      used.insert(used.end(), graph.op(id).outputs.begin(), graph.op(id).outputs.end());
    }
    for (size_t turn = 0; turn < used.size(); ++turn) {
      if (used[turn] == ir::kNoTensor) continue;
      std::string& name = graph.mutable_tensor(used[turn]).name;
      name = absl::StrCat("use", turn, "_", std::hash<std::string>()(name));
    }
  }
  return ir::Print(model);
}

// Reads and writes each model under `folder`, and gives their number.
int CheckRoundTrips(const std::filesystem::path& folder) {
  int count = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.path().extension() != ".tflite") continue;
    SCOPED_TRACE(entry.path());
    std::string file;
    flatbuffers::LoadFile(entry.path().c_str(), true, &file);
    const ir::Model model = Unwrap(ReadFile(file));
    const Written written = Unwrap(Write(model));
    const std::string saved = Join(written.pieces);
    const ir::Model again = Unwrap(ReadFile(saved));
    EXPECT_EQ(written.dead_bytes, 0);
    EXPECT_LT(saved.size(), file.size() * 1.02 + 400);
    EXPECT_TRUE(PrintWithoutIds(again) == PrintWithoutIds(model));
    EXPECT_TRUE(Join(Unwrap(Write(again)).pieces) == saved);
    ++count;
  }
  return count;
}

TEST(Write, KeepsTheBundledModels) {
  EXPECT_GT(CheckRoundTrips(LITEFIT_SOURCE_DIR "/tests/cases"), 30);
}

TEST(Write, KeepsRealModels) {
  const char* const corpus = std::getenv("LITEFIT_CORPUS");
  const std::filesystem::path folder =
      std::filesystem::path(corpus != nullptr ? corpus : LITEFIT_SOURCE_DIR "/corpus") / "models";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "there are no real models in " << folder;
  EXPECT_GT(CheckRoundTrips(folder), 0);
}

}  // namespace
}  // namespace litefit::tflite
