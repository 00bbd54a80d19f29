#include "core/engine/request.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "litefit/v1/options.pb.h"

namespace litefit::engine {
namespace {

constexpr absl::string_view kAll = "all";

// A dependency's version has a third number, which changes nothing here.
std::string TargetName(absl::string_view typed) {
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(typed, absl::MaxSplits('@', 1));
  if (!absl::StrContains(typed, '@')) return PlainName(typed);
  const std::string release = PlainName(parts.second);
  const std::pair<absl::string_view, absl::string_view> numbers =
      absl::StrSplit(absl::StripPrefix(release, "v"), '.');
  return absl::StrCat(PlainName(parts.first), "@", numbers.first, numbers.second.empty() ? "" : ".",
                      numbers.second);
}

absl::Status UnknownTarget(const std::string& name) {
  const std::string whole = name.substr(0, name.find('@'));
  std::vector<absl::string_view> known;
  std::vector<absl::string_view> releases;
  for (const targets::Target* target : targets::AllTargets()) {
    known.push_back(target->name());
    if (absl::StartsWith(target->name(), whole + "@")) releases.push_back(target->name());
  }
  if (releases.empty()) {
    return BadInput("there is no target ", Quoted(name), "; the targets are ",
                    absl::StrJoin(known, ", "), ", ", kAll);
  }
  return BadInput("there is no release ", Quoted(name), "; the known ones are ",
                  absl::StrJoin(releases, ", "), ". Take the newest that is no newer than yours");
}

absl::StatusOr<std::vector<const targets::Target*>> ChooseTargets(const v1::Options& options) {
  std::vector<std::string> names;
  for (const std::string& list : options.targets()) {
    for (const absl::string_view typed : absl::StrSplit(list, ',', absl::SkipWhitespace()))
      names.push_back(TargetName(typed));
    if (names.empty()) names.push_back(list);
  }
  const auto is_named = [&](absl::string_view name) { return absl::c_linear_search(names, name); };
  const auto is_implied = [&](const targets::Identity& target) {
    return is_named(kAll)
               ? target.scope <= targets::Identity::kBackEnd
               : options.targets().empty() && target.scope == targets::Identity::kRuntime;
  };
  for (const std::string& name : names) {
    if (name != kAll && targets::FindTarget(name) == nullptr) return UnknownTarget(name);
  }
  std::vector<const targets::Target*> chosen;
  for (const targets::Target* target : targets::AllTargets()) {
    if (is_implied(target->identity()) || is_named(target->name())) chosen.push_back(target);
  }
  return chosen;
}

absl::StatusOr<std::string> FindRewrite(absl::string_view typed,
                                        const std::vector<std::string>& known) {
  std::string name = PlainName(typed);
  if (absl::c_linear_search(known, name)) return name;
  const std::vector<std::string> near = NearWords(name, known);
  return BadInput("cannot disable ", Quoted(typed), ": there is no such rewrite; ",
                  near.empty() ? "a report names those that were applied" : "did you mean ",
                  absl::StrJoin(near, ", "), near.empty() ? "" : "?");
}

absl::Status AddRanges(const google::protobuf::RepeatedPtrField<v1::ValueRange>& ranges,
                       absl::string_view flag, absl::flat_hash_map<std::string, Interval>& known) {
  for (const v1::ValueRange& range : ranges) {
    const bool finite = std::isfinite(range.least()) && std::isfinite(range.most());
    if (!finite || range.least() > range.most()) {
      return BadInput(flag, ": the range of ", Quoted(range.name()), ", from ", range.least(),
                      " to ", range.most(), finite ? ", is reversed" : ", is not finite");
    }
    const Interval interval = {range.least(), range.most()};
    Interval& all = known.try_emplace(range.name(), interval).first->second;
    all = Hull(all, interval);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Request> Request::From(const v1::Options& options,
                                      const std::vector<std::string>& rewrite_names) {
  if (!v1::Precision_IsValid(options.precision())) {
    return BadInput("there is no precision ", options.precision());
  }
  if (!v1::GatherStrategy_IsValid(options.gather_strategy())) {
    return BadInput("there is no gather strategy ", options.gather_strategy());
  }
  if (!v1::Verdict_IsValid(options.fail_on()) || options.fail_on() == v1::VERDICT_FULL) {
    return BadInput("fail_on takes PARTIAL, FAILS or WRONG");
  }
  Request request{.options = options};
  ASSIGN_OR_RETURN(request.targets, ChooseTargets(options));
  request.settings.fp16 = options.precision() != v1::PRECISION_FP32;
  for (const std::string& name : options.deny_ops()) {
    const std::optional<OpCode> code =
        ir::ParseOpCode(absl::AsciiStrToUpper(absl::StrReplaceAll(PlainName(name), {{"-", "_"}})));
    if (!code) {
      return BadInput("cannot deny ", Quoted(name), ": it is not a builtin op, such as GATHER");
    }
    request.settings.denied_ops.push_back(*code);
  }
  analysis::Facts facts;
  RETURN_IF_ERROR(AddRanges(options.input_ranges(), "--input-range", facts.inputs));
  RETURN_IF_ERROR(AddRanges(options.ranges().tensors(), "--ranges", facts.measured));
  request.settings.has_ranges = !facts.empty();
  request.settings.has_measured_ranges = !facts.measured.empty();
  request.facts = std::make_shared<const analysis::Facts>(std::move(facts));
  for (const std::string& typed : options.disable()) {
    ASSIGN_OR_RETURN(std::string name, FindRewrite(typed, rewrite_names));
    if (!request.Disables(name)) request.disabled.push_back(std::move(name));
  }
  return request;
}

bool Request::LacksKernel(OpCode code) const {
  const auto lacks_it = [code](const targets::Target* target) { return target->LacksKernel(code); };
  return absl::c_any_of(targets, lacks_it) || absl::c_any_of(bystanders, lacks_it);
}

std::vector<const targets::Target*> Request::Fallbacks() const {
  std::vector<const targets::Target*> fallbacks;
  for (const targets::Target* target : targets) {
    if (const targets::Target* fallback = targets::FindTarget(target->identity().fallback))
      fallbacks.push_back(fallback);
  }
  return fallbacks;
}

targets::Limits Request::limits() const {
  targets::Limits tightest;
  for (const targets::Target* target : targets) {
    const targets::Limits own = target->limits();
    tightest.max_rank = std::min(tightest.max_rank, own.max_rank);
    tightest.weight_channels = std::min(tightest.weight_channels, own.weight_channels);
    tightest.texture_side = std::min(tightest.texture_side, own.texture_side);
    tightest.buffer_bytes = std::min(tightest.buffer_bytes, own.buffer_bytes);
    tightest.shares_ports &= own.shares_ports;
    tightest.resizes_outputs &= own.resizes_outputs;
    tightest.gathers_float16 &= own.gathers_float16;
    tightest.takes_index_inputs &= own.takes_index_inputs;
    tightest.takes_batches &= own.takes_batches;
    tightest.shares_graph_with_cpu &= own.shares_graph_with_cpu;
  }
  return tightest;
}

std::vector<targets::Assessment> Request::Survey(ir::Model& model) const {
  analysis::SetBounds(model, *facts);
  return Assess(model);
}

std::vector<targets::Assessment> Request::Assess(const ir::Model& model) const {
  std::vector<targets::Assessment> assessments;
  assessments.reserve(targets.size());
  for (const targets::Target* target : targets) {
    targets::Assessment& assessment = assessments.emplace_back(target->Assess(model, settings));
    assessment.cost = target->EstimateCost(model, assessment, settings);
  }
  return assessments;
}

targets::BrokenRules Request::Inspect(size_t target, const Graph& graph, OpId op) const {
  return targets[target]->Inspect(graph, op, settings,
                                  stranded.empty() ? nullptr : &stranded[target]);
}

bool Request::IsMiscopied(Value value, bool to_gpu) const {
  if (!value || StoredConstant(value)) return false;
  const Graph& graph = value.graph();
  for (size_t target = 0; target < targets.size(); ++target) {
    if (!targets[target]->Miscopies(value.tensor())) continue;
    const auto on_cpu = [&](const Node& node) {
      return !node || IsOnCpu(target, graph, node.id());
    };
    if (to_gpu ? on_cpu(value.producer())
               : value.is_graph_output() || absl::c_any_of(value.users(), on_cpu))
      return true;
  }
  return false;
}

bool Request::IsOnCpu(size_t target, const Graph& graph, OpId op) const {
  return (!stranded.empty() && stranded[target].contains(graph.op(op).output())) ||
         absl::c_any_of(Inspect(target, graph, op), targets::IsRefusal);
}

targets::BrokenRules Request::Inspect(const Graph& graph, OpId op) const {
  targets::BrokenRules rules;
  for (size_t target = 0; target < targets.size(); ++target) {
    absl::c_copy(Inspect(target, graph, op), std::back_inserter(rules));
  }
  return rules;
}

bool Request::IsRefused(const Graph& graph, OpId op) const {
  return absl::c_any_of(Inspect(graph, op), targets::IsRefusal);
}

}  // namespace litefit::engine
