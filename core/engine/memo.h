#pragma once

// Models repeat themselves, and a search among all rewrites is dear. Once it has ended the same way
// for a few ops that look alike, the next such op is first tried with the rewrites that won.

#include <cstddef>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/engine/rewrite.h"
#include "core/engine/score.h"

namespace litefit::engine {

// What a search met on its way, apart from the winner.
struct Remarks {
  void Object(const Rewrite* rewrite, const absl::Status& decline);
  void Add(const Remarks& more);

  // What was said aloud.
  std::vector<std::pair<const Rewrite*, absl::Status>> objections;
  // The rewrites that gave a candidate for the op itself.
  std::vector<const Rewrite*> tried;
  // Whether a better candidate was passed over, since it exceeds the allowance.
  bool withheld_costly = false;
  // Once the op is explained, how that candidate would change the findings.
  std::vector<Findings> forgone;
};

// How a search ended.
struct SearchResult {
  // The rewrites of the winner, in the catalogue's order. Empty if nothing paid.
  std::vector<const Rewrite*> used;
  // The one of them whose own price is the highest.
  const Rewrite* dearest = nullptr;
  Score score;
  Remarks remarks;
};

class SearchMemo {
 public:
  // Null until enough searches under this key have ended alike.
  const SearchResult* Find(size_t key) const;
  void Record(size_t key, SearchResult known);
  void Reset() { entries_.clear(); }

 private:
  struct Entry {
    SearchResult latest;
    int times_in_a_row = 0;
  };

  absl::flat_hash_map<size_t, Entry> entries_;
};

}  // namespace litefit::engine
