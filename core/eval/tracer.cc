#include "core/eval/tracer.h"

#include <algorithm>

namespace litefit::eval {

const ops::Reader& Tracer::Read(Value value) {
  if (const auto known = readers_.find(value.id()); known != readers_.end()) return known->second;
  std::optional<ops::Reader> reader = edge_(value);
  if (!reader) reader = ops::ReadConstant(value.tensor());
  if (!reader) {
    const ir::TensorIds& outputs = value.producer().op().outputs;
    const auto slot = static_cast<int>(std::ranges::find(outputs, value.id()) - outputs.begin());
    reader = wrap_(ops::Compile(value.producer(), slot, std::bind_front(&Tracer::Read, this)));
  }
  return readers_[value.id()] = *std::move(reader);
}

}  // namespace litefit::eval
