#include "core/engine/remedies.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/targets/rules.h"
#include "litefit/v1/options.pb.h"

namespace litefit::engine {
namespace {

using targets::Finding;
using targets::Severity;

// A hazard that gives way to another is not mended.
Severity Gravity(const Finding& finding) {
  return std::min(finding.rule->severity, Severity::kFatal);
}

// The gravest finding on what has become of each op, by the subgraph and the op that it stems from.
using Troubles = absl::flat_hash_map<std::pair<int, ir::OpId>, Severity>;

Troubles TroublesOf(const ir::Model& model, const targets::Assessment& assessment) {
  Troubles troubles;
  for (const Finding& finding : assessment.findings) {
    const ir::Graph& graph = model.graphs[finding.graph];
    const ir::OpId origin = finding.op == ir::kNoOp ? ir::kNoOp : graph.op(finding.op).origin;
    if (FollowsFromOthers(*finding.rule) || (origin == ir::kNoOp && finding.op != ir::kNoOp))
      continue;
    Severity& gravest = troubles[{graph.origin, origin}];
    gravest = std::max(gravest, Gravity(finding));
  }
  return troubles;
}

class Trials {
 public:
  Trials(const Plan& plan, const Fitted& result, const Job& job)
      : plan_(plan), result_(result), job_(job) {
    for (const targets::Assessment& assessment : result.assessments) {
      std::vector<Remedy>& remedies = remedies_.emplace_back();
      for (const Finding& finding : assessment.findings) {
        Remedy& remedy = remedies.emplace_back();
        if (FollowsFromOthers(*finding.rule)) continue;
        ++unmended_;
        const auto tried = job.tried.find({finding.graph, finding.op});
        if (tried == job.tried.end()) continue;
        for (const Rewrite* rewrite : tried->second) remedy.tried.push_back(rewrite->label.name);
      }
    }
  }

  absl::Status Try(const Offer& offer) {
    if (unmended_ == 0) return absl::OkStatus();
    v1::Options options = job_.request.options;
    options.set_dump_ir(false);
    offer.make(options);
    ASSIGN_OR_RETURN(const Request request, Request::From(options, job_.request.disabled));
    if (start_.model.graphs.empty()) {
      start_.model = result_.model;
      for (int index = 0; ir::Graph& graph : start_.model.graphs) graph.BecomeOrigin(index++);
    }
    start_.assessments = offer.changes_device ? request.Assess(start_.model) : result_.assessments;

    Job trial(request, start_.model, job_.input_bytes, job_.monitor);
    const absl::StatusOr<std::optional<Fitted>> end = FitOnce(plan_, start_, trial);
    trial.budget.Release(trial.budget.used());
    trial.folder.Reset();
    if (end.ok()) Credit(offer, request, end->has_value() ? **end : start_);
    return IsUnsuited(end.status()) ? absl::OkStatus() : end.status();
  }

  Remedies Finish() && { return std::move(remedies_); }

 private:
  void Credit(const Offer& offer, const Request& request, const Fitted& end) {
    for (size_t tried = 0; tried < request.targets.size(); ++tried) {
      const size_t target =
          absl::c_find(job_.request.targets, request.targets[tried]) - job_.request.targets.begin();
      const Troubles left = TroublesOf(end.model, end.assessments[tried]);
      for (size_t index = 0; const Finding& finding : result_.assessments[target].findings) {
        Remedy& remedy = remedies_[target][index++];
        if (!remedy.works.empty() || FollowsFromOthers(*finding.rule)) continue;
        // Such a warning is given once, at whichever op comes first.
        if (finding.rule == &targets::rules::kQuantizedInFloat) continue;
        const auto trouble = left.find(std::pair(finding.graph, finding.op));
        if (trouble != left.end() && trouble->second >= Gravity(finding)) continue;
        remedy.works = offer.words;
        --unmended_;
      }
    }
  }

  const Plan& plan_;
  const Fitted& result_;
  const Job& job_;
  // The result, as the origin of its own ops. Empty until the first trial.
  Fitted start_;
  Remedies remedies_;
  int64_t unmended_ = 0;
};

Offer Together(const std::vector<Offer>& offers) {
  const auto words = [](std::string* out, const Offer& offer) { out->append(offer.words); };
  return {absl::StrJoin(offers, " and ", words), [&offers](v1::Options& options) {
            for (const Offer& offer : offers) offer.make(options);
          }};
}

}  // namespace

absl::StatusOr<Remedies> FindRemedies(const Plan& plan, const std::vector<Offer>& offers,
                                      const Fitted& result, const Job& job) {
  Trials trials(plan, result, job);
  std::vector<Offer> joinable;
  for (const Offer& offer : offers) {
    if (offer.changes_device) continue;
    RETURN_IF_ERROR(trials.Try(offer));
    joinable.push_back(offer);
  }
  if (joinable.size() > 1) RETURN_IF_ERROR(trials.Try(Together(joinable)));
  for (const Offer& offer : offers) {
    if (offer.changes_device) RETURN_IF_ERROR(trials.Try(offer));
  }
  return std::move(trials).Finish();
}

}  // namespace litefit::engine
