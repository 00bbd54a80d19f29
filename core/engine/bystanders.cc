#include "core/engine/bystanders.h"

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "core/ops/traits.h"
#include "core/targets/rules.h"
#include "litefit/v1/options.pb.h"

namespace litefit::engine {
namespace {

using targets::Assessment;
using targets::Finding;
using targets::Rule;
using targets::Target;
using targets::Verdict;

// The user has not said how the app sets up such a runtime. One that fp16 keeps from starting the
// model is judged in fp32.
targets::Settings Wary(targets::Settings settings, bool fp16) {
  settings.any_logits = true;
  settings.fp16 &= fp16;
  return settings;
}

bool IsReturned(Value value) {
  while (ops::IsReshape(value.sole_user().code())) value = value.sole_user().output();
  return value.is_graph_output();
}

// A hazard that the model had may not have shown, and another partition can make it show. So only
// one that lies in the op itself, or in the size of the values, excuses its like.
bool HasShown(const Finding& finding, const ir::Model& model) {
  const Node node(model.graphs[finding.graph], finding.op);
  // A later op may turn a NaN into the right answer.
  return IsAboutHalf(finding.rule) || finding.rule->Is(Rule::kAlwaysShows) ||
         (finding.rule->Is(Rule::kShowsAsNan) && IsReturned(node.output()));
}

bool Yields(const targets::Identity& runtime, Bystanders::Need need) {
  const bool is_host = runtime.scope == targets::Identity::kHost;
  return need != Bystanders::kGain &&
         (runtime.is_old || (is_host && (runtime.from_source || need == Bystanders::kFlag)));
}

class Bystander final : public Target {
 public:
  Bystander(const Target& runtime, const Assessment& start, const ir::Model& model, bool fp16)
      : runtime_(runtime), fp16_(fp16) {
    for (const Finding& finding : start.findings) {
      if (HasShown(finding, model)) old_rules_.insert(finding.rule);
    }
  }

  // For a runtime that only loads the model, to run it on the CPU.
  explicit Bystander(const Target& runtime) : runtime_(runtime), only_loads_(true) {}

  const targets::Identity& identity() const override { return runtime_.identity(); }
  targets::Limits limits() const override { return {}; }
  std::optional<int32_t> RefusedVersion(OpCode code) const override {
    return runtime_.RefusedVersion(code);
  }
  bool KnowsVersions(const ir::Model& model) const override {
    return runtime_.KnowsVersions(model);
  }
  int32_t AcceptedVersion(OpCode /*code*/) const override { return INT32_MAX; }
  bool LacksKernel(OpCode code) const override { return runtime_.LacksKernel(code); }
  bool Miscopies(const Tensor& /*tensor*/) const override { return false; }
  bool NeedsWhole(const Graph& /*graph*/, OpId /*op*/) const override { return false; }

  targets::BrokenRules Inspect(const Graph& graph, OpId op, const targets::Settings& settings,
                               const targets::Stranded* stranded) const override {
    targets::BrokenRules broken;
    absl::c_copy_if(runtime_.Inspect(graph, op, Wary(settings, fp16_), stranded),
                    std::back_inserter(broken),
                    [this](const Rule* rule) { return IsNewHazard(rule); });
    return broken;
  }

  Assessment Assess(const ir::Model& model, const targets::Settings& settings) const override {
    Assessment assessment = runtime_.Assess(model, Wary(settings, fp16_));
    std::erase_if(assessment.findings, [this](const Finding& finding) {
      return !IsNewHazard(finding.rule) && finding.rule != &targets::rules::kOutsidePartition;
    });
    const bool harmed = std::ranges::any_of(assessment.findings, targets::IsHazard, &Finding::rule);
    if (!harmed) assessment.verdict = Verdict::kPartial;
    assessment.cpu_work = 0;
    return assessment;
  }

  // Its time is no reason for a choice.
  targets::Estimate EstimateCost(const ir::Model& /*model*/, const Assessment& /*assessment*/,
                                 const targets::Settings& /*settings*/) const override {
    return {};
  }
  double SecondsOnGpu(const Graph& /*graph*/, OpId /*op*/,
                      const targets::Settings& /*settings*/) const override {
    return 0;
  }

 private:
  bool IsNewHazard(const Rule* rule) const {
    return only_loads_ ? rule == &targets::rules::kUnknownOpVersion
                       : IsHazard(rule) && !old_rules_.contains(rule);
  }

  const Target& runtime_;
  const bool fp16_ = true;
  const bool only_loads_ = false;
  absl::flat_hash_set<const Rule*> old_rules_;
};

}  // namespace

const Target* Bystanders::Of(const Target* runtime) {
  const auto [entry, is_new] = known_.try_emplace(runtime);
  if (!is_new) return entry->second.get();
  targets::Settings settings = Wary(request_.settings, /*fp16=*/true);
  settings.stops_at_failure = true;
  Assessment start = runtime->Assess(start_, settings);
  if (absl::c_any_of(start.findings,
                     [](const Finding& one) { return one.rule->Is(Rule::kFailsOnlyInHalf); })) {
    settings.fp16 = false;
    start = runtime->Assess(start_, settings);
  }
  // A host's back ends are bystanders themselves, as are the later releases of an old one.
  const bool must_be_right =
      runtime->identity().scope == targets::Identity::kHost || runtime->identity().is_old;
  if (std::ranges::count(start.findings, &targets::rules::kOldCpuKernel, &Finding::rule) > 0)
    return nullptr;
  if (must_be_right ? start.is_right() : start.verdict != Verdict::kFails)
    entry->second = std::make_unique<Bystander>(*runtime, start, start_, settings.fp16);
  return entry->second.get();
}

std::vector<const Target*> Bystanders::All(const Fitted& end) {
  std::vector<const Target*> all;
  const std::vector<const Target*> fallbacks = request_.Fallbacks();
  for (const Target* runtime : targets::OtherRuntimes(start_)) {
    if (!request_.options.targets().empty() &&
        std::ranges::count(fallbacks, runtime->name(), &Target::name) == 0)
      continue;
    if (Yields(runtime->identity(), need_)) continue;
    // A target's verdict is the worst of its builds'.
    const auto whole =
        std::ranges::find(request_.targets, runtime->identity().variant_of, &Target::name);
    if (runtime->identity().scope == targets::Identity::kBuild && whole != request_.targets.end() &&
        end.assessments[whole - request_.targets.begin()].is_right())
      continue;
    if (const Target* bystander = Of(runtime)) {
      all.push_back(bystander);
    } else if (runtime->identity().scope == targets::Identity::kRelease &&
               !runtime->KnowsVersions(end.model) && runtime->KnowsVersions(start_)) {
      all.push_back(loaders_.emplace_back(std::make_unique<Bystander>(*runtime)).get());
    }
  }
  return all;
}

const Target* Bystanders::FirstToYield(const Fitted& end, Need need) {
  for (const Target* bystander : All(end)) {
    if (Yields(bystander->identity(), need) &&
        !bystander->Assess(end.model, request_.settings).is_right())
      return bystander;
  }
  return nullptr;
}

const Target* Bystanders::FirstHarmed(const Fitted& end, bool of_chosen) {
  for (const Target* bystander : All(end)) {
    const absl::string_view whole = bystander->identity().variant_of;
    if (of_chosen && std::ranges::count(request_.targets, whole, &Target::name) == 0) continue;
    if (!bystander->Assess(end.model, request_.settings).is_right()) return bystander;
  }
  return nullptr;
}

}  // namespace litefit::engine
