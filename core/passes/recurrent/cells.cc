// All gates share one product with the inputs of all steps, and one with the last output:
//
//   LSTM(x[T], h, c)  =>  z = FULLY_CONNECTED(x, W, bias); for each t:
//                         i, f, g, o = SPLIT(z[t] + FULLY_CONNECTED(h, R)); c = f c + i g; h = o
//                         tanh(c)

#include "core/passes/recurrent/cells.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "core/passes/control/size_limit.h"
#include "core/rewrites/float_form.h"

namespace litefit::passes {
namespace {

// What the CPU's kernel adds to a gate's variance.
constexpr double kVarianceFloor = 1e-8;
constexpr int kAbsent = -1;
// Tensors are [1, 1, rows, units], which every runtime reads rightly.
constexpr int kRowAxis = 2;
constexpr int kUnitAxis = 3;

// Where one direction's operands start. An LSTM has four of each kind, and an RNN one.
struct Slots {
  int weights = 1;
  int state = kAbsent;
  int side_weights = kAbsent;
  int norms = kAbsent;
};

// An LSTM's operands, counted from its first weights.
constexpr int kRecurrentWeights = 4;
constexpr int kPeepholes = 8;
constexpr int kBiases = 11;
constexpr int kProjection = 15;
enum Gate : uint8_t { kInputGate, kForgetGate, kCellGate, kOutputGate };

class Unroller {
 public:
  Unroller(const Node& node, StateValues& states, Builder& b)
      : node_(node), states_(states), b_(b) {}

  Values Run() {
    switch (node_.code()) {
      case kSvdf:
        return {Svdf()};
      case kBidirectionalSequenceLstm:
        return BothWays({1, 35, 40}, {18, 37, 44}, /*side_input=*/39);
      case kBidirectionalSequenceRnn:
        return BothWays({1, 4, 10}, {5, 8, 11}, /*side_input=*/9);
      default:
        return {OneWay(IsLstm() ? Slots{.state = 18, .norms = 20} : Slots{.state = 4}, Real(0), {},
                       /*backwards=*/false)};
    }
  }

 private:
  bool IsLstm() const {
    return node_.Is(kLstm, kUnidirectionalSequenceLstm, kBidirectionalSequenceLstm);
  }
  bool IsQuantized() const { return node_.input(0).type() != Type::kF32; }
  Value Operand(int first, int offset = 0) const {
    return first == kAbsent ? Value() : node_.input(first + offset);
  }

  Value Real(int first, int offset = 0) {
    const Value x = Operand(first, offset);
    if (!x || x.type() == Type::kF32) return x;
    if (!x.is_quantized()) return b_.Fail(Decline("an operand is neither float32 nor quantised"));
    return x.is_constant() ? rewrites::RealConstant(x, b_) : b_.Emit(kDequantize, {x});
  }

  // Under float activations, FULLY_CONNECTED rounds them for 8-bit weights as the fused op does.
  Value Weights(int first, int offset = 0) {
    const Value stored = Operand(first, offset);
    if (stored.tensor().sparsity) return b_.Fail(Decline("its weights are sparse"));
    if (!IsQuantized() && stored.type() == Type::kU8)
      return b_.Fail(Decline("its weights are uint8"));
    return !IsQuantized() && stored.type() == Type::kI8 ? stored : Real(first, offset);
  }

  Value Product(Value x, Value weights, Value bias = {}) {
    const bool asymmetric =
        weights.type() == Type::kI8 && node_.option(opt::kAsymmetricQuantizeInputs);
    return b_.Emit(kFullyConnected, {x, weights, bias},
                   {opt::kKeepNumDims(x.rank() > 2), opt::kAsymmetricQuantizeInputs(asymmetric)});
  }

  Value Clip(Value x, const ir::Option<double>& option) {
    const double limit = node_.option(option);
    return limit > 0 ? b_.Clamp(x, -limit, limit) : x;
  }

  // Keeps x within what a quantised tensor of state can hold.
  Value Saturate(Value x, Value state) {
    if (!rewrites::IsQuantizedActivation(state)) return x;
    const Quantization& scaling = *state.tensor().quantization;
    const double half = std::exp2(BitWidth(state.type()) - 1);
    const auto zero = static_cast<double>(scaling.zero_points[0]);
    return b_.Clamp(x, (-half - zero) * scaling.scales[0], (half - 1 - zero) * scaling.scales[0]);
  }

  Value Activate(Value x) {
    switch (node_.activation()) {
      case ir::Activation::kNone:
        return x;
      case ir::Activation::kRelu:
        return b_.Emit(Relu(x));
      case ir::Activation::kReluN1To1:
        return b_.Clamp(x, -1, 1);
      case ir::Activation::kRelu6:
        return b_.Emit(kRelu6, {x});
      case ir::Activation::kTanh:
        return b_.Emit(Tanh(x));
      default:
        return b_.Fail(Decline("its activation has no plain op"));
    }
  }

  Value& State(Value stored, DimSpan shape) {
    Value& state = states_[stored.id()];
    return state = state ? b_.Reshape(state, shape) : b_.Fail(Decline("its state is no variable"));
  }

  bool IsBatchMajor() const { return node_.input(0).rank() == 3 && !node_.option(opt::kTimeMajor); }
  int64_t Batch() const { return node_.input(0).dim(IsBatchMajor() ? 0 : -2); }
  int64_t Steps() const {
    return node_.input(0).rank() == 3 ? node_.input(0).dim(IsBatchMajor() ? 1 : 0) : 1;
  }

  // Exchanges the batch and the time of a batch-major sequence.
  Value Exchange(Value x, int64_t outer, int64_t inner) {
    if (!IsBatchMajor() || outer == 1 || inner == 1) return x;
    return b_.Transpose(b_.Reshape(x, {1, outer, inner, x.dim(-1)}), {0, 2, 1, 3});
  }

  Value RowsByStep(Value x) {
    return b_.Reshape(Exchange(x, Batch(), Steps()), {1, 1, Steps() * Batch(), x.dim(-1)});
  }

  Value Joined(const Values& constants) {
    if (constants.size() == 1) return constants.front();
    Dims shape = constants.front().shape();
    std::string bytes;
    for (const Value constant : constants) {
      if (shape.empty() || constant.shape() != shape)
        return b_.Fail(Decline("its gates differ in size"));
      if (!b_.Reserve(std::ssize(constant.tensor().data)).ok()) return {};
      absl::StrAppend(&bytes, constant.tensor().data.view());
    }
    shape[0] *= std::ssize(constants);
    return b_.Constant(MakeConstant(Type::kF32, shape, Buffer::Own(std::move(bytes))));
  }

  // The gates' operands, joined if that keeps them constants of the same size.
  struct Layers {
    Values weights, side_weights, recurrent, biases;
  };

  Layers ReadLayers(const Slots& slots, int first_gate, int gates) {
    const int recurrent = slots.weights + (IsLstm() ? kRecurrentWeights : 1);
    const int biases = slots.weights + (IsLstm() ? kBiases : 2);
    Layers layers;
    for (int gate = first_gate; gate < gates; ++gate) {
      layers.weights.push_back(Weights(slots.weights, gate));
      layers.side_weights.push_back(Weights(slots.side_weights, gate));
      layers.recurrent.push_back(Weights(recurrent, gate));
      layers.biases.push_back(Operand(slots.norms, gate) ? Value() : Real(biases, gate));
    }
    const auto lists = {&layers.weights, &layers.side_weights, &layers.recurrent, &layers.biases};
    const auto joins = [](const Values* list) {
      return std::ranges::all_of(*list, [](Value x) { return !x; }) ||
             std::ranges::all_of(
                 *list, [](Value x) { return HasPlainData(x.tensor()) && x.type() == Type::kF32; });
    };
    if (!std::ranges::all_of(lists, joins)) return layers;
    for (Values* list : lists) *list = {list->front() ? Joined(*list) : Value()};
    return layers;
  }

  // What does not depend on the step.
  struct LstmOperands {
    Values peepholes, norms, biases;
    Value projection, projection_bias;
  };

  LstmOperands ReadLstm(const Slots& slots) {
    LstmOperands lstm = {
        .peepholes = {Real(slots.weights, kPeepholes), Real(slots.weights, kPeepholes + 1), Value(),
                      Real(slots.weights, kPeepholes + 2)},
        .projection = Weights(slots.weights, kProjection),
        .projection_bias = Real(slots.weights, kProjection + 1)};
    for (int gate = kInputGate; gate <= kOutputGate; ++gate) {
      lstm.norms.push_back(Real(slots.norms, gate));
      lstm.biases.push_back(lstm.norms.back() ? Real(slots.weights, kBiases + gate) : Value());
    }
    return lstm;
  }

  Value Normalize(Value x) {
    const Value centred = b_.Emit(x - b_.Reduce(kMean, x, {kUnitAxis}));
    const Value variance = b_.Reduce(kMean, b_.Emit(Square(centred)), {kUnitAxis});
    return b_.Emit(centred * Rsqrt(variance + kVarianceFloor));
  }

  // `sums` lacks the input gate where that is 1 less the forget gate.
  Value LstmStep(const LstmOperands& lstm, const Values& sums, Value stored_cell) {
    Value& cell = State(stored_cell, sums.back().shape());
    const auto input_of = [&](Gate gate) {
      Value z = sums[sums.size() - 1 - (kOutputGate - gate)];
      if (lstm.peepholes[gate]) z = b_.Emit(z + cell * lstm.peepholes[gate]);
      if (!lstm.norms[gate]) return z;
      return b_.Emit(Normalize(z) * lstm.norms[gate] + lstm.biases[gate]);
    };
    const Value forget = b_.Emit(kLogistic, {input_of(kForgetGate)});
    const Value admit = sums.size() > kOutputGate ? b_.Emit(kLogistic, {input_of(kInputGate)})
                                                  : b_.Emit(1 - forget);
    const Value fresh = b_.Emit(admit * Activate(input_of(kCellGate)));
    const Value sum = b_.Emit(forget * cell + fresh);
    cell = Saturate(Clip(sum, opt::kCellClip), stored_cell);
    const Value y = b_.Emit(kMul, {b_.Emit(kLogistic, {input_of(kOutputGate)}), Activate(cell)});
    if (!lstm.projection) return y;
    return Clip(Product(y, lstm.projection, lstm.projection_bias), opt::kProjClip);
  }

  Value OneWay(const Slots& slots, Value x, Value side_input, bool backwards) {
    const int first_gate = IsLstm() && !Operand(slots.weights) ? kForgetGate : kInputGate;
    const int gates = IsLstm() ? kOutputGate + 1 : 1;
    const Layers layers = ReadLayers(slots, first_gate, gates);
    const LstmOperands lstm = IsLstm() ? ReadLstm(slots) : LstmOperands();
    const Value rows = RowsByStep(x);
    const Value side_rows = side_input ? RowsByStep(side_input) : Value();
    Values driven;
    for (size_t i = 0; i < layers.weights.size(); ++i) {
      const Value z = Product(rows, layers.weights[i], layers.biases[i]);
      driven.push_back(side_rows ? b_.Emit(z + Product(side_rows, layers.side_weights[i])) : z);
    }
    const Value stored = Operand(slots.state);
    Value y = State(stored, {1, 1, Batch(), layers.recurrent.front().dim(1)});
    Values outputs;
    for (int64_t step = 0; step < Steps() && b_.status().ok(); ++step) {
      const int64_t ops_before = b_.graph().op_count();
      const int64_t first_row = (backwards ? Steps() - 1 - step : step) * Batch();
      Values sums;
      for (size_t i = 0; i < driven.size(); ++i) {
        sums.push_back(b_.Emit(kAdd, {b_.SliceAxis(driven[i], kRowAxis, first_row, Batch()),
                                      Product(y, layers.recurrent[i])}));
      }
      if (std::ssize(sums) < gates - first_gate) {
        sums = b_.EmitAll(kSplit, {b_.Scalar(Type::kI32, kUnitAxis), sums.front()},
                          {opt::kNumSplits(gates - first_gate)});
      }
      if (!b_.status().ok()) return {};
      y = IsLstm() ? LstmStep(lstm, sums, Operand(slots.state, 1)) : Activate(sums.front());
      outputs.push_back(y = Saturate(y, stored));
      const int64_t ops = b_.graph().op_count();
      if (ops + (ops - ops_before) * (Steps() - 1 - step) > kMaxGraphOps) b_.Fail(TooManyOps());
    }
    states_[stored.id()] = y;
    if (backwards) std::ranges::reverse(outputs);
    Dims shape = x.shape();
    if (!b_.status().ok()) return {};
    shape.back() = y.dim(kUnitAxis);
    return b_.Reshape(Exchange(b_.Concat(outputs, kRowAxis), Steps(), Batch()), shape);
  }

  // A side input with no weights of its own is the input of the backward direction.
  Values BothWays(const Slots& forward, const Slots& backward, int side_input) {
    const Value x = Real(0);
    const Value side = Real(side_input);
    const bool is_weighed = static_cast<bool>(Operand(forward.side_weights, IsLstm() ? 1 : 0));
    const Value weighed = is_weighed ? side : Value();
    Values both = {OneWay(forward, x, weighed, /*backwards=*/false),
                   OneWay(backward, side && !is_weighed ? side : x, weighed, /*backwards=*/true)};
    if (!node_.option(opt::kMergeOutputs)) return both;
    return {b_.Concat(both, 2)};
  }

  // Each filter keeps its latest results, and weighs them by age.
  Value Svdf() {
    const Value stored = Operand(4);
    const int64_t filters = Operand(1).dim(0);
    const int64_t ages = Operand(2).dim(1);
    const int64_t units = node_.output().dim(-1);
    Value& memory = State(stored, {1, Batch(), filters, ages});
    const Value newest =
        b_.Reshape(Saturate(Product(Real(0), Weights(1)), stored), {1, Batch(), filters, 1});
    memory = ages == 1 ? newest : b_.Concat({b_.SliceAxis(memory, 3, 1, ages - 1), newest}, 3);
    const Value terms = b_.Reshape(b_.Emit(memory * b_.Lift(Real(2), 4)),
                                   {1, Batch(), units, filters / units * ages});
    Value y = b_.Reshape(b_.Reduce(kSum, terms, {3}), {Batch(), units});
    if (Operand(3)) y = b_.Emit(y + Real(3));
    // The integer kernel leaves the activation to the range of its result.
    return IsQuantized() ? y : Activate(y);
  }

  const Node& node_;
  StateValues& states_;
  Builder& b_;
};

}  // namespace

bool IsRecurrent(OpCode code) {
  return AnyOf<kLstm, kUnidirectionalSequenceLstm, kBidirectionalSequenceLstm, kRnn,
               kUnidirectionalSequenceRnn, kBidirectionalSequenceRnn, kSvdf>(code);
}

absl::StatusOr<Values> UnrollCells(const Node& node, StateValues& states, Builder& b) {
  const auto is_fixed = [](Value x) { return !x || (x.is_static() && x.element_count() > 0); };
  if (!std::ranges::all_of(node.inputs(), is_fixed) ||
      !std::ranges::all_of(node.outputs(), is_fixed))
    return Decline("its sizes are not fixed; --pin-shapes fixes them");
  ASSIGN_OR_RETURN(const ops::InferredOutputs inferred, ops::Infer(node.graph(), node.op()));
  const bool is_sequence = !node.Is(kLstm, kRnn, kSvdf);
  if (inferred.size() != node.op().outputs.size() || inferred[0].shape != node.output().shape() ||
      node.input(0).rank() != (is_sequence ? 3 : 2))
    return Decline("its operands do not fit it");
  Values results = Unroller(node, states, b).Run();
  for (size_t slot = 0; slot < results.size(); ++slot) {
    if (rewrites::IsQuantizedActivation(node.output(slot)))
      results[slot] = b.EmitAs(node.output(slot).tensor(), kQuantize, {results[slot]});
  }
  RETURN_IF_ERROR(b.status());
  return results;
}

}  // namespace litefit::passes
