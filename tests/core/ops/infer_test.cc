#include "core/ops/infer.h"

#include <random>

#include "core/ir/constant.h"
#include "core/ops/parameters.h"
#include "core/ops/versions.h"
#include "gtest/gtest.h"
#include "tests/core/ops/one_op.h"

namespace litefit::ops {
namespace {

using ::testing::ElementsAre;

// The outputs, or the kind of failure.
std::string Result(absl::string_view inputs, absl::string_view op, Sizes sizes = Sizes::kDeclared) {
  const Graph graph = OneOp(inputs, absl::StrCat(op, " : f32[]"));
  Op unfinished = graph.op(0);
  unfinished.outputs.clear();
  const absl::StatusOr<InferredOutputs> outputs = Infer(graph, unfinished, sizes);
  if (!outputs.ok()) return absl::IsUnimplemented(outputs.status()) ? "undecided" : "rejected";
  return absl::StrJoin(*outputs, " ", [](std::string* out, const Inferred& output) {
    absl::StrAppend(out, Name(output.type), ToString(output.shape));
  });
}

struct Case {
  const char* inputs;
  const char* op;
  const char* result;
};

// clang-format off
constexpr Case kCases[] = {
    {"f32[?,1,8]; f32[5,1]", "ADD(%a, %b)", "f32[?,5,8]"},
    {"f32[?]; f32[3]", "LESS(%a, %b)", "bool[3]"},
    {"f32[2]; f32[3]", "MUL(%a, %b)", "rejected"},
    {"f32[2]; i32[2]", "MUL(%a, %b)", "rejected"},
    {"f32[2]", "MUL(%a)", "rejected"},
    {"f32[*]", "ABS(%a)", "undecided"},
    {"bool[4]; f32[4,2]", "SELECT(%a, %b, %b)", "f32[4,2]"},
    {"bool[4]; f32[4,2]", "SELECT_V2(%a, %b, %b)", "rejected"},
    {"f32[2,6]", "RESHAPE(%a, i32[2] [-1,4])", "f32[3,4]"},
    {"f32[?,6]", "RESHAPE(%a, i32[3] [-1,2,3])", "f32[?,2,3]"},
    {"f32[0,6]", "RESHAPE(%a, i32[2] [0,-1])", "f32[0,6]"},
    {"f32[2,6]", "RESHAPE(%a, i32[2] [-1,5])", "rejected"},
    {"f32[2,6]", "RESHAPE(%a) {new_shape=[12]}", "f32[12]"},
    {"f32[2,6]; i32[3]", "RESHAPE(%a, %b)", "f32[?,?,?]"},
    {"f32[1,3,1]", "SQUEEZE(%a)", "f32[3]"},
    {"f32[?,3,1]", "SQUEEZE(%a)", "undecided"},
    {"f32[?,3,1]", "SQUEEZE(%a) {squeeze_dims=[-1]}", "f32[?,3]"},
    {"f32[2,3]", "EXPAND_DIMS(%a, i32[] -1)", "f32[2,3,1]"},
    {"f32[2,?,4]", "TRANSPOSE(%a, i32[3] [-1,0,1])", "f32[4,2,?]"},
    {"f32[2,3]", "TRANSPOSE(%a, i32[2] [1,1])", "rejected"},
    {"f32[?,2]; f32[3,5]", "CONCATENATION(%a, %b) {axis=-1}", "f32[3,7]"},
    {"f32[?,2]; f32[3,2]", "CONCATENATION(%a, %b)", "f32[?,2]"},
    {"f32[3]", "PACK(%a, %a) {values_count=2, axis=-1}", "f32[3,2]"},
    {"f32[3,2]", "UNPACK(%a) {num=2, axis=1}", "f32[3] f32[3]"},
    {"f32[3,4]", "SPLIT(i32[] 1, %a) {num_splits=2}", "f32[3,2] f32[3,2]"},
    {"f32[3,4]", "SPLIT_V(%a, i32[2] [-1,1], i32[] 1) {num_splits=2}", "f32[3,3] f32[3,1]"},
    {"f32[?,5]", "SLICE(%a, i32[2] [1,2], i32[2] [-1,-1])", "f32[?,3]"},
    {"f32[4,5]; i32[2]", "SLICE(%a, %b, i32[2] [2,-1])", "f32[2,?]"},
    {"f32[4]", "SLICE(%a, i32[1] [3], i32[1] [2])", "rejected"},
    {"f32[10]", "STRIDED_SLICE(%a, i32[1] [-2], i32[1] [-99], i32[1] [-3])", "f32[3]"},
    {"f32[2,3,4]", "STRIDED_SLICE(%a, i32[3] [0,0,1], i32[3] [0,0,0], i32[3] [1,1,1]) "
                   "{new_axis_mask=1, ellipsis_mask=2, shrink_axis_mask=4}", "f32[1,2,3]"},
    {"f32[2,3]; i32[2]", "STRIDED_SLICE(%a, %b, %b, i32[2] [1,1]) {begin_mask=1, end_mask=1}",
     "f32[2,?]"},
    {"f32[?,3]", "PAD(%a, i32[2,2] [1,1,0,2])", "f32[?,5]"},
    {"f32[3]", "MIRROR_PAD(%a, i32[1,2] [3,0])", "rejected"},
    {"f32[3]", "MIRROR_PAD(%a, i32[1,2] [3,0]) {mode=1}", "f32[6]"},
    {"f32[2,3]", "TILE(%a, i32[2] [2,1])", "f32[4,3]"},
    {"f32[3]; i32[2]", "BROADCAST_TO(%a, %b)", "f32[?,3]"},
    {"f32[3]", "BROADCAST_TO(%a, i32[1] [1])", "rejected"},
    {"f32[5,6,7]; i32[?,2]", "GATHER(%a, %b) {axis=-2}", "f32[5,?,2,7]"},
    {"f32[5,6,7]; i32[?,2]", "GATHER(%a, %b) {axis=2, batch_dims=1}", "f32[5,6,2]"},
    {"f32[5,6,7]; i32[3,2]", "GATHER_ND(%a, %b)", "f32[3,7]"},
    {"i32[3]; i8[9,4] quant(1, 0)", "EMBEDDING_LOOKUP(%a, %b)", "f32[3,4]"},
    {"i32[2,3]", "ONE_HOT(%a, i32[] 9, f32[] 1, f32[] 0) {axis=1}", "f32[2,9,3]"},
    {"bool[2,3]", "WHERE(%a)", "i64[?,2]"},
    {"f32[2,3,4]", "SUM(%a, i32[3] [0,-1,2])", "f32[3]"},
    {"f32[?,3]", "MEAN(%a, i32[] 0) {keep_dims=true}", "f32[1,3]"},
    {"f32[2,3]", "ARG_MAX(%a, i32[] 1) {output_type=4}", "i64[2]"},
    {"f32[2,9]", "TOPK_V2(%a, i32[] 4)", "f32[2,4] i32[2,4]"},
    {"f32[2,?]", "SHAPE(%a) {out_type=2}", "i32[2]"},
    {"", "FILL(i32[2] [2,3], bool[] 1)", "bool[2,3]"},
    {"", "RANGE(i32[] 9, i32[] 0, i32[] -4)", "i32[3]"},
    {"", "RANGE(i32[] 0, i32[] 9, i32[] 0)", "rejected"},
    {"f32[?,9,9,4]", "CONV_2D(%a, f32[8,3,3,2], f32[8]) {stride_h=2, stride_w=1}", "f32[?,5,9,8]"},
    {"f32[1,9,9,4]", "DEPTHWISE_CONV_2D(%a, f32[1,3,3,8], f32[8]) "
                     "{padding=1, stride_h=2, stride_w=1, dilation_w_factor=3}", "f32[1,4,3,8]"},
    {"f32[1,9,9,4]", "MAX_POOL_2D(%a) {filter_height=2, filter_width=2}", "rejected"},
    {"f32[1,4,4,3]", "RESIZE_BILINEAR(%a, i32[2] [8,6])", "f32[1,8,6,3]"},
    {"f32[1,4,6,3]", "SPACE_TO_DEPTH(%a) {block_size=2}", "f32[1,2,3,12]"},
    {"f32[1,5,3]", "SPACE_TO_BATCH_ND(%a, i32[1] [2], i32[1,2] [0,1])", "f32[2,3,3]"},
    {"f32[2,3,3]", "BATCH_TO_SPACE_ND(%a, i32[1] [2], i32[1,2] [0,1])", "f32[1,5,3]"},
    {"f32[2,3,4]", "FULLY_CONNECTED(%a, f32[5,4], _)", "f32[6,5]"},
    {"f32[2,3,4]", "FULLY_CONNECTED(%a, f32[5,4], _) {keep_num_dims=true}", "f32[2,3,5]"},
    {"f32[7,1,4,3]; f32[2,5,4]", "BATCH_MATMUL(%a, %b) {adj_x=true, adj_y=true}", "f32[7,2,3,5]"},
    {"f32[3,1,10]", "RFFT2D(%a, i32[2] [1,16])", "c64[3,1,9]"},
    {"f32[2]", "CUSTOM \"Mystery\"(%a)", "undecided"},
};
// clang-format on

TEST(Infer, GivesWhatTheKernelWould) {
  for (const Case& c : kCases) {
    EXPECT_EQ(Result(c.inputs, c.op), c.result) << c.inputs << " into " << c.op;
  }
}

TEST(Infer, StartsFromStoredSizesOnRequest) {
  EXPECT_EQ(Result("f32[?=4,6]", "RESHAPE(%a, i32[2] [-1,3])", Sizes::kStored), "f32[8,3]");
}

TEST(ReadSlice, GivesOneEntryForEachAxisOfTheInput) {
  const Graph graph = OneOp("f32[?,10,4]", R"(
      STRIDED_SLICE(%a, i32[3] [0,8,-1], i32[3] [0,0,0], i32[3] [1,-3,1])
        {begin_mask=1, end_mask=3, shrink_axis_mask=4} : f32[?,3])");
  const SliceSpec spec = Unwrap(ReadSlice(graph, graph.op(0)));
  EXPECT_THAT(spec.begin, ElementsAre(0, 8, 3));
  EXPECT_THAT(spec.stride, ElementsAre(1, -3, 1));
  EXPECT_THAT(spec.count, ElementsAre(kUnknown, 3, 1));
  EXPECT_THAT(spec.whole, ElementsAre(true, false, false));
  EXPECT_THAT(spec.result_shape, ElementsAre(kUnknown, 3));
}

// Ops whose operands and options are drawn from awkward values.
class RandomOps {
 public:
  Op Next(Graph& graph) {
    constexpr int kOpCodes = 162;
    Op op = {.code = static_cast<OpCode>(random_() % kOpCodes)};
    for (int count = random_() % 5; count > 0; --count) {
      op.inputs.push_back(random_() % 16 == 0 ? kNoTensor : graph.AddTensor(NextTensor()));
    }
    for (const char* name :
         {"axis", "batch_dims", "num", "num_splits", "stride_h", "stride_w", "block_size",
          "ellipsis_mask", "shrink_axis_mask", "padding", "rank"}) {
      if (random_() % 2 == 0) op.attributes.Set(name, Pick({-2, -1, 1, 1, 2, 3, INT32_MAX}));
    }
    return op;
  }

 private:
  int64_t Pick(std::initializer_list<int64_t> choices) {
    return std::data(choices)[random_() % choices.size()];
  }

  Tensor NextTensor() {
    Dims dims(random_() % 5);
    if (random_() % 2 == 0) {
      for (int64_t& dim : dims) dim = Pick({kUnknown, 0, 1, 2, 2, 4, INT32_MAX});
      Tensor tensor = {.type = random_() % 2 == 0 ? Type::kF32 : Type::kI32};
      tensor.set_shape(dims);
      return tensor;
    }
    for (int64_t& value : dims) value = Pick({INT64_MIN, -2, -1, 0, 1, 1, 2, INT64_MAX});
    return ir::MakeInts(random_() % 2 == 0 ? Type::kI64 : Type::kI32, {Rank(dims)}, dims);
  }

  std::mt19937 random_{7};
};

TEST(Infer, TakesAnyOperandsAndGivesSaneShapes) {
  RandomOps ops;
  int inferred = 0;
  for (int i = 0; i < 30000; ++i) {
    Graph graph;
    const Op op = ops.Next(graph);
    EXPECT_GE(RequiredVersion(graph, op).value_or(1), 1);
    for (const Inferred& output : Infer(graph, op).value_or(InferredOutputs())) {
      ++inferred;
      for (const int64_t dim : output.shape) ASSERT_GE(dim, kUnknown) << Name(op.code);
    }
  }
  EXPECT_GT(inferred, 3000);
}

}  // namespace
}  // namespace litefit::ops
