// No GPU gathers from a table of 4-bit or 2-bit values, but one looks its rows up, provided that
// the table is a matrix with a scale for every row.
//
//   EMBEDDING_LOOKUP(ids, table[V,A,B] with one scale)
//       =>  RESHAPE(EMBEDDING_LOOKUP(ids, table[V,A*B] with V scales))

#include <memory>

#include "core/rewrites/gather/normal_form.h"

namespace litefit::rewrites {
namespace {

Candidate RepeatScales(const Node& node, Builder& b, const Request& /*request*/) {
  const Gather gather = Gather::Of(node);
  Tensor table = gather.table.tensor();
  if (!table.constant || table.sparsity || !table.quantization || table.quantization->opaque ||
      (table.type != Type::kI4 && table.type != Type::kI2) || !table.is_static()) {
    return Decline("the table is not a packed constant");
  }
  const int64_t rows = gather.row_count();
  if (table.quantization->per_tensor()) {
    RETURN_IF_ERROR(b.Reserve(rows * int64_t{sizeof(float) + sizeof(int64_t)}));
    table.quantization = std::make_shared<Quantization>(
        Quantization{std::vector(rows, table.quantization->scales[0]),
                     std::vector(rows, table.quantization->zero_points[0])});
  } else if (table.rank() == 2 || table.quantization->axis != 0) {
    return Decline("the scales need no repeating");
  }
  table.set_shape({rows, ElementCount(gather.inner())});
  table.extras = nullptr;
  const Value found = b.Rebuild(node, {gather.indices, b.Constant(std::move(table))});
  return Regroup(found, gather.result.shape(), b);
}

}  // namespace

extern const Rewrite kRepeatLookupScales = {
    {"repeat-lookup-scales", "Gives each row of a packed embedding table its own scale."},
    AnyOf<kEmbeddingLookup>,
    RepeatScales,
    Repairs<rules::kLookupTable, rules::kLookupOperands>(IsGeneral)};

}  // namespace litefit::rewrites
