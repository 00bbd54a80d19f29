#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/string_view.h"

namespace litefit::ir {

// An op's options, under the format's field names: "axis", "keep_dims", "stride_w". Flags and
// enums are integers, and byte vectors are strings. A field that is absent has the format's
// default; a reader stores each field whose default is not zero.
class Attributes {
 public:
  using Value = std::variant<int64_t, double, std::string, std::vector<int64_t>>;
  using Entry = std::pair<std::string, Value>;

  Attributes() = default;
  Attributes(std::initializer_list<Entry> entries);

  // Each gives the fallback if the field is absent or of another kind.
  int64_t Int(absl::string_view name, int64_t fallback = 0) const;
  double Float(absl::string_view name, double fallback = 0) const;
  absl::string_view String(absl::string_view name) const;
  const std::vector<int64_t>& Ints(absl::string_view name) const;

  // Null if absent.
  const Value* Find(absl::string_view name) const;
  void Set(absl::string_view name, Value value);
  void Erase(absl::string_view name);

  // Sorted by name.
  const std::vector<Entry>& entries() const { return entries_; }
  bool operator==(const Attributes&) const = default;

 private:
  std::vector<Entry> entries_;
};

// The values of "fused_activation_function".
enum class Activation : uint8_t { kNone, kRelu, kReluN1To1, kRelu6, kTanh, kSignBit };

inline Activation FusedActivation(const Attributes& attributes) {
  return static_cast<Activation>(attributes.Int("fused_activation_function"));
}

}  // namespace litefit::ir
