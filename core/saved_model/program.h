#pragma once

#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "core/base/monitor.h"
#include "core/base/status.h"
#include "core/base/tensorflow.pb.h"
#include "core/saved_model/body.h"

namespace litefit::saved_model {

// The error for a graph that TensorFlow could not have written.
template <typename... Parts>
absl::Status Malformed(const Parts&... parts) {
  return BadInput("saved_model.pb is malformed: ", parts...);
}

// A meta graph, indexed by name, and the account of what unfolding its calls takes.
class Program {
 public:
  // `meta_graph` must outlive it.
  Program(const tf::MetaGraph& meta_graph, Monitor& monitor);

  const tf::MetaGraph& meta_graph() const { return meta_graph_; }
  Monitor& monitor() const { return monitor_; }

  // Each is null if there is none.
  const tf::Node* FindNode(absl::string_view name) const;
  const tf::Function* FindFunction(absl::string_view name) const;
  const tf::OpType* FindOpType(absl::string_view op) const;

  // To be called before `node` is copied. Functions that call each other twice unfold
  // exponentially; this refuses them.
  absl::Status SpendOn(const tf::Node& node);
  // The same for the rest of a function: its arguments and results.
  absl::Status SpendOn(const tf::Function& function);
  absl::Status Spend(int64_t bytes);

 private:
  const tf::MetaGraph& meta_graph_;
  Monitor& monitor_;
  absl::flat_hash_map<absl::string_view, const tf::Node*> nodes_;
  absl::flat_hash_map<absl::string_view, const tf::Function*> functions_;
  absl::flat_hash_map<absl::string_view, const tf::OpType*> op_types_;
  int64_t spent_ = 0;
  int64_t limit_;
};

// The value's position among all the outputs of `node`, which is how a graph names it.
absl::StatusOr<int> OutputIndex(const tf::Node& node, const Value& value, const Program& program);

}  // namespace litefit::saved_model
