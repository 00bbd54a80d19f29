#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace litefit::ir {

template <typename T>
struct Option;

// An op's options, under the format's field names: "axis", "keep_dims", "stride_w". Flags and
// enums are integers, and byte vectors are strings. A field that is absent has the format's
// default; a reader stores each field whose default is not zero.
class Attributes {
 public:
  using Value = std::variant<int64_t, double, std::string, std::vector<int64_t>>;
  using Entry = std::pair<std::string, Value>;

  Attributes() = default;
  Attributes(std::initializer_list<Entry> entries);

  // The option's default if it is absent or of another kind.
  template <typename T>
  T Get(const Option<T>& option) const {
    const Value* value = Find(option.name);
    if constexpr (std::is_same_v<T, absl::string_view>) {
      if (const auto* text = std::get_if<std::string>(value)) return *text;
    } else if constexpr (std::is_same_v<T, absl::Span<const int64_t>>) {
      if (const auto* list = std::get_if<std::vector<int64_t>>(value)) return *list;
    } else {
      if (const auto* whole = std::get_if<int64_t>(value)) return static_cast<T>(*whole);
      if constexpr (std::is_floating_point_v<T>) {
        if (const auto* real = std::get_if<double>(value)) return *real;
      }
    }
    return option.fallback;
  }
  template <typename T>
  void Set(const Option<T>& option, std::type_identity_t<T> value) {
    Set(option.name, option(value).second);
  }

  // Copies with one difference.
  Attributes With(Entry entry) const;
  template <typename... T>
  Attributes Without(const Option<T>&... options) const {
    Attributes rest = *this;
    std::erase_if(rest.entries_,
                  [&](const Entry& entry) { return ((entry.first == options.name) || ...); });
    return rest;
  }

  // By name, for the formats. Null if absent.
  const Value* Find(absl::string_view name) const;
  void Set(absl::string_view name, Value value);

  // Sorted by name.
  const std::vector<Entry>& entries() const { return entries_; }
  bool operator==(const Attributes&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Attributes& attributes) {
    for (const Entry& entry : attributes.entries_) {
      std::visit(
          [&](const auto& held) { hash = Hash::combine(std::move(hash), entry.first, held); },
          entry.second);
    }
    return hash;
  }

 private:
  std::vector<Entry> entries_;
};

// The name, type and default of one option. core/ops/options.h lists them.
template <typename T>
struct Option {
  Attributes::Entry operator()(T value) const {
    using Stored = std::conditional_t<std::is_floating_point_v<T>, double, int64_t>;
    return {std::string(name), static_cast<Stored>(value)};
  }

  absl::string_view name;
  T fallback = {};
};

enum class Activation : uint8_t { kNone, kRelu, kReluN1To1, kRelu6, kTanh, kSignBit };

inline constexpr Option<Activation> kActivation = {"fused_activation_function"};

inline Activation FusedActivation(const Attributes& attributes) {
  return attributes.Get(kActivation);
}

}  // namespace litefit::ir
