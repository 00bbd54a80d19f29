#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/analysis/bounds.h"
#include "core/ir/names.h"
#include "core/targets/target.h"

namespace litefit::eval {
class ConstantFolder;
}

namespace litefit::v1 {
class Options;
}

namespace litefit::engine {

// What the caller asked for, with every name resolved.
struct Request {
  // Fails for a target, an op or a rewrite that does not exist, and for a range that is none.
  // `options` must outlive the request.
  static absl::StatusOr<Request> From(const v1::Options& options,
                                      const std::vector<std::string>& rewrite_names);

  bool Disables(absl::string_view rewrite) const {
    return std::ranges::count(disabled, rewrite) > 0;
  }
  // Whether some chosen target or bystander claims such ops and cannot run them.
  bool LacksKernel(OpCode code) const;
  // Those of the chosen targets.
  std::vector<const targets::Target*> Fallbacks() const;
  // The tightest of the chosen targets'.
  targets::Limits limits() const;

  // Sets the bounds of the tensors, and assesses.
  std::vector<targets::Assessment> Survey(ir::Model& model) const;
  // One assessment per chosen target, with its cost.
  std::vector<targets::Assessment> Assess(const ir::Model& model) const;

  // The rules that a live op breaks, for one chosen target or over all.
  targets::BrokenRules Inspect(size_t target, const Graph& graph, OpId op) const;
  targets::BrokenRules Inspect(const Graph& graph, OpId op) const;
  bool HasFinding(const Graph& graph, OpId op) const { return !Inspect(graph, op).empty(); }
  // Whether any chosen target leaves a live op on the CPU.
  bool IsRefused(const Graph& graph, OpId op) const;
  // Whether a chosen target scrambles the tensor as it crosses in that direction.
  bool IsMiscopied(Value value, bool to_gpu) const;
  // Whether the target leaves it there, or is known to cut it off from the GPU.
  bool IsOnCpu(size_t target, const Graph& graph, OpId op) const;

  const v1::Options& options;
  std::vector<const targets::Target*> targets;
  // Runtimes that were not chosen, while a round or a shield makes a model safe for them.
  std::vector<const targets::Target*> bystanders;
  targets::Settings settings;
  std::shared_ptr<const analysis::Facts> facts;
  std::vector<std::string> disabled;
  // Computes the constants that rewrites fold. The job sets it.
  eval::ConstantFolder* folder = nullptr;
  // By target, for the one graph that is being rewritten. Empty until its partitions are known.
  std::vector<targets::Stranded> stranded;
};

}  // namespace litefit::engine
