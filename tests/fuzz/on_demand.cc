#include "tests/fuzz/on_demand.h"

#include <zlib.h>

#include <algorithm>
#include <string>
#include <vector>

#include "core/base/status.h"
#include "core/pipeline.h"
#include "tests/fuzz/small_budget.h"

namespace litefit::fuzz {
namespace {

// Gives not a byte more than it is asked for. Until then, every bit is wrong.
class Miser final : public ByteSource {
 public:
  explicit Miser(absl::string_view file) : file_(file), copy_(file), held_(file.size(), '\0') {
    for (char& byte : copy_) byte = static_cast<char>(~byte);
  }

  absl::string_view bytes() const { return copy_; }

  bool Lacks(absl::string_view part) const override {
    return absl::ClippedSubstr(held_, OffsetOf(part), part.size()).find('\0') != std::string::npos;
  }

  void Bring(absl::Span<const absl::string_view> parts) override {
    for (const absl::string_view part : parts) {
      if (!Lacks(part)) continue;
      const size_t offset = OffsetOf(part);
      std::fill_n(&held_[offset], file_.copy(&copy_[offset], part.size(), offset), 1);
    }
  }

  std::vector<uint32_t> Crcs(absl::Span<const absl::string_view> parts) override {
    std::vector<uint32_t> crcs;
    for (const absl::string_view part : parts)
      crcs.push_back(
          crc32_z(0, reinterpret_cast<const Bytef*>(&file_[OffsetOf(part)]), part.size()));
    return crcs;
  }

 private:
  size_t OffsetOf(absl::string_view part) const {
    return reinterpret_cast<uintptr_t>(part.data()) - reinterpret_cast<uintptr_t>(copy_.data());
  }

  absl::string_view file_;
  std::string copy_;
  std::string held_;
};

// The status or the report, and the result.
std::pair<std::string, std::string> Answer(absl::string_view file, const v1::Options& options,
                                           ByteSource* source = nullptr) {
  SmallBudget budget;
  const absl::StatusOr<Outcome> outcome = Rewrite(file, options, budget, source);
  if (!outcome.ok()) return {outcome.status().ToString(), ""};
  return {outcome->report.SerializeAsString(), Join(outcome->output)};
}

}  // namespace

absl::Status CheckOnDemand(absl::string_view file, const v1::Options& options) {
  const auto whole = Answer(file, options);
  Miser miser(file);
  const auto on_demand = Answer(miser.bytes(), options, &miser);
  // To find the structure takes memory of its own.
  if (on_demand == whole || on_demand.first.ends_with(SmallBudget::kRefusal))
    return absl::OkStatus();
  return Bug("on demand, the ", on_demand.first == whole.first ? "result" : "report or refusal",
             " differs");
}

}  // namespace litefit::fuzz
