// No GPU runtime has complex numbers. A Fourier transform is linear, so its real and imaginary
// parts are products with constants.
//
//   COMPLEX_ABS(RFFT2D(x[F,N]))  =>  hypot(FULLY_CONNECTED(x, cos), FULLY_CONNECTED(x, -sin))
//
// A long one takes two short ones, with N = P * Q, n = Q p + q and k = u + P v:
//
//   X[u,v] = sum over q of  w_Q^(q v) * w_N^(q u) * (sum over p of  w_P^(p u) * x[p,q])

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

#include "core/analysis/half_forms.h"
#include "core/analysis/range.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

// The two matrices for this length take 264 KB.
constexpr int64_t kLongestDirect = 256;
constexpr int64_t kLongest = kLongestDirect * kLongestDirect;
constexpr int kMaxMoves = 16;

struct Complex {
  Value real;
  // Nothing for a real signal.
  Value imaginary;

  template <typename Function>
  Complex Map(const Function& f) const {
    return {f(real), imaginary ? f(imaginary) : Value()};
  }
};

// exp(-2 pi i * row * column / length)
Complex Roots(int64_t rows, int64_t columns, int64_t length, Builder& b) {
  if (!b.Reserve(2 * rows * columns * ByteWidth(Type::kF32)).ok()) return {};
  // Exactly 0 at each half turn.
  const auto sine = [length](int64_t quarters) {
    if (quarters % (2 * length) == 0) return 0.0;
    return std::sin(std::numbers::pi / 2 * static_cast<double>(quarters % (4 * length)) /
                    static_cast<double>(length));
  };
  std::vector<double> real;
  std::vector<double> imaginary;
  for (int64_t i = 0; i < rows * columns; ++i) {
    const int64_t quarters = 4 * (i / columns) * (i % columns);
    real.push_back(sine(quarters + length));
    imaginary.push_back(sine(quarters + 2 * length));
  }
  return {b.Floats({rows, columns}, real), b.Floats({rows, columns}, imaginary)};
}

template <typename Product>
Complex Multiply(const Complex& x, const Complex& w, const Product& times, Builder& b) {
  const Complex part = {times(x.real, w.real), times(x.real, w.imaginary)};
  if (!x.imaginary) return part;
  return {b.Emit(part.real - times(x.imaginary, w.imaginary)),
          b.Emit(part.imaginary + times(x.imaginary, w.real))};
}

// The first `bins` of the transform along the last axis, which zeros extend to `length`.
Complex Direct(const Complex& x, int64_t length, int64_t bins, Builder& b) {
  if (!b.status().ok()) return {};
  const auto times = [&](Value part, Value matrix) {
    return b.Emit(kFullyConnected, {part, matrix, Value()}, {opt::kKeepNumDims(true)});
  };
  return Multiply(x, Roots(bins, x.real.dim(-1), length, b), times, b);
}

Complex Exchanged(const Complex& x, Builder& b) {
  return x.Map([&](Value part) { return b.Transpose(part, {0, 1, 3, 2}); });
}

// Of x[1,1,F,n], with n at most `length`.
Complex Factored(Value x, int64_t length, Builder& b) {
  const int64_t frames = x.dim(2);
  const int64_t q = int64_t{1} << (std::countr_zero(static_cast<uint64_t>(length)) / 2);
  const int64_t p = length / q;
  const int64_t filled = (x.dim(3) + q - 1) / q;
  x = b.PadAxis(x, 3, 0, filled * q - x.dim(3));
  const Complex inner = Direct(Exchanged({b.Reshape(x, {1, frames, filled, q})}, b), p, p, b);
  const Complex turned = Multiply(
      inner, Roots(q, p, length, b),
      [&](Value part, Value roots) { return b.Emit(part * b.Lift(roots, 4)); }, b);
  const int64_t kept = q / 2 + 1;
  return Exchanged(Direct(Exchanged(turned, b), q, kept, b), b).Map([&](Value part) {
    return b.SliceAxis(b.Reshape(part, {1, 1, frames, kept * p}), 3, 0, length / 2 + 1);
  });
}

absl::StatusOr<Complex> Transform(const Node& node, Builder& b) {
  const Value signal = node.input(0);
  if (signal.type() != Type::kF32) return Decline("its data is not float32");
  if (!signal.is_static() || !node.output().is_static())
    return DeclineAloud("its sizes are dynamic; --pin-shapes fixes them");
  const Dims lengths = ReadDims(node.input(1).tensor()).value_or(Dims());
  const auto is_power_of_two = [](int64_t n) {
    return std::has_single_bit(static_cast<uint64_t>(n));
  };
  if (lengths.size() != 2 || !std::ranges::all_of(lengths, is_power_of_two) ||
      signal.element_count() == 0)
    return Decline("the CPU would refuse it");
  if (lengths[0] > kLongestDirect || lengths[1] > kLongest)
    return DeclineAloud("it is larger than 256 by 65,536");
  const int64_t images = ElementCount(DimSpan(signal.shape()).first(signal.rank() - 2));
  const int64_t height = std::min(signal.dim(-2), lengths[0]);
  const int64_t width = std::min(signal.dim(-1), lengths[1]);
  const int64_t bins = lengths[1] / 2 + 1;
  Value x = signal;
  if (height < signal.dim(-2) || width < signal.dim(-1)) {
    x = b.Slice(b.Reshape(x, {1, images, signal.dim(-2), signal.dim(-1)}), {0, 0, 0, 0},
                {1, images, height, width});
  }
  x = b.Reshape(x, {1, 1, images * height, width});
  RETURN_IF_ERROR(b.status());
  Complex y =
      lengths[1] > kLongestDirect ? Factored(x, lengths[1], b) : Direct({x}, lengths[1], bins, b);
  if (lengths[0] == 1) return y;
  y = y.Map([&](Value part) { return b.Reshape(part, {1, images, height, bins}); });
  return Exchanged(Direct(Exchanged(y, b), lengths[0], lengths[0], b), b);
}

Value Power(const Complex& z, Builder& b) { return b.Emit(Square(z.real) + Square(z.imaginary)); }

// In fp16 a square overflows from 256, so the parts are first divided by the larger.
Value Magnitude(const Complex& z, const Request& request, Builder& b) {
  if (!request.settings.fp16) return b.Emit(Sqrt(Power(z, b)));
  const Value larger = b.Emit(Max(Abs(z.real), Abs(z.imaginary)));
  const Value unit = b.Emit(Max(larger, kSmallestNormalHalf));
  const Complex scaled = z.Map([&](Value part) { return b.Emit(part / unit); });
  return b.Emit(Sqrt(Power(scaled, b)) * unit);
}

void ReplaceMagnitude(Value old, const Complex& z, const Request& request, Builder& b) {
  const Node user = old.sole_user();
  if (!analysis::SquaredOperand(user)) {
    b.Replace(old, b.Reshape(Magnitude(z, request, b), old.shape()));
  } else {
    b.Replace(user.output(), b.Reshape(Power(z, b), old.shape()));
  }
}

// `z` has the elements of `old`, in any shape.
absl::Status ReplaceParts(Value old, const Complex& z, int& moves, const Request& request,
                          Builder& b) {
  RETURN_IF_ERROR(b.status());
  if (old.is_graph_output()) return DeclineAloud("the model returns complex numbers");
  for (const Node& user : old.users()) {
    const Value result = user.output();
    if (!ops::IsUnderstood(user) || !result.is_static() || --moves < 0)
      return DeclineAloud("an op that reads its result is not understood");
    if (user.Is(kReal, kImag, kCast) && result.type() == Type::kF32) {
      b.Replace(result, b.Reshape(user.code() == kImag ? z.imaginary : z.real, result.shape()));
    } else if (user.code() == kComplexAbs) {
      if (request.settings.fp16 && !request.settings.has_ranges && analysis::ReachesLog(result)) {
        return DeclineAloud(
            "in fp16 the logarithm of a spectrum overflows, and loses its quiet "
            "bins; --input-range or --precision fp32 allows it",
            kNeedsFp32);
      }
      ReplaceMagnitude(result, z, request, b);
    } else if (ops::IsReshape(user.code())) {
      RETURN_IF_ERROR(ReplaceParts(result, z, moves, request, b));
    } else if (user.Is(kTranspose, kSlice, kStridedSlice)) {
      const Complex moved = z.Map([&](Value part) {
        return b.Emit(user.code(), user.inputs_with(0, b.Reshape(part, old.shape())),
                      user.attributes());
      });
      RETURN_IF_ERROR(ReplaceParts(result, moved, moves, request, b));
    } else {
      return DeclineAloud(
          absl::StrCat(DisplayName(user.op()), " computes with its complex result"));
    }
  }
  return absl::OkStatus();
}

Candidate Apply(const Node& node, Builder& b, const Request& request) {
  ASSIGN_OR_RETURN(const Complex z, Transform(node, b));
  int moves = kMaxMoves;
  RETURN_IF_ERROR(ReplaceParts(node.output(), z, moves, request, b));
  return NewOutputs();
}

}  // namespace

extern const Rewrite kFourierAsProducts = {
    {"fourier-as-products", "Computes the parts of a Fourier transform as products with constants.",
     Fidelity::kRounding},
    AnyOf<kRfft2d>,
    Apply,
    Repairs<rules::kUnsupportedOp>(IsGeneral)};

}  // namespace litefit::rewrites
