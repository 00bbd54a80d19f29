#pragma once

// The changes of options that advice can name, and which of them a result shows to be worth a
// trial.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/engine/fit.h"
#include "litefit/v1/options.pb.h"

namespace litefit::advice {

// A bit for each flag. The lower is the milder.
using FlagSet = unsigned;

// The flags that a command gains. Any other is one that it leaves out.
FlagSet Added(FlagSet flags);
// Whether one of them says that the model runs on another device.
bool ChangesDevice(FlagSet flags);
bool IsLossy(FlagSet flags);
bool RequiresFullGpu(FlagSet flags);

inline bool IsWorthOwnResult(double shared_seconds, double own_seconds) {
  return shared_seconds >= 1.1 * own_seconds;
}

// What the runs so far have shown to be worth a trial.
struct Leads {
  void Add(const engine::Fitted& result, const engine::Job& job);
  // The builds of chosen runtimes that object to less than the runtime as a whole.
  void AddMilderBuilds(const engine::Fitted& input, const engine::Fitted& result,
                       const engine::Request& request);
  // The targets that may pay for the others' forms.
  void AddSlowedTargets(const engine::Fitted& input, const engine::Fitted& result,
                        const engine::Job& job);

  void Apply(FlagSet chosen, v1::Options& options) const;
  // For a command line, a word each.
  std::vector<std::string> Words(FlagSet chosen) const;
  // For a remedy, such as "with --pin-shapes".
  std::vector<std::string> Phrases(FlagSet chosen) const;

  FlagSet flags = 0;
  // For --keep-signature.
  std::vector<std::string> signatures;
  // Each target that may do better alone, with the chosen one that it would stand in for.
  std::map<std::string, std::string> targets;
  std::set<std::string> slowed;
};

// What each flag means for the app, a sentence each.
std::vector<std::string> Effects(FlagSet flags);

}  // namespace litefit::advice
