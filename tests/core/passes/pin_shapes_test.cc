#include "tests/core/rewrites/rewrite_test_support.h"

namespace litefit::rewrites {
namespace {

constexpr char kFlatten[] = R"(
  graph g(%x: f32[?=2,?=3,4] named "x:0", %z: f32[?=2,?=12]) -> (%y) {
    %shape = SHAPE(%x) {out_type=2} : i32[3]
    %batch = STRIDED_SLICE(%shape, i32[1] [0], i32[1] [1], i32[1] [1]) {shrink_axis_mask=1} : i32[]
    %sizes = PACK(%batch, i32[] -1) {values_count=2} : i32[2]
    %flat = RESHAPE(%x, %sizes) : f32[?,?]
    %y = ADD(%flat, %z) : f32[?,?]
  }
  signature serve(image: %x, z: %z) -> (y: %y))";

TEST(PinShapes, FoldsShapeArithmeticAtTheStoredSizes) {
  const Result result = Rewritten(kFlatten, "pin_shapes: true");
  EXPECT_THAT(result, HasOps("RESHAPE", "ADD"));
  EXPECT_THAT(result, IsFull());
  ASSERT_EQ(result.report.interface_changes_size(), 3);
  EXPECT_EQ(result.report.interface_changes(2).after(), "f32[2,12]");
}

TEST(PinShapes, FindsAnInputByKeyOrTensorName) {
  for (const std::string name : {"image", "x:0"}) {
    const Result result = Rewritten(kFlatten, "input_shapes {name: '" + name + "' dims: [7,5,4]}");
    EXPECT_EQ(result.Find(OpCode::kReshape).output().shape(), (Dims{7, 20}));
  }
}

TEST(PinShapes, LeavesDynamicShapesWithoutAFlag) {
  EXPECT_EQ(Rewritten(kFlatten).Find(OpCode::kAdd).output().unknown_dims(), 2);
}

TEST(PinShapes, RefusesShapesThatCannotHold) {
  const auto pinned = [](const std::string& input) {
    return TryRewriting(kFlatten, "pin_shapes: true input_shapes {" + input + "}");
  };
  EXPECT_THAT(pinned("name: 'img' dims: [1,1,4]"), IsBadInput("it has 'image', 'z'"));
  EXPECT_THAT(pinned("name: 'image' dims: [1,4]"), IsBadInput("f32[?,?,4]"));
  EXPECT_THAT(pinned("name: 'image' dims: [1,1,5]"), IsBadInput("only a ?"));
  EXPECT_THAT(pinned("name: 'image' dims: [0,1,4]"), IsBadInput("positive"));
  EXPECT_THAT(pinned("name: 'image' dims: [2,5,4]"), IsBadInput("cannot run with these"));
}

}  // namespace
}  // namespace litefit::rewrites
