#pragma once

#include <string>
#include <vector>

#include "litefit/v1/report.pb.h"

namespace litefit::render {

// Every finding with one id, over all kinds of op and all targets, so that its cause and each
// remedy are told once. It points into the report.
struct Issue {
  // Some targets, and the ops at which each of them has the finding.
  struct Extent {
    // Such as "mldrift, classic".
    std::string targets;
    // Such as "EXPAND_DIMS x805, FILL".
    std::string ops;
  };

  struct Remedy {
    std::string text;
    // One for each target.
    std::vector<Extent> places;
  };

  // With whether it is certain, where that is said.
  std::string Cause() const;
  // "Remedy", with its places if there are others.
  std::string Title(const Remedy& remedy) const;

  // Those of the first target that has any. Never empty.
  std::vector<const v1::Finding*> findings;
  std::vector<Extent> extents;
  // The same, with a count in place of the kinds of op.
  std::vector<Extent> counts;
  std::vector<Remedy> remedies;

  const v1::Finding& first() const { return *findings.front(); }
  // The ops are sound, and stay on the CPU because of other issues.
  bool is_consequence() const {
    return first().severity() == v1::SEVERITY_REFUSED && first().op().empty();
  }
};

// Such as "FILL on mldrift, classic; GATHER on classic".
std::string Describe(const std::vector<Issue::Extent>& extents);

enum class Moment { kBefore, kLatest };

// Worst first.
std::vector<Issue> CollectIssues(const v1::Report& report, Moment moment);

}  // namespace litefit::render
