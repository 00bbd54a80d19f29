#pragma once

// One search over flags and targets, each trial of which rewrites the call's input. The suggestion
// and the remedies are both read from those trials, so they cannot disagree.

#include <map>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/advice/flags.h"
#include "core/advice/leftovers.h"
#include "litefit/v1/report.pb.h"

namespace litefit::advice {

// What one rewrite of the call's input left undone.
struct Ending {
  // For each model of the input in turn.
  void Add(const engine::Fitted& result, const engine::Job& job, Leads& leads);

  // By model, then by the name of the target.
  std::vector<std::map<std::string, Leftovers>> models;
};

// Gives the verdicts and the changes of the interface under other options, and adds to the rest.
using Trial = absl::FunctionRef<absl::StatusOr<v1::Report>(const v1::Options&, Ending&, Leads&)>;

// Gives `report` its remedies, and a suggestion if some trial does better. The other arguments are
// those of the run that made it.
absl::Status Advise(const v1::Options& options, const Ending& ending, const Leads& leads,
                    Trial trial, v1::Report& report);

}  // namespace litefit::advice
