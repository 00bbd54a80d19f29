// Many CPU kernels reject float16 activations, and the interpreter asks them before any GPU.
//
//   MEAN(x: f16)  =>  CAST(MEAN(CAST(x, f32)), f16)

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Value Widened(Value x, Builder& b) {
  if (x.type() != Type::kF16) return x;
  return x.is_constant() ? b.Emit(kDequantize, {x}) : b.Cast(x, Type::kF32);
}

Candidate WidenFloat16(const Node& node, Builder& b, const Request& /*request*/) {
  Values inputs = node.inputs();
  for (Value& input : inputs) input = Widened(input, b);
  Values results = b.EmitAll(node.code(), inputs, node.attributes());
  for (size_t slot = 0; slot < results.size(); ++slot)
    results[slot] = b.Cast(results[slot], node.output(slot).type());
  return results;
}

}  // namespace

extern const Rewrite kWidenFloat16 = {
    {"widen-float16", "Computes in float32 an op whose CPU kernel rejects float16.",
     Fidelity::kRounding},
    AnyOp,
    WidenFloat16,
    Repairs<rules::kFloat16Kernel>()};

}  // namespace litefit::rewrites
