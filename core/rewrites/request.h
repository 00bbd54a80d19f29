#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/ir/model.h"
#include "core/targets/target.h"

namespace litefit::v1 {
class Options;
}

namespace litefit::rewrites {

// What the caller asked for, with every name resolved.
struct Request {
  // Fails for a target or an op that does not exist. `options` must outlive the request.
  static absl::StatusOr<Request> From(const v1::Options& options);

  // One assessment per chosen target.
  std::vector<targets::Assessment> Assess(const ir::Model& model) const;

  // The rules that a live op breaks, over all chosen targets.
  targets::BrokenRules Inspect(const ir::Graph& graph, ir::OpId op) const;
  bool HasFinding(const ir::Graph& graph, ir::OpId op) const { return !Inspect(graph, op).empty(); }
  // Whether any chosen target leaves a live op on the CPU.
  bool IsRefused(const ir::Graph& graph, ir::OpId op) const;

  const v1::Options& options;
  std::vector<const targets::Target*> targets;
  targets::Settings settings;
};

}  // namespace litefit::rewrites
