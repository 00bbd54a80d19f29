#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "core/passes/control/row_list.h"
#include "core/passes/pass.h"

namespace litefit::passes {

// What a tensor of a subgraph stands for, in the graph that the subgraph is written into.
struct Traced {
  // A list gets a value only once it is read.
  Value value;
  std::optional<RowList> rows;
};
using Trace = std::vector<Traced>;

// Where subgraphs are written to, and how much more may be.
class Destination {
 public:
  virtual ~Destination() = default;

  virtual Builder& builder() = 0;
  // Fails once the limit is passed, or the job is to stop.
  virtual absl::Status Spend(int64_t ops) = 0;
  // Writes out a WHILE or an IF.
  virtual absl::StatusOr<Values> Expand(const Node& node, const Values& operands) = 0;

  Value Read(Traced& traced);
};

// Writes the ops of a subgraph into another graph, any number of times. Arithmetic on counters is
// computed. An op whose operands are those of the last run is not written again, and so the runs
// share their weights.
class Replay {
 public:
  Replay(const Graph& source, Destination& destination);

  // Later runs leave out the ops that these outputs do not need, and give nothing for the others.
  // Returns, by input, whether it is read.
  std::vector<bool> Restrict(const std::vector<bool>& outputs);

  // Promises `steps` runs, each on the results of the last. A layer that reads one row of a fixed
  // input in each is then applied to all rows at once.
  void ExpectSteps(int64_t steps) { steps_ = steps; }
  int64_t hoisted_layers() const { return std::ssize(hoisted_); }

  absl::StatusOr<Trace> Run(Trace inputs);

 private:
  struct LastRun {
    Values operands;
    Values results;
  };

  Value Read(Value inner);
  bool IsFixed(Value inner) const;
  std::optional<RowList> RowsOf(Value inner);
  std::optional<RowList> AsListOp(const Node& node);
  Value FromHoisted(const Node& node);
  absl::Status Write(const Node& node);

  const Graph& source_;
  Destination& destination_;
  Builder& b_;
  std::vector<OpId> schedule_;
  // By the source's tensor.
  Trace traced_;
  absl::flat_hash_map<OpId, LastRun> last_runs_;
  absl::flat_hash_map<OpId, Value> hoisted_;
  int64_t steps_ = 0;
};

}  // namespace litefit::passes
