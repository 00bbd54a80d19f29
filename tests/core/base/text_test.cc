#include "core/base/text.h"

#include <string>

#include "gtest/gtest.h"

namespace litefit {
namespace {

TEST(Printable, KeepsOrdinaryText) { EXPECT_EQ(Printable("dense/größe:0 層"), "dense/größe:0 層"); }

TEST(Printable, SpellsOutWhatCouldSteerATerminal) {
  EXPECT_EQ(Printable("a\x1b[2J\n"), R"(a\x1b[2J\x0a)");
  EXPECT_EQ(Printable("\xc2\x9b"), R"(\xc2\x9b)");
  EXPECT_EQ(Printable(std::string{'\xe2', '\x80', '\xae'}), R"(\xe2\x80\xae)");
}

TEST(Printable, SpellsOutMalformedUtf8) {
  EXPECT_EQ(Printable("\xff"), R"(\xff)");
  EXPECT_EQ(Printable("\xc0\xaf"), R"(\xc0\xaf)");
  EXPECT_EQ(Printable("\xed\xa0\x80"), R"(\xed\xa0\x80)");
  EXPECT_EQ(Printable("\xe5\xb1"), R"(\xe5\xb1)");
}

TEST(Quoted, CutsLongText) {
  EXPECT_EQ(Quoted(std::string(5000, 'a')), "'" + std::string(200, 'a') + "...'");
}

}  // namespace
}  // namespace litefit
