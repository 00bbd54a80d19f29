#include "core/report/remedy.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace litefit::report {

void RemedyText::Add(const engine::Remedy& remedy) {
  ++ops_;
  if (remedy.works.empty()) {
    tried_in_vain_.insert(remedy.tried.begin(), remedy.tried.end());
  } else {
    ++mended_[remedy.works];
  }
}

std::string RemedyText::Say(const targets::Rule& rule) const {
  if (FollowsFromOthers(rule)) return std::string(rule.source_change);
  std::vector<std::string> sentences;
  int left = ops_;
  for (const auto& [words, count] : mended_) {
    left -= count;
    sentences.push_back(absl::StrCat("Rewrite ", words, "; in a trial that mended ",
                                     count == ops_ ? "it" : absl::StrCat(count, " of ", ops_),
                                     "."));
  }
  if (left > 0) {
    sentences.push_back(
        absl::StrCat("No rewrite mends ", left == ops_ ? "it" : "the rest",
                     tried_in_vain_.empty()
                         ? ""
                         : absl::StrCat(" (tried: ", absl::StrJoin(tried_in_vain_, ", "), ")"),
                     "."));
  }
  if (left > 0 || ops_ == 0)
    sentences.push_back(absl::StrCat("At the source: ", rule.source_change));
  return absl::StrJoin(sentences, " ");
}

}  // namespace litefit::report
