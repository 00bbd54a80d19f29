// Elementwise ops broadcast by themselves, and until one has to, they work on less.
//
//   ADD(scores, NEG(TILE(mask[1,1,1,T], [1,1,T,1])))  =>  ADD(scores, NEG(mask))

#include <algorithm>
#include <utility>
#include <vector>

#include "core/rewrites/layout.h"

namespace litefit::rewrites {
namespace {

Candidate SkipTile(const Node& tile, Builder& b, const Request& /*request*/) {
  constexpr size_t kMaxOps = 64;
  const Value small = tile.input(0);
  const Value large = tile.output();
  if (!large.is_static() || ir::Broadcast(small.shape(), large.shape()) != large.shape())
    return Decline("it is no broadcast");
  // By the old value, each with its form that is not tiled yet.
  std::vector<std::pair<Value, Value>> narrowed = {{large, small}};
  std::vector<Node> seen;
  const auto narrow = [&](Value value) {
    const auto known = std::ranges::find(narrowed, value, &std::pair<Value, Value>::first);
    return known == narrowed.end() ? value : known->second;
  };
  for (size_t next = 0; next < narrowed.size(); ++next) {
    const Value old = narrowed[next].first;
    if (old.is_graph_output()) return Decline("the whole is returned");
    for (const Node& user : old.users()) {
      if (absl::c_linear_search(seen, user)) continue;
      seen.push_back(user);
      if (!IsPointwise(user.code()) || !ops::IsUnderstood(user) || seen.size() > kMaxOps)
        return Decline("an op needs the whole");
      Values operands = BroadcastOperands(b, user);
      for (Value& operand : operands) operand = narrow(operand);
      const Value result = RebuildPointwise(b, user, operands);
      RETURN_IF_ERROR(b.status());
      if (result.shape() == user.output().shape()) {
        b.Replace(user.output(), result);
      } else {
        narrowed.emplace_back(user.output(), result);
      }
    }
  }
  return NewOutputs();
}

}  // namespace

extern const Rewrite kSkipTile = {
    {"skip-tile", "Leaves a broadcast to the last elementwise op that can do it."},
    AnyOf<kTile>,
    SkipTile,
    kCleansUp};

}  // namespace litefit::rewrites
