#pragma once

// Formulas whose result fits fp16 though a value on the way may not. Norms are in norms.h.

#include <cstdint>
#include <optional>

#include "core/ir/names.h"

namespace litefit::analysis {

// A formula that goes through exponentials, and ends in the op that it is read from.
struct Exponential {
  enum class Form : uint8_t {
    // LOG(EXP(x) + number), or LOG(EXP(x) + EXP(other))
    kSoftplus,
    // other / (EXP(x) + number)
    kSigmoid,
    // LOG(LOGISTIC(x))
    kLogSigmoid,
    // LOG(SOFTMAX(x))
    kLogSoftmax,
    // LOG(SUM(EXP(x)))
    kLogSumExp,
    // EXP(x) / SUM(EXP(x))
    kSoftmax,
  };

  Form form;
  // The result of the EXP, LOGISTIC or SOFTMAX, in the shape in which the next op reads it.
  Value inner;
  Value x;
  // For kSoftplus, the result of the second EXP.
  Value other;
  double number = 0;
  // The ADD or the SUM, if there is one.
  Node sum;
};

std::optional<Exponential> ReadExponential(const Node& node);

// Whether the op is x - REDUCE_MAX(x). The maximum may have a floor.
bool SubtractsLargest(const Node& node);

// The x of EXP(x), or of a view of that.
Value ExponentOf(Value value);

// The slot of the operand at whose 0 the op has a pole.
std::optional<int> PoleSlot(const Node& node);

// A constant that is added to that operand, or is its floor, to keep it from 0.
struct Epsilon {
  Value kept_from_zero;
  // The least that it becomes on its way to the pole, and what it is there.
  double number = 0;
  double at_pole = 0;
};
std::optional<Epsilon> ReadEpsilon(const Node& pole);

// For a SUM, the op that makes about a mean of its result: by a factor, or by dividing by a count.
Node ShrinkerOf(const Node& sum);

// Whether the value is a magnitude or a power whose weighted sums a LOG is taken of.
bool ReachesLog(Value value);

// Whether the op is one of those from a layer, over the squares of its results, to such a LOG.
bool IsInLogSpectrum(const Node& node);

// For a LOG of a weighted sum of squares, one of the values that are squared.
Value SquaredBeforeLog(const Node& log);

}  // namespace litefit::analysis
