#include "core/base/buffer.h"

#include <future>

#include "gtest/gtest.h"

namespace litefit {
namespace {

// Its bytes are dots until they are brought.
struct Letters : ByteSource {
  bool Lacks(absl::string_view part) const override { return part.find('.') != part.npos; }
  void Bring(absl::Span<const absl::string_view> parts) override {
    ++round_trips;
    for (const absl::string_view part : parts) {
      const size_t start = part.data() - bytes.data();
      bytes.replace(start, part.size(), "abcdef", start, part.size());
    }
  }
  std::vector<uint32_t> Crcs(absl::Span<const absl::string_view> /*parts*/) override { return {}; }

  std::string bytes = "......";
  int round_trips = 0;
};

TEST(Buffer, BringsItsBytesOnAnyThread) {
  Letters source;
  const Buffer part = Buffer::Borrow(source.bytes, &source).Slice(1, 2);
  EXPECT_EQ(std::async(std::launch::async, [&] { return part.view(); }).get(), "bc");
  EXPECT_EQ(source.bytes, ".bc...");
}

TEST(Buffer, PrefetchesScatteredPartsInOneRoundTrip) {
  Letters source;
  const Buffer all = Buffer::Borrow(source.bytes, &source);
  const Pieces ends = {all.Slice(0, 1), all.Slice(5)};
  Prefetch(ends);
  EXPECT_EQ(Join(ends), "af");
  EXPECT_EQ(source.round_trips, 1);
}

}  // namespace
}  // namespace litefit
