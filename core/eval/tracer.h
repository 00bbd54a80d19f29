#pragma once

#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "core/ops/reader.h"

namespace litefit::eval {

// Makes the readers of a region of a graph, each once.
class Tracer {
 public:
  // Gives the reader of a value at the region's edge, and nothing for any other. Every other value
  // that is reached must be a constant or the result of a supported op.
  using Edge = std::function<std::optional<ops::Reader>(Value value)>;

  // Gives the reader that stands for an op's own.
  using Wrap = std::function<ops::Reader(ops::Reader reader)>;

  explicit Tracer(Edge edge, Wrap wrap = std::identity())
      : edge_(std::move(edge)), wrap_(std::move(wrap)) {}

  // Valid for as long as the tracer lives and the graph is unchanged.
  const ops::Reader& Read(Value value);

 private:
  Edge edge_;
  Wrap wrap_;
  std::map<TensorId, ops::Reader> readers_;
};

}  // namespace litefit::eval
