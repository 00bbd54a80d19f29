#include "core/passes/control/row_list.h"

#include <algorithm>

#include "core/engine/rewrite.h"

namespace litefit::passes {

Dims RowList::shape() const {
  Dims shape = like_.shape();
  shape[0] = 0;
  for (const Run& run : runs_) shape[0] += run.count;
  return shape;
}

bool RowList::CanJoin(const RowList& other) const {
  return like_.type() == other.like_.type() && SameQuantization(like_, other.like_) &&
         DimSpan(like_.shape()).subspan(1) == DimSpan(other.like_.shape()).subspan(1);
}

RowList RowList::Cut(int64_t begin, int64_t count) const {
  RowList part(like_);
  part.runs_.clear();
  int64_t start = 0;
  for (const Run& run : runs_) {
    const int64_t first = std::max(begin, start);
    const int64_t end = std::min(begin + count, start + run.count);
    if (first < end) part.runs_.push_back({run.source, run.begin + first - start, end - first});
    start += run.count;
  }
  return part;
}

void RowList::Append(const RowList& other) {
  runs_.insert(runs_.end(), other.runs_.begin(), other.runs_.end());
}

Value RowList::Emit(ops::Builder& b) const {
  if (runs_.empty()) return b.Fail(engine::Decline("it reads a list that has no rows"));
  Values parts;
  for (const Run& run : runs_) parts.push_back(b.SliceAxis(run.source, 0, run.begin, run.count));
  return b.Concat(parts, 0);
}

}  // namespace litefit::passes
