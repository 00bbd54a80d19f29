#pragma once

#include <deque>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "core/base/tensorflow.pb.h"

namespace litefit::saved_model {

// One output of a node.
struct Value {
  int node = 0;
  // Functions name a port and count within it. If this is empty, `index` counts all the outputs.
  std::string port;
  int index = 0;
};

struct Node {
  // Without its inputs.
  tf::Node message;
  std::vector<Value> inputs;
  // Nodes that must run first. Kept only where TensorFlow 1 control flow depends on them.
  std::vector<int> after;
  // The op was replaced by one with a single output, so values name a port that it lacks.
  bool replaced = false;
  // It comes from a function, so its name need not be unique, nor that of a node of the graph.
  bool in_function = false;
};

// The graph or a function, with its calls inlined.
struct Body {
  // The node whose outputs are the signature's inputs or the function's arguments.
  static constexpr int kArguments = 0;

  std::deque<Node> nodes = {Node()};
  std::vector<Value> results;
};

// Gives the node another op with one output, and no attributes. Returns what it was.
tf::Node ReplaceOp(Node& node, const char* op);

// The node's op, without the "Ref" that TensorFlow 1 control flow has for a variable.
absl::string_view OldControlOp(const tf::Node& node);

// Each node after those that it reads, apart from the back edges of TensorFlow 1 loops.
std::vector<int> AllInOrder(const Body& body);

// The same, for only the nodes that the results need.
std::vector<int> NeededInOrder(const Body& body);

}  // namespace litefit::saved_model
