#include "core/engine/fingerprint.h"

#include <algorithm>
#include <bit>
#include <variant>

#include "absl/strings/str_cat.h"
#include "core/engine/rewrite.h"

namespace litefit::engine {
namespace {

constexpr size_t kMaxReaders = 4;
constexpr size_t kMaxConstantBytes = 256;

void Append(std::string& key, std::initializer_list<int64_t> numbers) {
  key.append(reinterpret_cast<const char*>(numbers.begin()), numbers.size() * sizeof(int64_t));
}

void AppendTensor(std::string& key, Value value) {
  Append(key, {static_cast<int64_t>(value.type()), value.rank(), value.is_constant(),
               value.is_quantized(), value.is_graph_input(), value.is_graph_output()});
  for (const int64_t dim : value.shape()) Append(key, {dim});
  const ir::Tensor& tensor = value.tensor();
  Append(key, {reinterpret_cast<intptr_t>(tensor.quantization.get()), std::ssize(tensor.data)});
  const absl::string_view data = tensor.data.view();
  if (data.size() <= kMaxConstantBytes) absl::StrAppend(&key, data);
  if (data.size() > kMaxConstantBytes) Append(key, {reinterpret_cast<intptr_t>(data.data())});
}

void AppendReaders(std::string& key, const ir::Graph& graph, Value value) {
  if (!value) return;
  const absl::Span<const ir::OpId> readers = graph.consumers(value.id());
  Append(key, {std::min<int64_t>(std::ssize(readers), kMaxReaders + 1)});
  if (readers.size() > kMaxReaders) return;
  for (const ir::OpId id : readers) {
    Append(key, {static_cast<int64_t>(graph.op(id).code)});
    AppendTensor(key, Node(graph, id).output());
  }
}

}  // namespace

std::string Fingerprint(const Node& node) {
  std::string key;
  Append(key, {static_cast<int64_t>(node.code()), node.op().version});
  for (const auto& [name, value] : node.attributes().entries()) {
    key += name;
    if (const auto* number = std::get_if<int64_t>(&value)) Append(key, {*number});
    if (const auto* real = std::get_if<double>(&value))
      Append(key, {std::bit_cast<int64_t>(*real)});
  }
  for (const Value& input : node.inputs()) {
    AppendTensor(key, input);
    if (input.is_constant()) continue;
    Append(key, {static_cast<int64_t>(input.producer().code())});
    AppendTensor(key, input.producer().input(0));
  }
  for (const Value& output : node.outputs()) {
    AppendTensor(key, output);
    AppendReaders(key, node.graph(), output);
  }
  return key;
}

}  // namespace litefit::engine
