#include <filesystem>
#include <fstream>
#include <sstream>

#include "core/engine/fit.h"
#include "core/passes/plan.h"
#include "gtest/gtest.h"

namespace litefit::rewrites {
namespace {

TEST(Docs, NameEveryRewrite) {
  std::stringstream docs;
  for (const auto& page : std::filesystem::directory_iterator(LITEFIT_SOURCE_DIR "/docs")) {
    if (page.path().extension() == ".md") docs << std::ifstream(page.path()).rdbuf();
  }
  const std::string text = docs.str();
  for (const std::string& name : engine::RewriteNames(passes::StandardPlan())) {
    EXPECT_TRUE(text.find("`" + name + "`") != std::string::npos) << name;
  }
}

}  // namespace
}  // namespace litefit::rewrites
