// libFuzzer's entry points. LITEFIT_FUZZER names the fuzzer.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <string_view>

#include "tests/fuzz/mutator.h"
#include "tests/fuzz/on_demand.h"
#include "tests/fuzz/properties.h"

namespace {

constexpr std::string_view kFuzzer = LITEFIT_FUZZER;

// An input is a model file, whose last four bytes select the rewrite's options too. A reader passes
// over bytes at the end of a file, so every model is a seed as it is.
uint32_t Choices(absl::string_view input) {
  uint32_t choices = 0;
  if (input.size() >= sizeof choices) {
    std::memcpy(&choices, input.end() - sizeof choices, sizeof choices);
  }
  return choices;
}

absl::Status Check(absl::string_view input) {
  if (kFuzzer == "rewrite") return litefit::fuzz::CheckRewrite(input, Choices(input));
  if (kFuzzer == "container") return litefit::fuzz::CheckContainer(input, Choices(input));
  return kFuzzer == "stream" ? litefit::fuzz::CheckStream(input)
                             : litefit::fuzz::CheckReader(input);
}

}  // namespace

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  constexpr int kGraphMutationsInTen = kFuzzer == "rewrite" ? 8 : kFuzzer == "stream" ? 0 : 1;
  std::mt19937 random(seed);
  const absl::string_view input(reinterpret_cast<const char*>(data), size);
  if (random() % 10 >= kGraphMutationsInTen) return LLVMFuzzerMutate(data, size, max_size);

  const uint32_t choices = random() % 2 == 0 ? Choices(input) : random();
  std::string file = litefit::fuzz::MutateGraph(input, random).value_or(std::string(input));
  file.append(reinterpret_cast<const char*>(&choices), sizeof choices);
  if (file.size() > max_size) return LLVMFuzzerMutate(data, size, max_size);
  return file.copy(reinterpret_cast<char*>(data), file.size());
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const absl::string_view input(reinterpret_cast<const char*>(data), size);
  const absl::Status status = Check(input);
  if (status.ok()) return 0;
  std::fprintf(stderr, "Broken promise: %s\n", status.ToString().c_str());
  std::abort();
}
