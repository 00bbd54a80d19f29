#pragma once

#include <map>
#include <set>
#include <string>

#include "core/engine/remedies.h"
#include "core/targets/target.h"

namespace litefit::report {

// Puts what was tried on the ops of one finding into words.
class RemedyText {
 public:
  void Add(const engine::Remedy& remedy);
  // For what no trial mended, it ends with the rule's change at the source.
  std::string Say(const targets::Rule& rule) const;

 private:
  int ops_ = 0;
  std::map<std::string, int> mended_;
  std::set<absl::string_view> tried_in_vain_;
};

}  // namespace litefit::report
