#include "core/advice/flags.h"

#include <bit>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/analysis/call_graph.h"
#include "core/base/text.h"
#include "core/passes/ports.h"
#include "core/passes/state/variables.h"
#include "core/rewrites/float_form.h"
#include "core/targets/rules.h"

namespace litefit::advice {
namespace {

using enum engine::Need;
using engine::Fitted;
using engine::Job;
using targets::Finding;
using v1::Options;

template <typename Test>
bool AnyFinding(const Fitted& result, const Test& test) {
  return absl::c_any_of(result.assessments, [&](const targets::Assessment& assessment) {
    return absl::c_any_of(assessment.findings, test);
  });
}

bool Keeps(const Fitted& result, const targets::Rule& rule) {
  return AnyFinding(result, [&](const Finding& finding) { return finding.rule == &rule; });
}

bool KeepsQuantizedOps(const Fitted& result) {
  return AnyFinding(result, [&](const Finding& finding) {
    return finding.rule->severity != targets::Severity::kWarning &&
           !FollowsFromOthers(*finding.rule) && finding.op != kNoOp &&
           rewrites::HasFloatForm({result.model.graphs[finding.graph], finding.op});
  });
}

bool HasDynamicInput(const ir::Model& model) {
  return absl::c_any_of(passes::AllInputs(model), [&](const passes::Port& port) {
    return !IsStatic(model.graphs[port.graph].tensor(port.tensor).written_shape());
  });
}

// Of a model that also trains: the signatures that write no variable and hold no custom op.
std::vector<std::string> InferenceSignatures(const ir::Model& model) {
  constexpr size_t kMaxSignatures = 64;
  if (model.signatures.size() < 2 || model.signatures.size() > kMaxSignatures) return {};
  std::vector<bool> is_unwanted(model.graphs.size());
  for (const passes::Variable& variable : passes::FindVariables(model)) {
    for (const analysis::OpRef& write : variable.writes) is_unwanted[write.graph] = true;
  }
  if (!absl::c_linear_search(is_unwanted, true)) return {};
  for (size_t index = 0; index < model.graphs.size(); ++index) {
    if (AnyNode(model.graphs[index], [](const Node& node) { return node.Is(kCustom); }))
      is_unwanted[index] = true;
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

enum Trait : uint8_t {
  kLeftOut = 1,
  kLossy = 2,
  kOtherDevice = 4,
  kExitsUnlessFull = 8,
  kChangesPorts = 16
};

struct Flag {
  absl::string_view words;
  unsigned traits = 0;
  // It ends the flag's phrase in a remedy.
  absl::string_view caveat;
  absl::string_view effect;
  // Whether the call could still make this change, and whether the result speaks for it.
  bool (*may_help)(const Fitted& result, const Job& job, const Options& given);
  void (*apply)(Options& options, const Leads& leads);
};

bool Needs(const Job& job, engine::Need need) { return (job.journal.needs() & need) != 0; }

constexpr absl::string_view kKeepSignature = "--keep-signature";

// The mildest first.
constexpr Flag kFlags[] = {
    {.words = "--require-full-gpu",
     .traits = kExitsUnlessFull,
     .effect = "allows costly forms, so the model may get slower or larger.",
     .may_help =
         [](const Fitted&, const Job& job, const Options& given) {
           return !given.require_full_gpu() && Needs(job, kNeedsCostlyForms);
         },
     .apply = [](Options& options, const Leads&) { options.set_require_full_gpu(true); }},
    {.words = "--narrow-io",
     .traits = kChangesPorts,
     .effect = "changes types or shapes that the app feeds and reads.",
     .may_help =
         [](const Fitted& result, const Job& job, const Options& given) {
           return !given.narrow_io() &&
                  (Needs(job, kNeedsOtherPorts) || Keeps(result, targets::rules::kInt64Tensor) ||
                   !job.request.limits().takes_index_inputs);
         },
     .apply = [](Options& options, const Leads&) { options.set_narrow_io(true); }},
    {.words = "--pin-shapes",
     .traits = kChangesPorts,
     .effect = "fixes the inputs at their stored sizes, so the app cannot resize them. "
               "--input-shape chooses other sizes.",
     .may_help =
         [](const Fitted& result, const Job&, const Options& given) {
           return !given.pin_shapes() && HasDynamicInput(result.model);
         },
     .apply = [](Options& options, const Leads&) { options.set_pin_shapes(true); }},
    {.words = "--state-as-io",
     .traits = kChangesPorts,
     .effect =
         "leaves the state to the app, which feeds each call's state outputs to the next call.",
     .may_help =
         [](const Fitted& result, const Job& job, const Options& given) {
           return !given.state_as_io() && (Needs(job, kNeedsStateInPorts) ||
                                           Keeps(result, targets::rules::kResourceVariable));
         },
     .apply = [](Options& options, const Leads&) { options.set_state_as_io(true); }},
    {.words = kKeepSignature,
     .traits = kChangesPorts,
     .effect = "drops the signatures that write variables, such as those for training.",
     .may_help =
         [](const Fitted& result, const Job&, const Options& given) {
           return given.keep_signatures().empty() && !InferenceSignatures(result.model).empty();
         },
     .apply =
         [](Options& options, const Leads& leads) {
           options.mutable_keep_signatures()->Assign(leads.signatures.begin(),
                                                     leads.signatures.end());
         }},
    {.words = "--dequantize",
     .traits = kLossy,
     .caveat = ", which is lossy",
     .effect = "is lossy: results are no longer rounded to their quantisation steps.",
     .may_help =
         [](const Fitted& result, const Job& job, const Options& given) {
           return !given.dequantize() && (Needs(job, kNeedsFloats) || KeepsQuantizedOps(result));
         },
     .apply = [](Options& options, const Leads&) { options.set_dequantize(true); }},
    {.words = "--precision fp32",
     .traits = kOtherDevice,
     .caveat = ", for a GPU that is set to fp32",
     .effect =
         "holds only if the app sets the GPU to fp32, which is slower. Phones use fp16 by default.",
     .may_help =
         [](const Fitted& result, const Job& job, const Options&) {
           const auto may_be_of_fp16 = [](const Finding& finding) {
             return IsHazard(finding.rule);
           };
           return job.request.settings.fp16 &&
                  (Needs(job, kNeedsFp32) || AnyFinding(result, may_be_of_fp16));
         },
     .apply = [](Options& options, const Leads&) { options.set_precision(v1::PRECISION_FP32); }},
    {.words = "--disable",
     .traits = kLeftOut,
     .may_help = [](const Fitted&, const Job&,
                    const Options& given) { return !given.disable().empty(); },
     .apply = [](Options& options, const Leads&) { options.clear_disable(); }},
    {.words = "--exact-only",
     .traits = kLeftOut,
     .may_help = [](const Fitted&, const Job&, const Options& given) { return given.exact_only(); },
     .apply = [](Options& options, const Leads&) { options.set_exact_only(false); }},
    {.words = "--deny-op",
     .traits = kLeftOut | kOtherDevice,
     .may_help = [](const Fitted& result, const Job&,
                    const Options&) { return Keeps(result, targets::rules::kDeniedOp); },
     .apply = [](Options& options, const Leads&) { options.clear_deny_ops(); }},
};

FlagSet With(Trait trait) {
  FlagSet flags = 0;
  for (size_t bit = 0; bit < std::size(kFlags); ++bit)
    flags |= FlagSet{(kFlags[bit].traits & trait) != 0} << bit;
  return flags;
}

std::vector<const Flag*> Members(FlagSet flags) {
  std::vector<const Flag*> members;
  for (; flags != 0; flags &= flags - 1) members.push_back(&kFlags[std::countr_zero(flags)]);
  return members;
}

std::vector<std::string> WordsOf(const Flag& flag, const Leads& leads) {
  if (flag.words != kKeepSignature) return absl::StrSplit(flag.words, ' ');
  std::vector<std::string> words;
  for (const std::string& key : leads.signatures)
    words.insert(words.end(), {std::string(flag.words), key});
  return words;
}

}  // namespace

FlagSet Added(FlagSet flags) { return flags & ~With(kLeftOut); }
bool ChangesDevice(FlagSet flags) { return (flags & With(kOtherDevice)) != 0; }
bool IsLossy(FlagSet flags) { return (flags & With(kLossy)) != 0; }
bool RequiresFullGpu(FlagSet flags) { return (flags & With(kExitsUnlessFull)) != 0; }

void Leads::Add(const Fitted& result, const Job& job) {
  const auto is_full = [](const targets::Assessment& assessment) {
    return assessment.verdict == targets::Verdict::kFull;
  };
  if (job.request.settings.stays_on_cpu ||
      !AnyFinding(result, [](const Finding& /*finding*/) { return true; }))
    return;
  // What keeps only warnings may keep them because the call held a rewrite back.
  FlagSet wanted = absl::c_all_of(result.assessments, is_full) ? With(kLeftOut) : ~FlagSet{0};
  if (result.model.is_fed_by_library) wanted &= ~With(kChangesPorts);
  for (size_t bit = 0; bit < std::size(kFlags); ++bit)
    flags |= wanted & FlagSet{kFlags[bit].may_help(result, job, job.request.options)} << bit;
  // Trials that have been made hold for the signatures that they had.
  if (signatures.empty() && flags != 0) signatures = InferenceSignatures(result.model);
  for (size_t index = 0; const targets::Target* target : job.request.targets) {
    const targets::Identity& own = target->identity();
    if (!is_full(result.assessments[index++]) && Needs(job, kNeedsFewerTargets))
      targets.emplace(own.fallback.empty() ? own.name : own.variant_of, own.name);
  }
}

void Leads::AddMilderBuilds(const Fitted& input, const Fitted& result,
                            const engine::Request& request) {
  for (const targets::Target* build : targets::AllTargets()) {
    const targets::Identity& identity = build->identity();
    const auto whole =
        std::ranges::find(request.targets, identity.variant_of, &targets::Target::name);
    if (identity.scope != targets::Identity::kBuild || whole == request.targets.end()) continue;
    const auto index = whole - request.targets.begin();
    const auto is_milder = [&](const Fitted& file) {
      return build->Assess(file.model, request.settings).findings.size() <
             file.assessments[index].findings.size();
    };
    if (result.assessments[index].verdict != targets::Verdict::kFull &&
        (is_milder(result) || is_milder(input)))
      targets.emplace(identity.name, identity.variant_of);
  }
}

void Leads::AddSlowedTargets(const Fitted& input, const Fitted& result, const Job& job) {
  if (job.request.targets.size() == 1 || job.journal.changes() == 0) return;
  // The default targets seldom need each other's forms, so they get a trial only on a sign of that.
  const bool may_pay = !job.request.options.targets().empty() || Needs(job, kNeedsFewerTargets);
  for (size_t index = 0; index < result.assessments.size(); ++index) {
    const targets::Assessment& before = input.assessments[index];
    if (may_pay ||
        (before.is_right() &&
         IsWorthOwnResult(result.assessments[index].cost.gpu_seconds, before.cost.gpu_seconds)))
      slowed.emplace(job.request.targets[index]->name());
  }
}

void Leads::Apply(FlagSet chosen, Options& options) const {
  for (const Flag* flag : Members(chosen)) flag->apply(options, *this);
}

std::vector<std::string> Leads::Words(FlagSet chosen) const {
  std::vector<std::string> words;
  for (const Flag* flag : Members(chosen))
    absl::c_move(WordsOf(*flag, *this), std::back_inserter(words));
  return words;
}

std::vector<std::string> Leads::Phrases(FlagSet chosen) const {
  std::vector<std::string> phrases;
  for (const Flag* flag : Members(chosen)) {
    phrases.push_back(absl::StrCat((flag->traits & kLeftOut) != 0 ? "without " : "with ",
                                   absl::StrJoin(WordsOf(*flag, *this), " "), flag->caveat));
  }
  return phrases;
}

std::vector<std::string> Effects(FlagSet flags) {
  std::vector<std::string> effects;
  for (const Flag* flag : Members(flags))
    effects.push_back(absl::StrCat(flag->words, " ", flag->effect));
  return effects;
}

}  // namespace litefit::advice
