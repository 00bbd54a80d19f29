// Under --dequantize, an 8-bit op that has no GPU form gets those of its float twin.
//
//   L2_NORMALIZATION(x: i8)  =>  QUANTIZE(L2_NORMALIZATION(DEQUANTIZE(x)))

#include "core/rewrites/float_form.h"
#include "litefit/v1/options.pb.h"

namespace litefit::rewrites {
namespace {

Candidate DequantizeOp(const Node& node, Builder& b, const Request& request) {
  if (!request.options.dequantize() || !HasFloatForm(node))
    return Decline("it is to stay quantised");
  Values results = FloatForm(node, b, [&](Value x) { return b.Emit(OpCode::kDequantize, {x}); });
  for (size_t slot = 0; slot < results.size(); ++slot) {
    const Value was = node.output(slot);
    if (IsQuantizedActivation(was))
      results[slot] = b.EmitAs(was.tensor(), OpCode::kQuantize, {results[slot]});
  }
  return results;
}

}  // namespace

extern const Rewrite kDequantizeOp = {kDequantizeLabel, AnyOp, DequantizeOp};

}  // namespace litefit::rewrites
