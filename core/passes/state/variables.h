#pragma once

// Resource variables: VAR_HANDLE names one, and READ_VARIABLE and ASSIGN_VARIABLE use the handle.

#include <string>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "core/analysis/call_graph.h"
#include "core/ir/names.h"

namespace litefit::passes {

// A container and a shared name. Every subgraph means the same variable by it.
using VariableKey = std::pair<std::string, std::string>;

struct Variable {
  VariableKey key;
  // Each by subgraph, and then in the order in which they run.
  std::vector<analysis::OpRef> reads;
  // The writes of init subgraphs, and the rest.
  std::vector<analysis::OpRef> initializations;
  std::vector<analysis::OpRef> writes;
  // Its handle goes somewhere that we cannot follow, so the lists may be incomplete.
  bool escapes = false;

  std::string name() const;
};

// In order of first appearance. An edit that replaces ops makes the result stale.
std::vector<Variable> FindVariables(const ir::Model& model);

// The VAR_HANDLE behind a well-formed READ_VARIABLE or ASSIGN_VARIABLE; else nothing.
Node HandleOf(const Node& access);
VariableKey KeyOf(const Node& handle);

// The tensor that the init subgraph leaves in the variable. Nothing if there is none, or if several
// subgraphs initialise it or one may show it different values.
Value InitialValue(const ir::Model& model, const Variable& variable);

// The first few names, quoted, for a message.
std::string ListNames(absl::Span<const std::string> names);

// Removes handles that nothing uses, then init subgraphs with nothing left to do, and their calls.
void RemoveLeftovers(ir::Model& model);

}  // namespace litefit::passes
