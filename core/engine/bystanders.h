#pragma once

// The promise that no runtime goes from starting to failing or from right to wrong, and that no
// release stops loading the model. With --target, it holds for the targets' fallbacks alone.

#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/engine/fit.h"
#include "core/engine/request.h"
#include "core/ir/model.h"
#include "core/targets/target.h"

namespace litefit::engine {

class Bystanders {
 public:
  // What a change is for. An old release, and a host that no run has confirmed, yield where nothing
  // else mends a chosen target. To a flag, every host yields too.
  enum Need : uint8_t { kGain, kMend, kFlag };

  // The runtimes that were not chosen and that `start` starts on. Both arguments must outlive it.
  Bystanders(const ir::Model& start, const Request& request) : start_(start), request_(request) {}

  // Those that the chosen targets' verdicts on `end` do not vouch for. Each is a target that finds
  // only new hazards, and never minds an op on the CPU.
  std::vector<const targets::Target*> All(const Fitted& end);

  // Null if none is harmed. `of_chosen` asks only the builds and releases of the chosen targets.
  const targets::Target* FirstHarmed(const Fitted& end, bool of_chosen = false);

  // One that `end` harms, of those that yield to `need`. Null if there is none.
  const targets::Target* FirstToYield(const Fitted& end, Need need);
  // From now on those are no bystanders.
  void Serve(Need need) { need_ = need; }

 private:
  // Null if the model is of no use on the runtime as it is.
  const targets::Target* Of(const targets::Target* runtime);

  const ir::Model& start_;
  const Request& request_;
  Need need_ = kGain;
  absl::flat_hash_map<const targets::Target*, std::unique_ptr<const targets::Target>> known_;
  std::vector<std::unique_ptr<const targets::Target>> loaders_;
};

}  // namespace litefit::engine
