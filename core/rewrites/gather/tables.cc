#include "core/rewrites/gather/tables.h"

#include <algorithm>

#include "core/ir/op_traits.h"

namespace litefit::rewrites {
namespace {

Node OnlyUser(Value value) {
  const std::vector<Node> users = value.users();
  return users.size() == 1 && !value.is_graph_output() ? users[0] : Node();
}

}  // namespace

std::vector<Gather> GathersAt(const Node& node) {
  if (IsGather(node.code())) return {Gather::Of(node)};
  std::vector<Gather> gathers;
  for (const Node& user : node.output().users()) {
    if (!IsGather(user.code()) || !user.IsUnderstood()) continue;
    const Gather gather = Gather::Of(user);
    if (gather.table == node.output()) gathers.push_back(gather);
  }
  return gathers;
}

bool HasZeroPoint(const ir::Tensor& tensor) {
  return tensor.quantization && std::ranges::any_of(tensor.quantization->zero_points,
                                                    [](int64_t zero) { return zero != 0; });
}

Node DequantizerOfRows(const Gather& gather) {
  const ir::Tensor& table = gather.table.tensor();
  if (!table.constant || ByteWidth(table.type) != 1) return {};
  if (!table.quantization || !table.quantization->per_tensor()) return {};
  Node user = OnlyUser(gather.result);
  if (user && IsReshape(user.code()) && user.IsUnderstood()) user = OnlyUser(user.output());
  const bool found =
      user && user.Is(OpCode::kDequantize) && SameQuantization(table, user.input(0).tensor());
  return found ? user : Node();
}

}  // namespace litefit::rewrites
