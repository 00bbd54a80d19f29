#include "core/passes/offers.h"

#include <string>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/analysis/call_graph.h"
#include "core/base/text.h"
#include "core/passes/ports.h"
#include "core/passes/state/variables.h"
#include "core/rewrites/float_form.h"
#include "core/targets/rules.h"
#include "litefit/v1/options.pb.h"

namespace litefit::passes {
namespace {

using v1::Options;

template <typename Test>
bool AnyRule(const engine::Fitted& result, const Test& test) {
  return absl::c_any_of(result.assessments, [&](const targets::Assessment& assessment) {
    return absl::c_any_of(assessment.findings,
                          [&](const targets::Finding& finding) { return test(finding.rule); });
  });
}

bool KeepsQuantizedOps(const engine::Fitted& result) {
  return absl::c_any_of(result.assessments, [&](const targets::Assessment& assessment) {
    return absl::c_any_of(assessment.findings, [&](const targets::Finding& finding) {
      return finding.rule->severity != targets::Severity::kWarning &&
             !FollowsFromOthers(*finding.rule) &&
             rewrites::HasFloatForm({result.model.graphs[finding.graph], finding.op});
    });
  });
}

bool HasDynamicInput(const ir::Model& model) {
  return absl::c_any_of(AllInputs(model), [&](const Port& port) {
    return !ir::IsStatic(model.graphs[port.graph].tensor(port.tensor).written_shape());
  });
}

// Of a model that also trains: the signatures that write no variable and hold no custom op.
std::vector<std::string> InferenceSignatures(const ir::Model& model) {
  constexpr size_t kMaxSignatures = 64;
  if (model.signatures.size() < 2 || model.signatures.size() > kMaxSignatures) return {};
  std::vector<bool> is_unwanted(model.graphs.size());
  for (const Variable& variable : FindVariables(model)) {
    for (const analysis::OpRef& write : variable.writes) is_unwanted[write.graph] = true;
  }
  if (!absl::c_linear_search(is_unwanted, true)) return {};
  for (size_t index = 0; index < model.graphs.size(); ++index) {
    const ir::Graph& graph = model.graphs[index];
    for (const ir::OpId op : graph.Schedule()) {
      if (graph.op(op).code == ir::OpCode::kCustom) is_unwanted[index] = true;
    }
  }
  std::vector<std::string> keys;
  for (const ir::Signature& signature : model.signatures) {
    const std::vector<bool> runs = analysis::Reachable(model, {signature.graph});
    if (absl::c_equal(runs, is_unwanted,
                      [](bool ran, bool unwanted) { return !ran || !unwanted; }) &&
        Printable(signature.key) == signature.key)
      keys.push_back(signature.key);
  }
  return keys;
}

}  // namespace

std::vector<engine::Offer> OffersFor(const engine::Fitted& result, const engine::Job& job) {
  const Options& given = job.request.options;
  const auto skipped_for = [&](absl::string_view flag) {
    return absl::c_any_of(job.journal.report().skipped_rewrites(),
                          [&](const v1::SkippedRewrite& skipped) {
                            return absl::StrContains(skipped.reason(), flag);
                          });
  };
  const auto keeps = [&](const targets::Rule& wanted) {
    return AnyRule(result, [&](const targets::Rule* rule) { return rule == &wanted; });
  };
  const auto may_be_precision = [](const targets::Rule* rule) {
    return rule->severity != targets::Severity::kRefused &&
           rule != &targets::rules::kQuantizedInFloat;
  };

  std::vector<engine::Offer> offers;
  const auto offer = [&](bool may_help, std::string words, void (*make)(Options&),
                         bool changes_device = false) {
    if (may_help) offers.push_back({std::move(words), make, changes_device});
  };
  offer(!given.disable().empty(), "without --disable", [](Options& o) { o.clear_disable(); });
  offer(given.exact_only(), "without --exact-only", [](Options& o) { o.set_exact_only(false); });
  offer(skipped_for("--require-full-gpu"), "with --require-full-gpu",
        [](Options& o) { o.set_require_full_gpu(true); });
  offer(HasDynamicInput(result.model), "with --pin-shapes",
        [](Options& o) { o.set_pin_shapes(true); });
  offer(!given.narrow_io() && (skipped_for("--narrow-io") || keeps(targets::rules::kInt64Tensor) ||
                               !job.request.limits().takes_index_inputs),
        "with --narrow-io", [](Options& o) { o.set_narrow_io(true); });
  offer(!given.state_as_io() &&
            (keeps(targets::rules::kResourceVariable) || skipped_for("which --state-as-io")),
        "with --state-as-io", [](Options& o) { o.set_state_as_io(true); });
  offer(skipped_for("--state-as-io and --dequantize"),
        "with --state-as-io and --dequantize, which is lossy", [](Options& o) {
          o.set_state_as_io(true);
          o.set_dequantize(true);
        });
  offer(!given.dequantize() && KeepsQuantizedOps(result), "with --dequantize, which is lossy",
        [](Options& o) { o.set_dequantize(true); });
  if (const std::vector<std::string> keys = InferenceSignatures(result.model);
      !keys.empty() && given.keep_signatures().empty()) {
    offers.push_back(
        {absl::StrCat("with --keep-signature ", absl::StrJoin(keys, " --keep-signature ")),
         [keys](Options& o) { o.mutable_keep_signatures()->Add(keys.begin(), keys.end()); }});
  }
  for (size_t index = 0; const targets::Target* target : job.request.targets) {
    if (result.assessments[index++].verdict == targets::Verdict::kFull || !skipped_for("--target"))
      continue;
    const std::string name(target->name());
    offers.push_back({absl::StrCat("with --target ", name),
                      [name](Options& o) {
                        o.clear_targets();
                        o.add_targets(name);
                      },
                      /*changes_device=*/true});
  }
  offer(
      keeps(targets::rules::kDeniedOp), "without --deny-op", [](Options& o) { o.clear_deny_ops(); },
      true);
  offer(
      job.request.settings.fp16 &&
          (skipped_for("--precision") || AnyRule(result, may_be_precision)),
      "with --precision fp32, for a GPU that is set to fp32",
      [](Options& o) { o.set_precision(v1::PRECISION_FP32); }, true);
  return offers;
}

std::map<std::string, std::string> MilderBuilds(const engine::Fitted& input,
                                                const engine::Fitted& result,
                                                const engine::Request& request) {
  std::map<std::string, std::string> builds;
  for (size_t index = 0; index < request.targets.size(); ++index) {
    if (result.assessments[index].verdict == targets::Verdict::kFull) continue;
    const targets::Target* whole = request.targets[index];
    for (const targets::Target* build : targets::AllTargets()) {
      const auto is_milder = [&](const engine::Fitted& file) {
        return build->Assess(file.model, request.settings).findings.size() <
               file.assessments[index].findings.size();
      };
      if (build->identity().scope == targets::Identity::kBuild &&
          build->identity().variant_of == whole->name() && (is_milder(result) || is_milder(input)))
        builds.emplace(build->name(), whole->name());
    }
  }
  return builds;
}

}  // namespace litefit::passes
