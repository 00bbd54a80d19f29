#include "core/ir/attributes.h"

#include <algorithm>

namespace litefit::ir {

Attributes::Attributes(std::initializer_list<Entry> entries) {
  for (const auto& [name, value] : entries) Set(name, value);
}

Attributes Attributes::With(Entry entry) const {
  Attributes copy = *this;
  copy.Set(entry.first, std::move(entry.second));
  return copy;
}

const Attributes::Value* Attributes::Find(absl::string_view name) const {
  for (const auto& [key, value] : entries_) {
    if (key == name) return &value;
  }
  return nullptr;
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

}  // namespace litefit::ir
