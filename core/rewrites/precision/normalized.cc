#include "core/rewrites/precision/normalized.h"

#include <algorithm>
#include <vector>

#include "absl/algorithm/container.h"
#include "core/rewrites/precision/formula.h"

namespace litefit::rewrites {
namespace {

using analysis::Norm;
using analysis::SkipViews;

constexpr int kMaxDepth = 6;
constexpr size_t kMaxValues = 16;

// number * (data, mean, neither) * (the inverse root, or not) * (a constant, or not)
struct Term {
  enum Base : uint8_t { kOne, kData, kMean };

  double number = 1;
  Base base = kOne;
  bool normalised = false;
  Value constant;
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
      terms.push_back({a.number * b.number, std::max(a.base, b.base), a.normalised || b.normalised,
                       a.constant ? a.constant : b.constant});
    }
  }
  return terms;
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
        !ops::IsUnderstood(node) || !LinesUp(node))
      return std::nullopt;
    Terms left = Expand(node.input(0), depth + 1);
    // Under a view, a constant would no longer line up with the result.
    Terms terms = Combine(node, std::move(left), depth);
    if (terms && source != value &&
        absl::c_any_of(*terms, [](const Term& term) { return term.constant; }))
      return std::nullopt;
    return terms;
  }

 private:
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

  Terms Combine(const Node& node, Terms left, int depth) const {
    const Terms minus = {{{.number = -1}}};
    const Terms inverse_root = {{{.normalised = true}}};
    if (node.code() == kNeg) return Product(left, minus);
    if (node.code() == kDiv)
      return IsRoot(node.input(1), /*inverse=*/false) ? Product(left, inverse_root) : std::nullopt;
    if (!left || !node.Is(kAdd, kSub, kMul)) return std::nullopt;
    Terms right = Expand(node.input(1), depth + 1);
    if (node.code() == kMul) return Product(left, right);
    if (node.code() == kSub) right = Product(right, minus);
    if (!right || left->size() + right->size() > 3) return std::nullopt;
    left->insert(left->end(), right->begin(), right->end());
    return left;
  }

  const Norm& norm_;
  const Dims rows_;
};

std::optional<Normalized> AsNormalized(Value result, std::vector<Term> terms, const Norm& norm) {
  std::ranges::sort(terms, {}, &Term::base);
  Normalized found{.result = result};
  absl::Span<const Term> rest = terms;
  if (!rest.empty() && rest.front().base == Term::kOne) {
    const Term& offset = rest.front();
    if (offset.normalised || !offset.constant || offset.number != 1) return std::nullopt;
    found.offset = offset.constant;
    rest.remove_prefix(1);
  }
  if (rest.size() != (norm.mean ? 2 : 1) || rest[0].base != Term::kData || !rest[0].normalised)
    return std::nullopt;
  if (norm.mean && (rest[1].base != Term::kMean || !rest[1].normalised ||
                    rest[1].number != -rest[0].number || rest[1].constant != rest[0].constant)) {
    return std::nullopt;
  }
  found.factor = rest[0].number;
  found.gain = rest[0].constant;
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
    std::optional<Normalized> here =
        terms && value.shape() == norm.shape ? AsNormalized(value, *terms, norm) : std::nullopt;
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
  Value result = Times(b, unit, found.factor);
  if (found.gain) result = b.Emit(result * found.gain);
  if (found.offset) result = b.Emit(result + found.offset);
  b.Replace(found.result, result);
}

}  // namespace litefit::rewrites
