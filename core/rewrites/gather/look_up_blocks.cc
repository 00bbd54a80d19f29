// No GPU looks rows up in a table with a scale for each block. It does look up the same bytes as
// whole numbers, and the scales are a small table of their own.
//
//   EMBEDDING_LOOKUP(ids, table[V,D] in blocks of B)
//       =>  EMBEDDING_LOOKUP(ids, table with scales of 1)[N,D/B,B] * GATHER(scales[V,D/B], ids)

#include <memory>
#include <vector>

#include "core/rewrites/gather/tables.h"

namespace litefit::rewrites {
namespace {

Candidate LookUpBlocks(const Node& node, Builder& b, const Request& /*request*/) {
  const Gather gather = Gather::Of(node);
  Tensor table = gather.table.tensor();
  if (!table.constant || !table.quantization || table.quantization->block_size == 0 ||
      table.rank() != 2 || (table.type != Type::kI4 && table.type != Type::kI2) ||
      gather.result.type() != Type::kF32)
    return Decline("the table is not a packed matrix with a scale for each block");
  const int64_t rows = table.shape[0];
  const int64_t size = table.quantization->block_size;
  const int64_t blocks = table.shape[1] / size;
  const Tensor stored =
      MakeConstant(Type::kF16, {rows, blocks}, table.data.Part(table.quantization->block_scales));
  if (blocks * size != table.shape[1] || std::ssize(stored.data) < StoredBytes(stored))
    return Decline("its scales do not cover the table");

  // The GPU reads a scale for every row, and the interpreter wants as many zero points.
  RETURN_IF_ERROR(b.Reserve(rows * int64_t{sizeof(float) + sizeof(int64_t)}));
  table.quantization = std::make_shared<Quantization>(
      Quantization{std::vector<float>(rows, 1), std::vector<int64_t>(rows, 0)});
  table.extras = nullptr;
  const Value whole = b.Rebuild(node, {gather.indices, b.Constant(std::move(table))});
  // The interpreters that gather no float16 cannot load the original either.
  const Value scales = GatherHalves({b.Constant(stored), gather.indices}, b);
  const int64_t count = ir::Times(gather.indices.dim(0), blocks);
  const Value scaled =
      b.Emit(kMul, {b.Reshape(whole, {count, size}), b.Reshape(scales, {count, 1})});
  return b.Reshape(scaled, gather.result.shape());
}

}  // namespace

extern const Rewrite kLookUpBlocks = {
    {"look-up-blocks", "Looks up the rows of a blockwise table and their scales apart."},
    AnyOf<kEmbeddingLookup>,
    LookUpBlocks,
    Repairs<rules::kBlockwiseWeights, rules::kLookupTable>(IsGeneral)};

}  // namespace litefit::rewrites
