#include "core/analysis/gather.h"

#include "core/ops/infer.h"
#include "core/ops/options.h"

namespace litefit::analysis {

Gather Gather::Of(const Node& node) {
  const bool lookup = node.code() == kEmbeddingLookup;
  Gather gather{node, node.input(lookup ? 1 : 0), node.input(lookup ? 0 : 1), node.output()};
  if (node.code() == kGatherNd) gather.depth = static_cast<int>(gather.indices.dim(-1));
  if (node.code() == kGather) {
    const int64_t batch_dims = node.option(opt::kBatchDims);
    gather.axis = NormalAxis(node.option(opt::kAxis), gather.table.rank()).value_or(0);
    gather.batch_dims = static_cast<int>(batch_dims + (batch_dims < 0 ? gather.indices.rank() : 0));
  }
  return gather;
}

DimSpan Gather::indexed() const {
  return DimSpan(table.shape()).first(axis + depth).subspan(outer().size());
}

DimSpan Gather::picked() const {
  return DimSpan(result.shape()).first(result.rank() - inner().size()).subspan(outer().size());
}

std::vector<Gather> GathersAt(const Node& node) {
  if (IsGather(node.code())) return {Gather::Of(node)};
  std::vector<Gather> gathers;
  for (const Node& user : node.output().users()) {
    if (!IsGather(user.code()) || !ops::IsUnderstood(user)) continue;
    const Gather gather = Gather::Of(user);
    if (gather.table == node.output()) gathers.push_back(gather);
  }
  return gathers;
}

}  // namespace litefit::analysis
