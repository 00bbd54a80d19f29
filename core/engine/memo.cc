#include "core/engine/memo.h"

#include "absl/algorithm/container.h"

namespace litefit::engine {
namespace {

constexpr int kTimesToSettle = 2;

template <typename T>
void AddOnce(T item, std::vector<T>& list) {
  if (!absl::c_linear_search(list, item)) list.push_back(std::move(item));
}

}  // namespace

void Remarks::Object(const Rewrite* rewrite, const absl::Status& decline) {
  AddOnce({rewrite, decline}, objections);
}

void Remarks::Add(const Remarks& more) {
  for (const auto& objection : more.objections) AddOnce(objection, objections);
  for (const Rewrite* rewrite : more.tried) AddOnce(rewrite, tried);
  withheld_costly |= more.withheld_costly;
}

const SearchResult* SearchMemo::Find(size_t key) const {
  const auto found = entries_.find(key);
  const bool settled = found != entries_.end() && found->second.times_in_a_row >= kTimesToSettle;
  return settled ? &found->second.latest : nullptr;
}

void SearchMemo::Record(size_t key, SearchResult known) {
  Entry& entry = entries_[key];
  const bool alike =
      entry.latest.used == known.used && entry.latest.score.by_target == known.score.by_target;
  entry = {std::move(known), alike ? entry.times_in_a_row + 1 : 1};
}

}  // namespace litefit::engine
