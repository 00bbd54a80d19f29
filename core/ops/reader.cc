#include "core/ops/reader.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <memory>
#include <vector>

#include "core/ir/names.h"
#include "core/ops/op_def.h"
#include "core/ops/reader_parts.h"
#include "core/ops/traits.h"

namespace litefit::ops {
namespace {

// Up to here a double holds every integer.
constexpr double kLargestExactInteger = 9007199254740991.0;

// Kernels index by the stored shapes, so those must be the true ones.
bool HasTrueSizes(const Node& node) {
  if (IsReshape(node.code()))
    return ElementCount(node.input(0).sizes()) == ElementCount(node.output().sizes());
  const absl::StatusOr<InferredOutputs> sizes = Infer(node.graph(), node.op(), Sizes::kStored);
  const auto agrees = [](const Inferred& inferred, Value output) {
    return inferred.shape == output.sizes();
  };
  return sizes.ok() && std::ranges::equal(*sizes, node.outputs(), agrees);
}

bool IsReadable(Value value) {
  return !value || (IsNumeric(value.type()) && ElementCount(value.sizes()) < kHuge);
}

constexpr size_t kMaxOperands = std::tuple_size_v<std::remove_cvref_t<Numbers>>;

// SELECT lines a 1-D condition up with the first axis.
Dims BroadcastShape(const Node& node, int slot) {
  Dims shape = node.input(slot).sizes();
  const size_t rank = node.output().sizes().size();
  if (node.code() == kSelect && slot == 0 && shape.size() == 1 && rank > 1) shape.resize(rank, 1);
  return shape;
}

Support FormulaSupport(const Node& node, const OpDef& def) {
  if (node.op().inputs.size() > kMaxOperands) return Support::kNone;
  for (size_t slot = 0; slot < node.op().inputs.size(); ++slot) {
    const Dims& shape = node.output().sizes();
    if (!node.input(slot) || ir::Broadcast(BroadcastShape(node, slot), shape) != shape) {
      return Support::kNone;
    }
  }
  const bool rounds = IsFloat(node.output().type()) && def.formula_rounds;
  return std::min(ScaleSupport(node), rounds ? Support::kRounding : Support::kExact);
}

// Finish, for a run.
bool FinishAll(const Node& node, absl::Span<double> values) {
  const Type type = node.output().type();
  if (!node.has_activation() && !IsInteger(type)) {
    std::array<char, kMaxRun * sizeof(double)> stored;
    ir::StoreNumbers(type, values, stored.data(), 0);
    ir::LoadNumbers(type, stored.data(), 0, values);
    return true;
  }
  return std::ranges::all_of(values, [&](double& value) {
    const Element finished = Finish(node, value);
    value = finished.value_or(0);
    return finished.has_value();
  });
}

// Integer results are truncated by Represent, which also catches a division by zero.
Reader FormulaReader(const Node& node, const OpDef& def, const Sources& inputs) {
  std::vector<Reader> operands;
  int64_t work = 1;
  for (int slot = 0; const Value& input : node.inputs()) {
    operands.push_back(
        BroadcastReader(inputs(input), BroadcastShape(node, slot++), node.output().sizes()));
    work = MoreWork(work, operands.back().work);
  }
  const auto run = [node, operands, apply = def.formula](int64_t first, absl::Span<double> out) {
    std::array<std::array<double, kMaxRun>, kMaxOperands> runs;
    for (size_t slot = 0; slot < kMaxOperands; ++slot) {
      const absl::Span<double> part(runs[slot].data(), out.size());
      if (slot >= operands.size()) std::ranges::fill(part, 0);
      if (slot < operands.size() && !operands[slot].Run(first, part)) return false;
    }
    for (size_t i = 0; i < out.size(); ++i) out[i] = apply({runs[0][i], runs[1][i], runs[2][i]});
    return FinishAll(node, out);
  };
  return {[node, operands = std::move(operands), apply = def.formula](int64_t index) -> Element {
            std::array<double, kMaxOperands> values{};
            for (size_t slot = 0; slot < operands.size(); ++slot) {
              const Element value = operands[slot].at(index);
              if (!value) return std::nullopt;
              values[slot] = *value;
            }
            return Finish(node, apply(values));
          },
          work, run};
}

// What is not chosen may be undefined, as is the bucket of a distance of 0 in a position bias.
Reader ChoiceReader(const Node& node, Reader eager, const Sources& inputs) {
  const auto operand = [&](int slot) {
    return BroadcastReader(inputs(node.input(slot)), BroadcastShape(node, slot),
                           node.output().sizes());
  };
  Reader lazy = {[condition = operand(0), yes = operand(1), no = operand(2)](int64_t index) {
                   const Element holds = condition.at(index);
                   return holds ? (*holds != 0 ? yes : no).at(index) : holds;
                 },
                 eager.work};
  lazy.run = [eager = std::move(eager), lazy](int64_t first, absl::Span<double> out) {
    return eager.Run(first, out) || lazy.Run(first, out);
  };
  return lazy;
}

Support KernelSupport(const Node& node, const OpDef& def) {
  if (def.formula != nullptr) return FormulaSupport(node, def);
  return def.evaluator.support != nullptr ? def.evaluator.support(node) : Support::kNone;
}

Support Closeness(const Node& node) {
  if (!IsUnderstood(node) || !std::ranges::all_of(node.inputs(), IsReadable) ||
      !std::ranges::all_of(node.outputs(), IsReadable) || !HasTrueSizes(node)) {
    return Support::kNone;
  }
  return KernelSupport(node, DefOf(node.code()));
}

Reader KernelReader(const Node& node, const OpDef& def, int slot, const Sources& inputs) {
  if (def.formula == nullptr) return def.evaluator.read(node, slot, inputs);
  Reader reader = FormulaReader(node, def, inputs);
  const bool chooses = node.Is(kSelect, kSelectV2);
  return chooses ? ChoiceReader(node, std::move(reader), inputs) : reader;
}

}  // namespace

bool Reader::Run(int64_t first, absl::Span<double> out) const {
  if (run) return run(first, out);
  return std::ranges::all_of(out, [&](double& value) {
    const Element element = at(first++);
    value = element.value_or(0);
    return element.has_value();
  });
}

Support SupportFor(const Node& node) {
  const Support support = Closeness(node);
  return support == Support::kModelled ? Support::kNone : support;
}

bool CanModel(const Node& node) { return Closeness(node) != Support::kNone; }

Reader Compile(const Node& node, int slot, const Sources& inputs) {
  const OpDef& def = DefOf(node.code());
  const Support support = KernelSupport(node, def);
  if (support == Support::kNone) return {[](int64_t /*index*/) { return Element(); }};
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): it loses track of std::function.
  if (support != Support::kModelled) return KernelReader(node, def, slot, inputs);
  const auto reals = std::make_shared<std::deque<Reader>>();
  const Reader reader = KernelReader(node, def, slot, [&](Value input) -> const Reader& {
    return IsUnscaled(input) ? inputs(input)
                             : reals->emplace_back(RealReader(input, inputs(input)));
  });
  return {[reals, at = reader.at](int64_t index) { return at(index); }, reader.work};
}

std::optional<Reader> ReadConstant(const Tensor& tensor, Pieces* lacked) {
  if (!HasPlainData(tensor) || !IsNumeric(tensor.type)) return std::nullopt;
  const auto run = [type = tensor.type, data = tensor.data, is_missing = tensor.data.is_missing(),
                    lacked,
                    count = ElementCount(tensor.shape)](int64_t first, absl::Span<double> out) {
    if (first < 0 || first + std::ssize(out) > count) return false;
    if (is_missing) {
      const Buffer part = data.Slice(first * ByteWidth(type), out.size() * ByteWidth(type));
      if (lacked != nullptr && part.is_missing()) {
        lacked->push_back(part);
        std::ranges::fill(out, 0);
        return true;
      }
      Prefetch({part});
    }
    ir::LoadNumbers(type, data.place().data(), first, out);
    const auto is_exact = [](double value) { return std::abs(value) <= kLargestExactInteger; };
    return (type != Type::kI64 && type != Type::kU64) || std::ranges::all_of(out, is_exact);
  };
  const auto at = [run](int64_t index) {
    double value = 0;
    return run(index, {&value, 1}) ? Element(value) : std::nullopt;
  };
  return Reader{.at = at, .run = run};
}

Element Represent(Type type, double value) {
  if (type == Type::kF32) return static_cast<float>(value);
  char bytes[sizeof(double)] = {};
  ir::StoreNumber(type, value, bytes, 0);
  const double stored = ir::LoadNumber(type, bytes, 0);
  if (IsInteger(type) && (stored != std::trunc(value) || std::abs(value) > kLargestExactInteger)) {
    return std::nullopt;
  }
  return stored;
}

}  // namespace litefit::ops
