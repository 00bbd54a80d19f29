#include "core/ir/attributes.h"

#include <algorithm>

namespace litefit::ir {

Attributes::Attributes(std::initializer_list<Entry> entries) {
  for (const auto& [name, value] : entries) Set(name, value);
}

const Attributes::Value* Attributes::Find(absl::string_view name) const {
  for (const auto& [key, value] : entries_) {
    if (key == name) return &value;
  }
  return nullptr;
}

int64_t Attributes::Int(absl::string_view name, int64_t fallback) const {
  const auto* value = std::get_if<int64_t>(Find(name));
  return value != nullptr ? *value : fallback;
}

double Attributes::Float(absl::string_view name, double fallback) const {
  const Value* found = Find(name);
  if (const auto* whole = std::get_if<int64_t>(found)) return static_cast<double>(*whole);
  const auto* value = std::get_if<double>(found);
  return value != nullptr ? *value : fallback;
}

absl::string_view Attributes::String(absl::string_view name) const {
  const auto* value = std::get_if<std::string>(Find(name));
  return value != nullptr ? absl::string_view(*value) : absl::string_view();
}

const std::vector<int64_t>& Attributes::Ints(absl::string_view name) const {
  static const std::vector<int64_t> kNone;
  const auto* value = std::get_if<std::vector<int64_t>>(Find(name));
  return value != nullptr ? *value : kNone;
}

void Attributes::Set(absl::string_view name, Value value) {
  const auto place =
      std::ranges::find_if(entries_, [name](const Entry& entry) { return entry.first >= name; });
  if (place != entries_.end() && place->first == name) {
    place->second = std::move(value);
  } else {
    entries_.emplace(place, std::string(name), std::move(value));
  }
}

void Attributes::Erase(absl::string_view name) {
  std::erase_if(entries_, [name](const Entry& entry) { return entry.first == name; });
}

}  // namespace litefit::ir
