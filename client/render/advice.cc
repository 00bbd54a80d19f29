#include "client/render/advice.h"

#include <algorithm>
#include <filesystem>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/render/words.h"

namespace litefit::render {
namespace {

constexpr int kBriefChanges = 4;

std::string ShellWord(const std::string& word) {
  const bool plain = std::ranges::all_of(
      word, [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("%+,-./:=@_", c); });
  if (plain && !word.empty()) return word;
  return absl::StrCat("'", absl::StrReplaceAll(word, {{"'", R"('\'')"}}), "'");
}

// A suggested flag takes the place of the same one in the user's command.
std::string Command(const v1::Suggestion& suggestion, const Style& style) {
  std::vector<std::string> words;
  for (const std::vector<std::string>& given : style.command) {
    if (!absl::c_linear_search(suggestion.flags(), given.front()))
      std::ranges::transform(given, std::back_inserter(words), ShellWord);
  }
  std::ranges::transform(suggestion.flags(), std::back_inserter(words), ShellWord);
  return absl::StrJoin(words, " ");
}

std::string Promises(const v1::Suggestion& suggestion) {
  return absl::StrJoin(suggestion.promises(), ", ", [](std::string* out, const v1::Promise& one) {
    if (one.has_cost()) {
      return absl::StrAppend(out, one.target(), " takes ", Counted(one.cost().kernels(), "kernel"),
                             " or fewer");
    }
    absl::StrAppend(out, one.target(), " ends ", Name(one.verdict()));
    if (one.verdict() != v1::VERDICT_PARTIAL) return;
    absl::StrAppend(out, " (", GpuShare(one.verdict(), one.gpu_work_share()), " of the work)");
  });
}

Advice Say(absl::string_view lead, const v1::Suggestion& suggestion, const Style& style) {
  Advice advice = {.outcome = absl::StrCat(lead, Promises(suggestion), " with",
                                           style.command.empty() ? " these flags" : " this command",
                                           suggestion.lossy() ? ", which is lossy:" : ":"),
                   .command = Command(suggestion, style),
                   .effects = {suggestion.effects().begin(), suggestion.effects().end()}};
  for (int shown = 0; const v1::InterfaceChange& change : suggestion.interface_changes()) {
    if (shown++ == kBriefChanges && !style.verbose) {
      advice.effects.push_back(absl::StrCat(
          "And ", Counted(suggestion.interface_changes_size() - kBriefChanges, "more change"),
          "."));
      break;
    }
    advice.effects.push_back(absl::StrCat("'", change.name(), "': ", Describe(change)));
  }
  return advice;
}

// The user's command, with a place for each target's name in the output's.
Advice SayOwnResults(const v1::Report& report, const Style& style) {
  v1::Suggestion each;
  each.add_flags("-o");
  each.add_flags("gpu.{target}.tflite");
  for (const std::vector<std::string>& given : style.command) {
    if (given.front() != "-o" && given.front() != "--out-dir") continue;
    std::filesystem::path path = given.back();
    each.set_flags(0, given.front());
    if (given.front() == "--out-dir") {
      each.set_flags(1, path / "{target}");
    } else if (path.has_extension()) {
      each.set_flags(1, path.replace_extension(".{target}" + path.extension().string()));
    }
  }
  const auto gain = [&](std::string* out, const v1::Promise& own) {
    for (const v1::TargetReport& shared : report.targets()) {
      if (shared.target() != own.target()) continue;
      absl::StrAppend(out, own.target(), " (estimated ", Time(shared.after().cost().gpu_seconds()),
                      ", against ", Time(own.cost().gpu_seconds()), ")");
    }
  };
  return {.outcome = absl::StrCat("One file for all is slower than its own for ",
                                  absl::StrJoin(report.own_results(), " and ", gain),
                                  ". This gives one for each target:"),
          .command = Command(each, style)};
}

}  // namespace

std::vector<Advice> CollectAdvice(const v1::Report& report, const Style& style) {
  const v1::Suggestion& suggestion = report.suggestion();
  std::vector<Advice> all;
  if (!suggestion.flags().empty()) all.push_back(Say("In a trial, ", suggestion, style));
  for (const v1::Suggestion& single : suggestion.single_targets())
    all.push_back(Say("If the app uses one runtime alone, ", single, style));
  if (report.has_faster()) all.push_back(Say("In a trial, ", report.faster(), style));
  if (!report.own_results().empty()) all.push_back(SayOwnResults(report, style));
  return all;
}

}  // namespace litefit::render
