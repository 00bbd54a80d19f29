#include "core/engine/fingerprint.h"

#include <algorithm>
#include <cmath>
#include <variant>

#include "core/analysis/range.h"
#include "core/ir/names.h"

namespace litefit::engine {
namespace {

constexpr size_t kMaxReaders = 4;
// No more of a constant is read.
constexpr size_t kMaxBytes = 64 << 10;

size_t OfConstant(const Tensor& tensor) {
  const Buffer& data = tensor.data;
  const bool weights = IsFloat(tensor.type) || tensor.quantization != nullptr;
  if (!weights || ElementCount(tensor.shape) == 1)
    return absl::HashOf(data.Slice(0, kMaxBytes).view());
  if (data.size() > kMaxBytes) return absl::HashOf(data.Slice(0, Buffer::kTellingBytes).view());
  const Interval range = analysis::StoredInterval(tensor).value_or(Interval());
  return absl::HashOf(range.nan, range.magnitude() > kLargestHalf, range.least == range.most);
}

size_t OfTensor(Value value) {
  const Tensor& tensor = value.tensor();
  size_t print = absl::HashOf(tensor.type, tensor.shape, tensor.constant, value.is_graph_input(),
                              value.is_graph_output());
  if (const Quantization* scaling = tensor.quantization.get()) {
    print = With(print, absl::MakeConstSpan(scaling->scales).subspan(0, kMaxBytes / sizeof(float)),
                 HasZeroPoint(tensor), scaling->axis);
  }
  if (tensor.bounds && !tensor.bounds->open && tensor.bounds->peak > kLargestHalf) {
    print = With(print, std::ilogb(tensor.bounds->peak), tensor.bounds->reached);
  }
  return tensor.constant ? With(print, OfConstant(tensor)) : print;
}

size_t OfReaders(Value value) {
  if (!value) return 0;
  const absl::Span<const OpId> readers = value.graph().consumers(value.id());
  size_t print = std::min(readers.size(), kMaxReaders + 1);
  if (readers.size() > kMaxReaders) return print;
  for (const OpId id : readers) {
    const Node reader(value.graph(), id);
    print = With(print, reader.code(), OfTensor(reader.output()));
  }
  return print;
}

}  // namespace

size_t Fingerprint(const Node& node) {
  size_t print = absl::HashOf(node.code(), node.op().version, node.attributes());
  for (const Value& input : node.inputs()) {
    print = With(print, OfTensor(input));
    if (const Node maker = input.producer())
      print = With(print, maker.code(), OfTensor(maker.input(0)));
  }
  for (const Value& output : node.outputs())
    print = With(print, OfTensor(output), OfReaders(output));
  return print;
}

}  // namespace litefit::engine
