#include "core/eval/tracer.h"

#include <algorithm>

namespace litefit::eval {

const ops::Reader& Tracer::Read(Value value) {
  if (const auto known = readers_.find(value.id()); known != readers_.end()) return known->second;
  ops::Reader reader = Make(value);
  return readers_.emplace(value.id(), std::move(reader)).first->second;
}

ops::Reader Tracer::Make(Value value) {
  if (std::optional<ops::Reader> given = edge_(value)) return *std::move(given);
  if (std::optional<ops::Reader> constant = ops::ReadConstant(value.tensor()))
    return *std::move(constant);
  const Node producer = value.producer();
  const ir::TensorIds& outputs = producer.op().outputs;
  const auto slot = static_cast<int>(std::ranges::find(outputs, value.id()) - outputs.begin());
  return wrap_(ops::Compile(producer, slot,
                            [this](Value input) -> const ops::Reader& { return Read(input); }));
}

}  // namespace litefit::eval
