// A short, seeded run of the fuzzers' checks.
// `--gtest_shuffle --gtest_repeat=N` runs N other seeds.

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "tests/fuzz/mutator.h"
#include "tests/fuzz/on_demand.h"
#include "tests/fuzz/properties.h"

namespace litefit::fuzz {
namespace {

namespace fs = std::filesystem;

constexpr int kMutantsPerModel = 15;
constexpr size_t kMaxSeedBytes = 16 << 10;

std::vector<fs::path> ModelsIn(const char* folder) {
  std::vector<fs::path> paths;
  for (const auto& entry : fs::recursive_directory_iterator(fs::path(LITEFIT_TESTS_DIR) / folder)) {
    if (entry.path().extension() == ".tflite" && entry.file_size() <= kMaxSeedBytes) {
      paths.push_back(entry.path());
    }
  }
  std::ranges::sort(paths);
  EXPECT_FALSE(paths.empty());
  return paths;
}

std::string Contents(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator(file), {}};
}

std::mt19937 Seeded() {
  return std::mt19937(GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed()
                                              : 0);
}

// Keeps a file that fails, with the choices at its end as the fuzzers take them.
void Check(std::string file, uint32_t choices, const fs::path& origin) {
  absl::Status status = CheckReader(file);
  status.Update(CheckRewrite(file, choices));
  if (status.ok()) return;
  file.append(reinterpret_cast<const char*>(&choices), sizeof choices);
  const std::string kept =
      absl::StrCat(testing::TempDir(), origin.stem().string(), "-", choices, ".tflite");
  std::ofstream(kept, std::ios::binary) << file;
  ADD_FAILURE() << status << "\nThe input is in " << kept;
}

TEST(Mutation, AbsurdGraphsGetAResultOrARefusal) {
  std::mt19937 random = Seeded();
  int mutants = 0;
  const std::vector<fs::path> models = ModelsIn("cases");
  for (const fs::path& path : models) {
    std::string file;
    for (int round = 0; round < kMutantsPerModel; ++round) {
      // Changes pile up for a few rounds.
      if (round % 3 == 0) file = Contents(path);
      const std::optional<std::string> mutant = MutateGraph(file, random);
      mutants += mutant.has_value();
      file = mutant.value_or(file);
      Check(file, random(), path);
    }
  }
  EXPECT_GT(mutants, models.size() * kMutantsPerModel / 2);
}

TEST(Mutation, DamagedBytesGetAResultOrARefusal) {
  std::mt19937 random = Seeded();
  for (const fs::path& path : ModelsIn("cases")) {
    const std::string original = Contents(path);
    for (int round = 0; round < kMutantsPerModel; ++round) {
      std::string file = original;
      for (int flips = round % 4; flips >= 0; --flips) {
        file[random() % file.size()] ^= static_cast<char>(1 << random() % 8);
      }
      if (round == 0) file.resize(random() % file.size());
      Check(file, random(), path);
    }
  }
}

TEST(OnDemand, EveryCaseAndContainerGivesWhatItGivesWhole) {
  std::mt19937 random = Seeded();
  std::vector<fs::path> paths = ModelsIn("cases");
  for (const char* name : {"bundle.task", "two_models.litertlm"})
    paths.insert(paths.end(), kMutantsPerModel,
                 fs::path(LITEFIT_TESTS_DIR) / "cases/containers" / name);
  for (const fs::path& path : paths) {
    std::string file = Contents(path);
    EXPECT_EQ(CheckContainer(file, random()), absl::OkStatus()) << path;
    file[random() % file.size()] ^= static_cast<char>(1 << random() % 8);
    EXPECT_EQ(CheckContainer(file, random()), absl::OkStatus()) << path;
  }
}

TEST(OnDemand, ADamagedStreamGivesTheRightResultOrNone) {
  EXPECT_EQ(CheckStream(""), absl::OkStatus());
  std::mt19937 random = Seeded();
  for (int round = 0; round < 400; ++round) {
    // Zeros let messages pass, so that the damage reaches the later ones.
    std::string script = static_cast<char>(round) + std::string(random() % 16, '\0');
    for (int count = 0; count < 8; ++count) script += static_cast<char>(random());
    EXPECT_EQ(CheckStream(script), absl::OkStatus()) << round;
  }
}

}  // namespace
}  // namespace litefit::fuzz
