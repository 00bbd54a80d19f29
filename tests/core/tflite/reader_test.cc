#include "core/tflite/reader.h"

#include <random>
#include <string>

#include "core/ir/verifier.h"
#include "core/tflite/schema.h"
#include "core/tflite/writer.h"
#include "tests/core/test_support.h"
#include "tests/core/tflite/test_files.h"

namespace litefit::tflite {
namespace {

using ::testing::ElementsAre;
using namespace std::string_literals;

constexpr absl::string_view kUnary = "inputs: [0], outputs: [1]";

ir::Op OnlyOp(const std::string& file) { return Unwrap(ReadFile(file)).graphs[0].op(0); }

ir::Tensor TensorOf(absl::string_view tensors, ir::TensorId id, absl::string_view more = "") {
  return Unwrap(ReadFile(FileWithOp("code: 19", kUnary, tensors, more))).graphs[0].tensor(id);
}

TEST(Read, TakesTheLargerOfTheTwoCodes) {
  EXPECT_EQ(OnlyOp(FileWithOp("short_code: 19", kUnary)).code, ir::OpCode::kRelu);
  EXPECT_EQ(OnlyOp(FileWithOp("short_code: 127, code: 150", kUnary)).code, ir::OpCode::kGelu);
}

TEST(Read, StoresOptionsThatAreNotZeroOrHaveAnotherDefault) {
  const ir::Op op = OnlyOp(FileWithOp("code: 3, version: 2", R"(inputs: [0, -1], outputs: [1],
      options_type: "CONV_2D", options: {stride_w: 2, stride_h: 0, dilation_w_factor: 0})"));
  EXPECT_EQ(op.attributes,
            ir::Attributes({{"stride_w", 2}, {"dilation_w_factor", 0}, {"dilation_h_factor", 1}}));
  EXPECT_EQ(op.version, 2);
  EXPECT_THAT(op.inputs, ElementsAre(0, ir::kNoTensor));
  EXPECT_FALSE(op.opaque);
}

TEST(Read, IgnoresTheOptionsOfAnotherOpAsRuntimesDo) {
  const ir::Op op = OnlyOp(FileWithOp("code: 0", R"(inputs: [0, 0], outputs: [1],
      options_type: "MUL", options: {fused_activation_function: "Relu"})"));
  EXPECT_EQ(op.attributes, ir::Attributes());
}

TEST(Read, MakesAnOpWithAnUnknownEnumValueOpaque) {
  EXPECT_TRUE(OnlyOp(FileWithOp("code: 0", R"(inputs: [0, 0], outputs: [1],
      options_type: "ADD", options: {fused_activation_function: 9})"))
                  .opaque);
}

TEST(Read, BorrowsWeights) {
  const std::string& file =
      FileWithOp("code: 0", "inputs: [0, 2], outputs: [1]",
                 "{}, {}, {shape: [3], type: 3, buffer: 1}", "buffers: [{}, {data: [7, 8, 9]}]");
  const ir::Tensor weights = Unwrap(ReadFile(file)).graphs[0].tensor(2);
  EXPECT_TRUE(weights.constant);
  EXPECT_EQ(weights.data.data(), file.data() + file.find("\7\10\11"));
}

TEST(Read, TakesDynamicDimensionsFromTheSignature) {
  const ir::Tensor input = TensorOf("{shape: [4, 8], shape_signature: [-1, 8]}, {}", 0);
  EXPECT_THAT(input.shape, ElementsAre(ir::kUnknown, 8));
  EXPECT_THAT(input.stored_shape, ElementsAre(4, 8));
}

TEST(Read, TellsScalarsFromUnknownRanksAsFarAsTheFileDoes) {
  EXPECT_FALSE(TensorOf("{}, {}", 0).unranked);
  EXPECT_TRUE(TensorOf("{}, {}", 1).unranked);
  EXPECT_FALSE(TensorOf("{}, {has_rank: true}", 1).unranked);
  EXPECT_TRUE(TensorOf("{}, {shape: [2], has_rank: true}", 0).unranked);
  EXPECT_TRUE(TensorOf("{shape: [1], shape_signature: [-1, 2]}, {}", 0).unranked);
}

TEST(Read, DoesNotTakeAnInputWithDataForAConstant) {
  EXPECT_FALSE(TensorOf("{type: 3, buffer: 1}, {}", 0, "buffers: [{}, {data: [1]}]").constant);
}

TEST(Read, TakesATensorWithoutElementsForAConstant) {
  EXPECT_TRUE(TensorOf("{}, {}, {shape: [0], type: 2}", 2).constant);
}

TEST(Read, SaysWhatAForeignFileSeemsToBe) {
  const std::pair<std::string, const char*> files[] = {
      {"", "empty"},
      {"\x1c\0\0"s, "truncated"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "Git LFS pointer"},
      {"PK\x03\x04\x14\0\0\0"s, "zip archive"},
      {"\x08\x07\x12\x07pytorch", "ONNX"},
      {"\x08\x09\x3a\x40\x0a\x0e", "ONNX"},
      {"\x08\x01\x12\xd0\x52\x0a", "SavedModel"},
      {"\x0a\x30\x0a\x01x\x12\x0bPlaceholder", "GraphDef"},
      {"\x89HDF\r\n\x1a\n", "HDF5"},
      {"\n<!DOCTYPE html>", "HTML"},
      {"{\"format\": \"graph-model\"}", "text, starting '{"},
      {"\0\1\2\3\x1b[2J"s, "'\\x1b[2J' instead of 'TFL3'"},
  };
  for (const auto& [file, kind] : files) EXPECT_THAT(ReadFile(file), IsBadInput(kind));
}

TEST(Read, RefusesEveryTruncation) {
  const std::string& file =
      Resaved(FileWithOp("code: 0", "inputs: [0, 2], outputs: [1]", "{}, {}, {buffer: 1}",
                         "buffers: [{}, {data: [1, 2, 3, 4]}]"));
  for (size_t size = 8; size < file.size(); ++size) {
    EXPECT_THAT(ReadFile(file.substr(0, size)), IsBadInput("truncated")) << size;
  }
}

TEST(Read, NamesAnIndexThatIsOutOfRange) {
  const auto read = [](auto... parts) { return ReadFile(FileWithOp(parts...)); };
  EXPECT_THAT(read("code: 19", "inputs: [2], outputs: [1]"),
              IsBadInput("op 0 (RELU) of subgraph 0 refers to tensor 2"));
  EXPECT_THAT(read("", "inputs: [-2], outputs: [1]"), IsBadInput("tensor -2"));
  EXPECT_THAT(read("", "outputs: [-1]"), IsBadInput("tensor -1"));
  EXPECT_THAT(read("", "intermediates: [5]"), IsBadInput("tensor 5"));
  EXPECT_THAT(read("", "code_index: 1"), IsBadInput("operator code 1"));
  EXPECT_THAT(read("", "", "{}"), IsBadInput("an output of subgraph 0 refers to tensor 1"));
  EXPECT_THAT(read("", "", "{}, {buffer: 3}"), IsBadInput("buffer 3"));
  EXPECT_THAT(read("code: 129", R"(options_type: "CALL_ONCE", options: {init_subgraph_index: 4})"),
              IsBadInput("subgraph 4"));
  EXPECT_THAT(
      read("", "", R"({}, {quantization: {scheme_type: "BlockScheme", scheme: {scales: 9}}})"),
      IsBadInput("quantisation of tensor 1"));
  EXPECT_THAT(read("", "", "{}, {}", "metadata: [{name: \"m\", buffer: 1}]"),
              IsBadInput("metadata 'm' refers to buffer 1"));
  EXPECT_THAT(read("", "", "{}, {}", "signatures: [{key: \"k\", subgraph: 1}]"),
              IsBadInput("signature 'k' refers to subgraph 1"));
  EXPECT_THAT(read("", "", "{}, {}", "signatures: [{outputs: [{tensor: 2}]}]"),
              IsBadInput("tensor 2"));
  EXPECT_THAT(read("", "", "{}, {}", "buffers: [{offset: 64, size: 18446744073709551615}]"),
              IsBadInput("at offset 64"));
}

TEST(Read, RefusesAConstantWithTooFewBytes) {
  EXPECT_THAT(ReadFile(FileWithOp("", "", "{}, {}, {shape: [2], buffer: 1}",
                                  "buffers: [{}, {data: [1, 2, 3, 4]}]")),
              IsBadInput("needs 8 bytes, but its buffer has 4"));
}

TEST(Read, RefusesGraphsThatCannotRun) {
  EXPECT_THAT(ReadFile(FileOf("subgraphs: []")), IsBadInput("no subgraph"));
  EXPECT_THAT(ReadFile(FileWithOp("", "inputs: [1], outputs: [1]")), IsBadInput("cycle"));
  EXPECT_THAT(ReadFile(FileWithOp("", "outputs: [1, 1]")), IsBadInput("written twice"));
  EXPECT_THAT(ReadFile(FileWithOp("", "outputs: [0]")), IsBadInput("an input"));
  const std::string calls_itself = FileWithOp("code: 119", kUnary);
  EXPECT_THAT(ir::Verify(*ReadFile(calls_itself)), IsBadInput("run each other"));
}

// One tensor with a long name, listed `count` times.
std::string AliasedTensors(size_t count) {
  flatbuffers::FlatBufferBuilder builder;
  const auto tensor =
      fb::CreateTensor(builder, 0, 0, 0, builder.CreateString(std::string(100'000, 'n')));
  const auto graph = fb::CreateSubgraph(builder, builder.CreateVector(std::vector(count, tensor)));
  fb::FinishModelBuffer(builder, fb::CreateModel(builder, 3, 0, builder.CreateVector(&graph, 1)));
  return {reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize()};
}

struct Accountant : Monitor {
  absl::Status AdmitOps(int64_t count) override {
    ops = count;
    return absl::OkStatus();
  }
  absl::Status Charge(int64_t bytes) override {
    charged += bytes;
    return charged > limit ? absl::ResourceExhaustedError("full") : absl::OkStatus();
  }
  int64_t limit = int64_t{1} << 40;
  int64_t charged = 0;
  int64_t ops = 0;
};

TEST(Read, TakesMemoryInProportionToTheFile) {
  Accountant accountant;
  EXPECT_THAT(Read(Buffer::Borrow(AliasedTensors(20'000)), accountant), IsBadInput("unfold"));
  EXPECT_LT(accountant.charged, 32 << 20);
}

TEST(Read, ReportsToTheMonitorAndStopsWhenItSaysSo) {
  Accountant accountant;
  ASSERT_THAT(Read(Buffer::Borrow(FileWithOp("", kUnary)), accountant), IsOk());
  EXPECT_EQ(accountant.ops, 1);
  ASSERT_THAT(Read(Buffer::Borrow(AliasedTensors(20)), accountant), IsOk());
  EXPECT_GT(accountant.charged, 2'000'000);
  accountant.limit = accountant.charged + 1'000'000;
  EXPECT_TRUE(
      absl::IsResourceExhausted(Read(Buffer::Borrow(AliasedTensors(20)), accountant).status()));
}

TEST(Read, GivesAWritableModelOrARefusalWhicheverBytesAreChanged) {
  const std::string& sound = FileWithOp(
      "code: 43", R"(inputs: [0, 2], outputs: [1], custom_options: [1, 2],
                     options_type: "SQUEEZE", options: {squeeze_dims: [0]})",
      R"({shape: [1, 2], name: "x", quantization: {scales: [1], zero_points: [0]}},
         {quantization: {scheme_type: "BlockScheme", scheme: {scales: 2}}},
         {type: 3, buffer: 1, sparsity: {levels: [{format: 1, segments_type: "Indices8",
             segments: {values: [0]}, indices_type: "Indices16", indices: {values: [1]}}]}})",
      R"(buffers: [{}, {data: [1, 1, 0]}], signatures: [{key: "k", inputs: [{name: "x"}]}],
         metadata: [{name: "model_control_dependencies", buffer: 1}])");
  std::mt19937 random(1);
  int written = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string file = sound;
    file[random() % file.size()] = static_cast<char>(round % 2 ? random() : random() % 8 * 4);
    const absl::StatusOr<ir::Model> model = ReadFile(file);
    const absl::StatusOr<Written> result = model.ok() ? Write(*model) : model.status();
    ASSERT_TRUE(result.ok() || absl::IsInvalidArgument(result.status())) << result.status();
    written += result.ok() ? 1 : 0;
  }
  EXPECT_GT(written, 500);
}

}  // namespace
}  // namespace litefit::tflite
