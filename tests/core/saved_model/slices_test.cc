#include "core/saved_model/slices.h"

#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "core/base/crc.h"
#include "tests/core/test_support.h"

namespace litefit::saved_model {
namespace {

using namespace std::string_literals;

// A 2 x 3 tensor of bytes, from pairs of a slice and its bytes.
absl::StatusOr<std::string> Joined(const std::vector<std::pair<const char*, const char*>>& parts) {
  tf::Shape shape;
  shape.add_dims()->set_size(2);
  shape.add_dims()->set_size(3);
  std::deque<tf::Slice> slices;
  std::vector<StoredSlice> stored;
  stored.reserve(parts.size());
  for (const auto& [spec, bytes] : parts) {
    stored.push_back({&slices.emplace_back(ParseSliceSpec(spec).value()), bytes});
  }
  Monitor monitor;
  const absl::StatusOr<Pieces> pieces = JoinSlices(shape, 1, stored, monitor);
  if (!pieces.ok()) return pieces.status();
  return Join(*pieces);
}

TEST(JoinSlices, PutsRowsAndColumnsInPlace) {
  EXPECT_EQ(Unwrap(Joined({{"2 3 1,1:-", "def"}, {"2 3 0,1:-", "abc"}})), "abcdef");
  EXPECT_EQ(Unwrap(Joined({{"2 3 -:0,2", "abde"}, {"2 3 -:2,1", "cf"}})), "abcdef");
}

TEST(JoinSlices, RefusesSlicesThatDoNotFit) {
  EXPECT_THAT(Joined({{"0,1:-", "abc"}}), IsBadInput("slices"));
  EXPECT_THAT(Joined({{"0,1:-", "abc"}, {"0,1:-", "abc"}}), IsBadInput("slices"));
  EXPECT_THAT(Joined({{"0,1:-", "abc"}, {"2,1:-", "def"}}), IsBadInput("slices"));
  EXPECT_THAT(Joined({{"0,1:-", "ab"}, {"1,1:-", "cdef"}}), IsBadInput("slices"));
  EXPECT_THAT(Joined({{"-", "abcdef"}}), IsBadInput("slices"));
}

TEST(SliceKey, EncodesNumbersSoThatTheySort) {
  EXPECT_EQ(SliceKey("v", ParseSliceSpec("5,100:-").value()), "\0v\0\1\1\2\x85\xc0\x64\x80\x7f"s);
}

TEST(Crc32c, GivesTheStandardCheckValueByWordsAndByBytes) {
  EXPECT_EQ(ExtendCrc32c(0, "123456789"), 0xe3069283);
  EXPECT_EQ(ExtendCrc32c(ExtendCrc32c(0, "1234"), "56789"), 0xe3069283);
}

}  // namespace
}  // namespace litefit::saved_model
