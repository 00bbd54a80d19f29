// No GPU runtime has variables, and one that only the init subgraph writes need not be one.
//
//   init: ASSIGN_VARIABLE(v, table)   main: GATHER(READ_VARIABLE(v), ids)  =>  GATHER(table, ids)

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/passes/pass.h"
#include "core/passes/state/copies.h"
#include "core/passes/state/normalize.h"
#include "core/passes/state/variables.h"

namespace litefit::passes {
namespace {

constexpr Label kLabel = {"freeze-variables",
                          "Turns variables that only the init subgraph writes into constants."};

bool CanBeRead(Value initial, Value result) {
  return result.type() == initial.type() && (result.tensor().unranked || result.rank() == 0 ||
                                             ir::Compatible(result.shape(), initial.shape()));
}

// Why a variable stays; empty if it can go.
absl::string_view Obstacle(const ir::Model& model, const Variable& variable) {
  if (!variable.writes.empty()) {
    return "the model writes them; --state-as-io makes them inputs and outputs, and "
           "--keep-signature drops the signatures that write";
  }
  if (variable.escapes) return "their handles go where litefit cannot follow";
  if (variable.reads.empty()) return "";
  const Value initial = InitialValue(model, variable);
  if (!initial) return "no one init subgraph gives them a value";
  if (!StoredConstant(initial)) return "their initial values are computed at run time";
  const auto fits = [&](analysis::OpRef read) {
    return CanBeRead(initial, Node(model.graphs[read.graph], read.op).output());
  };
  if (!std::ranges::all_of(variable.reads, fits)) return "they are read as another type or shape";
  return "";
}

// The constant shares its bytes with the init subgraph's.
void ReplaceRead(Value initial, Graph& graph, OpId id) {
  const Op& read = graph.op(id);
  graph.RemoveOp(id);
  Tensor& result = graph.mutable_tensor(read.output());
  if (!graph.IsOutput(read.output())) result.set_shape(initial.shape());
  Tensor constant = StoredConstant(initial).tensor();
  constant.name = absl::StrCat(result.name, "/frozen");
  if (!initial.is_constant()) {
    graph.AddOp({.code = kDequantize,
                 .version = initial.producer().op().version,
                 .inputs = {graph.AddTensor(std::move(constant))},
                 .outputs = {read.output()},
                 .position = read.position,
                 .origin = read.origin});
    return;
  }
  // A variable holds bytes, to which the reader gives their scale.
  constant.quantization = result.quantization;
  if (graph.IsOutput(read.output())) {
    Copies(graph).Add(graph.AddTensor(std::move(constant)), read.output(), read);
  } else {
    constant.name = result.name;
    result = std::move(constant);
  }
}

void Freeze(const Variable& variable, ir::Model& model, Journal& journal) {
  const Value initial = InitialValue(model, variable);
  Cost saved;
  Site site;
  for (const analysis::OpRef read : variable.reads) {
    Graph& graph = model.graphs[read.graph];
    saved -= CostOf({graph, read.op});
    site = SiteOf(graph, read.op);
    ReplaceRead(initial, graph, read.op);
  }
  for (const analysis::OpRef write : variable.initializations)
    model.graphs[write.graph].RemoveOp(write.op);
  journal.Applied(kLabel, site, saved);
}

absl::Status FreezeVariables(ir::Model& model, Job& job) {
  if (!HasVariables(model)) return absl::OkStatus();
  ASSIGN_OR_RETURN(ir::Model frozen, NormalizeVariables(model, job));
  std::map<absl::string_view, std::vector<std::string>> left;
  std::vector<std::string> names;
  for (const Variable& variable : FindVariables(frozen)) {
    RETURN_IF_ERROR(job.monitor.Poll());
    if (const absl::string_view obstacle = Obstacle(frozen, variable); !obstacle.empty()) {
      left[obstacle].push_back(variable.name());
    } else {
      Freeze(variable, frozen, job.journal);
      names.push_back(variable.name());
    }
  }
  for (const auto& [obstacle, variables] : left) {
    job.journal.Skipped(
        kLabel, Decline(absl::StrCat("Still variables: ", ListNames(variables), ": ", obstacle)));
  }
  if (names.empty()) return absl::OkStatus();
  job.journal.Note(kLabel, absl::StrCat("Frozen: ", ListNames(names), "."));
  RemoveLeftovers(frozen);
  model = std::move(frozen);
  return absl::OkStatus();
}

}  // namespace

extern const Pass kFreezeVariables = {{&kLabel}, FreezeVariables, Trigger::kGain};

}  // namespace litefit::passes
