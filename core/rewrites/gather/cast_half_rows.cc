// GPU runtimes dequantise float16 only as a constant, but they cast it at any time.
//
//   DEQUANTIZE(GATHER(table: f16, ids))  =>  CAST(GATHER(table, ids), f32)

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate CastHalfRows(const Node& node, Builder& b, const Request& /*request*/) {
  const Value rows = node.input(0);
  if (rows.type() != Type::kF16 || rows.is_constant())
    return Decline("it reads no runtime float16");
  return b.Cast(rows, Type::kF32);
}

}  // namespace

extern const Rewrite kCastHalfRows = {
    {"cast-float16", "Widens float16 values that are made at run time with a CAST."},
    AnyOf<OpCode::kDequantize>,
    CastHalfRows};

}  // namespace litefit::rewrites
