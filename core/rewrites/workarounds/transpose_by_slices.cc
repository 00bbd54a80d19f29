// OpenGL has no TRANSPOSE. To deal the rows of a list into p piles, and stack those, moves a factor
// p of the last axis to the front. So a transposition takes one round for each factor of an axis.
//
//   TRANSPOSE(x[A,6])  =>  y = CONCATENATION(x[0::2], x[1::2]); CONCATENATION(y[0::3], y[1::3],
//   y[2::3])

#include <algorithm>
#include <numeric>

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

// For one exchange of two axes.
constexpr int64_t kMaxSlices = 128;

// Its prime factors, with twos paired since that takes no more slices. Empty if one is too large.
Dims Factors(int64_t size) {
  Dims factors;
  for (; size % 4 == 0; size /= 4) factors.push_back(4);
  for (int64_t prime = 2; prime <= kMaxSlices; ++prime) {
    for (; size % prime == 0; size /= prime) factors.push_back(prime);
  }
  return size == 1 ? factors : Dims();
}

int64_t SliceCount(const Dims& factors) {
  return factors.empty() ? kHuge : std::reduce(factors.begin(), factors.end());
}

// [outer, first, second, inner] to [outer, second, first, inner]
Value Exchange(Value x, int64_t outer, int64_t first, int64_t second, int64_t inner, Builder& b) {
  if (first == 1 || second == 1) return x;
  const bool deals = SliceCount(Factors(second)) <= SliceCount(Factors(first));
  const Dims factors = Factors(deals ? second : first);
  if (SliceCount(factors) > kMaxSlices)
    return b.Fail(DeclineAloud("it would take more than 128 slices"));
  const int64_t rows = first * second;
  for (const int64_t piles : factors) {
    x = b.Reshape(x, {1, outer, rows, inner});
    const int64_t each = rows / piles;
    Values parts;
    for (int64_t pile = 0; pile < piles; ++pile) {
      parts.push_back(
          deals ? b.StridedSlice(x, {0, 0, pile, 0}, {1, 1, piles, 1}, {1, outer, each, inner})
                : b.SliceAxis(x, 2, pile * each, each));
    }
    // The inverse round cuts the list, and lays the parts side by side.
    x = b.Concat(parts, deals ? 2 : 3);
  }
  return x;
}

Candidate Apply(const Node& node, Builder& b, const Request& /*request*/) {
  Value x = node.input(0);
  if (!x.is_static() || x.element_count() == 0) return Decline("its sizes are not fixed");
  ASSIGN_OR_RETURN(const Dims order, ops::ReadPermutation(node));
  Dims sizes = x.shape();
  Dims axes = ir::Iota(order.size());
  for (size_t place = 0, run = 1; place < order.size(); place += run) {
    const size_t from = std::ranges::find(axes, order[place]) - axes.begin();
    for (run = 1; from + run < axes.size() && axes[from + run] == order[place + run];) ++run;
    const DimSpan all = sizes;
    x = Exchange(x, ElementCount(all.first(place)), ElementCount(all.subspan(place, from - place)),
                 ElementCount(all.subspan(from, run)), ElementCount(all.subspan(from + run)), b);
    for (Dims* list : {&sizes, &axes})
      std::rotate(list->data() + place, list->data() + from, list->data() + from + run);
  }
  return b.Reshape(x, node.output().shape());
}

}  // namespace

extern const Rewrite kTransposeBySlices = {
    {"transpose-by-slices", "Transposes with slices and concatenations."},
    AnyOf<kTranspose>,
    Apply,
    Repairs<rules::kNoShader>()};

}  // namespace litefit::rewrites
