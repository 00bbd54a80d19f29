#pragma once

// The findings that a result keeps, told by the ops of the input that they stem from. So they can
// be compared with those of another rewrite of the same input.

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "core/engine/fit.h"
#include "litefit/v1/analysis_report.pb.h"

namespace litefit::advice {

// Of one model on one target.
class Leftovers {
 public:
  // `target` is an index into the job's.
  Leftovers(const engine::Fitted& result, const engine::Job& job, size_t target);

  // What a trial left, and how a remedy names it.
  struct Alternative {
    std::string phrase;
    const Leftovers* leftovers;
    bool requires_full_gpu = false;
  };

  // Whether any finding is gone in `trial`.
  bool GainsFrom(const Leftovers& trial) const;
  // For each finding, from the first of `alternatives` in which it is gone.
  void WriteRemedies(absl::Span<const Alternative> alternatives, v1::Assessment& assessment) const;

 private:
  // One finding of the report.
  struct Group {
    const targets::Rule* rule = nullptr;
    std::vector<engine::Site> sites;
    // The rewrites that gave a candidate for one of its ops.
    std::set<absl::string_view> tried;
    bool is_cheaper_on_cpu = false;
  };

  bool IsGone(const targets::Rule* rule, engine::Site site, const Leftovers& trial) const;
  std::string Remedy(const Group& group, absl::Span<const Alternative> alternatives) const;

  // By the id of the rule and the name of the op.
  std::map<std::pair<absl::string_view, std::string>, Group> groups_;
  std::map<engine::Site, targets::BrokenRules> rules_;
};

}  // namespace litefit::advice
