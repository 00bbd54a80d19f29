#include "core/tflite/archive.h"

#include <string>

#include "absl/strings/match.h"
#include "tests/core/test_support.h"
#include "tests/core/tflite/test_files.h"

namespace litefit::tflite {
namespace {

std::string Number(uint64_t value, size_t width) {
  return {reinterpret_cast<const char*>(&value), width};
}

std::string Zeros(size_t count) {
  std::string zeros(count, '\0');
  return zeros;
}

// An archive of one file, for a place `start` bytes into a file.
std::string Zip(uint64_t start, bool zip64 = false) {
  const std::string sizes = Number(3, 4) + Number(3, 4) + Number(1, 2);
  const std::string file = "PK\3\4" + Zeros(14) + sizes + Zeros(2) + "a" + "cat";
  const std::string extra = zip64 ? Number(1, 2) + Number(8, 2) + Number(start, 8) : "";
  const std::string entry = "PK\1\2" + Zeros(16) + sizes + Number(extra.size(), 2) + Zeros(10) +
                            Number(zip64 ? ~0ULL : start, 4) + "a" + extra;
  const uint64_t directory = start + file.size();
  std::string zip = file + entry;
  if (zip64) {
    zip += "PK\6\6" + Zeros(36) + Number(entry.size(), 8) + Number(directory, 8);
    zip += "PK\6\7" + Zeros(4) + Number(directory + entry.size(), 8) + Number(1, 4);
  }
  return zip + "PK\5\6" + Zeros(8) + Number(entry.size(), 4) +
         Number(zip64 ? ~0ULL : directory, 4) + Number(2, 2) + "hi";
}

const std::string& Model() { return FileWithOp("", "", R"({}, {}, {name: "an unused tensor"})"); }

TEST(Archive, MovesWithTheEndOfTheModel) {
  for (const bool zip64 : {false, true}) {
    const std::string& bare = Resaved(Model());
    EXPECT_EQ(Resaved(Model() + Zip(Model().size(), zip64)), bare + Zip(bare.size(), zip64));
  }
}

TEST(Archive, StaysAsItIsIfItsOffsetsCountFromItsOwnStart) {
  EXPECT_EQ(Resaved(Model() + Zip(0)), Resaved(Model()) + Zip(0));
}

TEST(Archive, FollowsAKeptOriginalOnce) {
  const std::string& model = FileWithOp("", R"(future: "kept")");
  const std::string& saved = Resaved(model + Zip(model.size()));
  EXPECT_EQ(saved.substr(saved.find("PK\3\4")), Zip(saved.size() - Zip(0).size()));
}

TEST(Archive, NeedsZip64Beyond4GiB) {
  constexpr uint64_t kFar = uint64_t{5} << 30;
  const std::string plain = "model" + Zip(5);
  EXPECT_THAT(Archive::Find(Buffer::Borrow(plain), 5).value().MovedTo(kFar), IsBadInput("zip64"));
  const std::string wide = "model" + Zip(5, true);
  EXPECT_EQ(Join(Unwrap(Archive::Find(Buffer::Borrow(wide), 5).value().MovedTo(kFar))),
            Zip(kFar, true));
}

TEST(Archive, IsNotLookedForInsideTheModel) {
  const std::string file = "model" + Zip(5);
  EXPECT_FALSE(Archive::Find(Buffer::Borrow(file), file.size()).has_value());
}

TEST(Archive, ThatIsCutOffMeansATruncatedFile) {
  EXPECT_THAT(ReadFile(Model() + Zip(Model().size()).substr(0, 60)), IsBadInput("truncated"));
}

TEST(Trailer, OfAnotherKindIsCarried) {
  const std::string& saved = Resaved(Model() + "signed by someone");
  EXPECT_TRUE(absl::EndsWith(saved, "signed by someone"));
  EXPECT_EQ(Resaved(saved), saved);
}

}  // namespace
}  // namespace litefit::tflite
