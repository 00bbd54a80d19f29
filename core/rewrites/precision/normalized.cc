#include "core/rewrites/precision/normalized.h"

#include <algorithm>
#include <vector>

#include "absl/algorithm/container.h"
#include "core/rewrites/precision/formula.h"

namespace litefit::rewrites {
namespace {

using analysis::Norm;
using analysis::SkipViews;

constexpr int kMaxDepth = 8;
constexpr size_t kMaxValues = 16;

// number * (data, mean, neither) * (the inverse root, or not) * (a constant, or not)
struct Term {
  enum Base : uint8_t { kOne, kData, kMean };

  double number = 1;
  Base base = kOne;
  bool normalised = false;
  Value constant;
  // How many elements of the data in a row meet each of the constant's. 0 if that is not known.
  int64_t run = 0;
  // Under a view, the constant no longer broadcasts to the result as it is.
  bool is_viewed = false;
};

// A sum of terms. Nothing for a value that is something else.
using Terms = std::optional<std::vector<Term>>;

Terms Product(const Terms& left, const Terms& right) {
  if (!left || !right) return std::nullopt;
  std::vector<Term> terms;
  for (const Term& a : *left) {
    for (const Term& b : *right) {
      if ((a.base != Term::kOne && b.base != Term::kOne) || (a.normalised && b.normalised) ||
          (a.constant && b.constant))
        return std::nullopt;
      Term& term = terms.emplace_back(a.constant ? a : b);
      term.number = a.number * b.number;
      term.base = std::max(a.base, b.base);
      term.normalised = a.normalised || b.normalised;
    }
  }
  return terms;
}

// Whether a broadcast to `result` only repeats each element in a row.
bool RepeatsInRuns(DimSpan operand, DimSpan result) {
  const Dims shape = WithRank(operand, ir::Rank(result));
  return shape.size() == result.size() &&
         std::all_of(std::ranges::mismatch(shape, result).in1, shape.end(),
                     [](int64_t size) { return size == 1; });
}

// The shape in which `count` numbers broadcast to `result`, so that each meets `run` in a row.
std::optional<Dims> Placed(int64_t count, int64_t run, DimSpan result) {
  Dims shape(result.size(), 1);
  for (int axis = 0; axis < ir::Rank(result); ++axis) {
    const int64_t inner = ElementCount(result.subspan(axis + 1));
    if (inner >= run && inner / run < count) shape[axis] = result[axis];
  }
  const auto last =
      std::ranges::find_if(shape.rbegin(), shape.rend(), [](int64_t size) { return size > 1; });
  const bool fits =
      ElementCount(shape) == count && ElementCount(result.last(last - shape.rbegin())) == run;
  return fits ? std::optional(shape) : std::nullopt;
}

class Expander {
 public:
  explicit Expander(const Norm& norm) : norm_(norm), rows_(RowsOf(norm)) {}

  Terms Expand(Value value, int depth = 0) const {
    if (const std::optional<double> number = analysis::UniformValue(value)) {
      return *number == 0 ? std::vector<Term>() : std::vector<Term>{{*number}};
    }
    if (StoredConstant(value)) return {{{.constant = value}}};
    const Value source = SkipViews(value);
    if (source == SkipViews(norm_.data)) return {{{.base = Term::kData}}};
    if (norm_.mean && source == SkipViews(norm_.mean)) return {{{.base = Term::kMean}}};
    if (IsRoot(value, /*inverse=*/true)) return {{{.normalised = true}}};

    const Node node = source.producer();
    if (depth == kMaxDepth || !node || !analysis::IsPlain(node, node.code()) ||
        !ops::IsUnderstood(node) || !(LinesUp(node) || KeepsRuns(node)))
      return std::nullopt;
    Terms terms = Combine(node, depth);
    if (terms && source != value) {
      for (Term& term : *terms) term.is_viewed = true;
    }
    return terms;
  }

 private:
  Terms Operand(const Node& node, int slot, int depth) const {
    const Value operand = node.input(slot);
    Terms terms = Expand(operand, depth + 1);
    if (terms && !terms->empty() && StoredConstant(operand))
      terms->front().run = RunOf(operand, node.output().shape());
    return terms;
  }

  int64_t RunOf(Value constant, const Dims& result) const {
    if (!norm_.has_dense_rows()) return 0;
    const Dims shape = WithRank(constant.shape(), ir::Rank(result));
    int64_t run = 1;
    for (int axis = ir::Rank(result) - 1; axis >= 0 && shape[axis] == 1; --axis)
      run *= result[axis];
    if (Placed(constant.element_count(), run, result) != shape) return 0;
    return run * (ElementCount(norm_.shape) / ElementCount(result));
  }

  // Whether the op's result and operands all have the rows in order, each with a run of elements.
  bool KeepsRuns(const Node& node) const {
    if (!norm_.has_dense_rows() || !node.output().is_static()) return false;
    const int64_t count = node.output().element_count();
    return count > 0 && count % ElementCount(rows_) == 0 &&
           ElementCount(norm_.shape) % count == 0 &&
           absl::c_all_of(node.inputs(), [&](const Value& operand) {
             return StoredConstant(operand) ||
                    RepeatsInRuns(operand.shape(), node.output().shape());
           });
  }

  bool IsRoot(Value value, bool inverse) const {
    return norm_.inverse == inverse && SkipViews(value) == norm_.root.output();
  }

  // Whether each row's numbers meet the elements of that row.
  bool LinesUp(const Node& node) const {
    const Dims& result = node.output().shape();
    const auto is_laid_out = [&](const Dims& shape) {
      return shape == norm_.shape || WithRank(shape, ir::Rank(rows_)) == rows_;
    };
    const bool per_row = ElementCount(result) == ElementCount(rows_) && !is_laid_out(result);
    if (!per_row && !is_laid_out(result)) return false;
    return absl::c_all_of(node.inputs(), [&](const Value& operand) {
      if (StoredConstant(operand)) return !per_row || operand.element_count() == 1;
      return per_row ? operand.shape() == result : is_laid_out(operand.shape());
    });
  }

  Terms Combine(const Node& node, int depth) const {
    Terms left = Operand(node, 0, depth);
    if (node.Is(kTile, kBroadcastTo) && KeepsRuns(node) && !StoredConstant(node.input(0)))
      return left;
    const Terms minus = {{{.number = -1}}};
    const Terms inverse_root = {{{.normalised = true}}};
    if (node.code() == kNeg) return Product(left, minus);
    if (node.code() == kDiv)
      return IsRoot(node.input(1), /*inverse=*/false) ? Product(left, inverse_root) : std::nullopt;
    if (!left || !node.Is(kAdd, kSub, kMul)) return std::nullopt;
    Terms right = Operand(node, 1, depth);
    if (node.code() == kMul) return Product(left, right);
    if (node.code() == kSub) right = Product(right, minus);
    if (!right || left->size() + right->size() > 3) return std::nullopt;
    left->insert(left->end(), right->begin(), right->end());
    return left;
  }

  const Norm& norm_;
  const Dims rows_;
};

bool IsSameConstant(const Term& one, const Term& other) {
  if (one.constant != other.constant) return false;
  return !one.constant || !(one.is_viewed || other.is_viewed) ||
         (one.run > 0 && one.run == other.run);
}

// Nothing if the term has a constant that no shape makes broadcast to `result`.
std::optional<PlacedConstant> ConstantOf(const Term& term, Value result) {
  if (!term.constant || !term.is_viewed)
    return PlacedConstant{term.constant, term.constant.shape()};
  const std::optional<Dims> shape =
      term.run > 0 ? Placed(term.constant.element_count(), term.run, result.shape()) : std::nullopt;
  return shape ? std::optional(PlacedConstant{term.constant, *shape}) : std::nullopt;
}

std::optional<Normalized> AsNormalized(Value result, std::vector<Term> terms, const Norm& norm) {
  std::ranges::sort(terms, {}, &Term::base);
  Normalized found{.result = result};
  absl::Span<const Term> rest = terms;
  if (!rest.empty() && rest.front().base == Term::kOne) {
    const Term& offset = rest.front();
    const std::optional<PlacedConstant> placed = ConstantOf(offset, result);
    if (offset.normalised || !offset.constant || offset.number != 1 || !placed) return std::nullopt;
    found.offset = *placed;
    rest.remove_prefix(1);
  }
  if (rest.size() != (norm.mean ? 2 : 1) || rest[0].base != Term::kData || !rest[0].normalised)
    return std::nullopt;
  const std::optional<PlacedConstant> gain = ConstantOf(rest[0], result);
  if (!gain) return std::nullopt;
  if (norm.mean && (rest[1].base != Term::kMean || !rest[1].normalised ||
                    rest[1].number != -rest[0].number || !IsSameConstant(rest[0], rest[1]))) {
    return std::nullopt;
  }
  found.factor = rest[0].number;
  found.gain = *gain;
  return found;
}

}  // namespace

std::optional<Normalized> FindNormalized(const Norm& norm) {
  const Dims rows = RowsOf(norm);
  const bool mean_fits =
      !norm.mean || norm.subtracts_squares || WithRank(norm.mean.shape(), ir::Rank(rows)) == rows;
  if (!mean_fits || (norm.mean && norm.data.shape() != norm.shape)) return std::nullopt;
  const Expander expander(norm);
  std::vector<Value> values = {norm.root.output()};
  std::optional<Normalized> found;
  for (size_t next = 0; next < values.size(); ++next) {
    const Value value = values[next];
    const Terms terms = next > 0 ? expander.Expand(value) : std::nullopt;
    const bool is_whole =
        value.shape() == norm.shape ||
        (norm.has_dense_rows() && value.element_count() == ElementCount(norm.shape));
    std::optional<Normalized> here =
        terms && is_whole ? AsNormalized(value, *terms, norm) : std::nullopt;
    if (here && !found) {
      found = here;
      continue;
    }
    if (value.is_graph_output() || values.size() > kMaxValues ||
        value.graph().consumers(value.id()).size() > kMaxValues)
      return std::nullopt;
    for (const Node& user : value.users()) {
      if (!absl::c_linear_search(values, user.output())) values.push_back(user.output());
    }
  }
  return found;
}

void ReplaceNormalized(const Normalized& found, Value unit, Builder& b) {
  const auto placed = [&](const PlacedConstant& constant) {
    return b.Reshape(constant.value, constant.shape);
  };
  Value result = Times(b, b.Reshape(unit, found.result.shape()), found.factor);
  if (found.gain.value) result = b.Emit(result * placed(found.gain));
  if (found.offset.value) result = b.Emit(result + placed(found.offset));
  b.Replace(found.result, result);
}

}  // namespace litefit::rewrites
