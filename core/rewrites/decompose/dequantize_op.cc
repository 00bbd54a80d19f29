// Under --dequantize, an 8-bit op that has no GPU form gets those of its float twin.
//
//   L2_NORMALIZATION(x: i8)  =>  QUANTIZE(L2_NORMALIZATION(DEQUANTIZE(x)))
//
// An input or output of 16 or 32 bits keeps its type, and is converted by plain arithmetic.
//
//   DEQUANTIZE(x: i16)  =>  MUL(CAST(x), scale)

#include <cmath>
#include <cstdint>

#include "core/rewrites/float_form.h"
#include "litefit/v1/options.pb.h"

namespace litefit::rewrites {
namespace {

Candidate DequantizeOp(const Node& node, Builder& b, const Request& request) {
  if (!request.options.dequantize() || !HasFloatForm(node))
    return Decline("it is to stay quantised");
  Values results = FloatForm(node, b, [&](Value x) { return b.Emit(kDequantize, {x}); });
  for (size_t slot = 0; slot < results.size(); ++slot) {
    const Value was = node.output(slot);
    if (IsQuantizedActivation(was))
      results[slot] = b.EmitAs(was.tensor(), kQuantize, {results[slot]});
  }
  return results;
}

bool IsWide(Value x) {
  return (x.type() == Type::kI16 || x.type() == Type::kI32) && x.is_quantized() &&
         x.tensor().quantization->per_tensor() && !x.is_constant();
}

Value Real(Value x, Builder& b) {
  if (!IsWide(x)) return x.type() == Type::kF32 ? x : b.Emit(kDequantize, {x});
  if (x.producer().code() == kQuantize && x.producer().input(0).type() == Type::kF32)
    return x.producer().input(0);
  const Quantization& scaling = *x.tensor().quantization;
  const auto zero = static_cast<double>(scaling.zero_points[0]);
  const Value steps = b.Cast(x, Type::kF32);
  return b.Emit((zero == 0 ? steps : b.Emit(steps - zero)) * scaling.scales[0]);
}

Value Stored(Value real, const Tensor& like, const Request& request, Builder& b) {
  const Quantization& scaling = *like.quantization;
  const auto zero = static_cast<double>(scaling.zero_points[0]);
  // In two factors, since fp16 may hold neither the scale nor its inverse.
  const double root = 1 / std::sqrt(scaling.scales[0]);
  Value steps = b.Emit(kRound, {b.Emit(real * root * root)});
  if (zero != 0) steps = b.Emit(steps + zero);
  // fp16 would round the top of int16 up, and out of the type.
  const double top = request.settings.fp16 ? 32752 : INT16_MAX;
  if (like.type == Type::kI16) steps = b.Clamp(steps, INT16_MIN, top);
  return b.EmitAs(like, kCast, {steps});
}

Candidate ConvertPort(const Node& node, Builder& b, const Request& request) {
  const Value x = node.input(0);
  const Value y = node.output();
  if (!request.options.dequantize() ||
      !((IsWide(x) && x.is_graph_input()) || (IsWide(y) && y.is_graph_output())))
    return Decline("it is to stay as it is");
  const Value real = Real(x, b);
  if (y.type() == Type::kF32) return real;
  return IsWide(y) ? Stored(real, y.tensor(), request, b) : b.EmitAs(y.tensor(), kQuantize, {real});
}

}  // namespace

extern const Rewrite kDequantizeOp = {kDequantizeLabel, AnyOp, DequantizeOp,
                                      Repairs<rules::kTensorType>(AnyRule)};
extern const Rewrite kDequantizePort = {
    kDequantizeLabel, AnyOf<kQuantize, kDequantize>, ConvertPort,
    Repairs<rules::kTensorType, rules::kInt16AsIntegers>(IsGeneral)};

}  // namespace litefit::rewrites
