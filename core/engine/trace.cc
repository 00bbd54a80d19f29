#include "core/engine/trace.h"

#include "absl/strings/str_format.h"
#include "litefit/v1/options.pb.h"

namespace litefit::engine {

Trace::Trace(const Request& request) : request_(request), is_wanted_(request.options.dump_ir()) {}

std::string Trace::Describe(const Score& score) const {
  std::string text;
  for (size_t target = 0; const Findings& change : score.by_target) {
    const absl::string_view name = request_.targets[target++]->name();
    for (const auto& [kind, count] : {std::pair("wrong", change.wrong),
                                      {"fatal", change.fatal},
                                      {"refused", change.refused + change.refused_reshapes},
                                      {"warned of", change.warnings}}) {
      if (count != 0) absl::StrAppendFormat(&text, "%+d %s on %s, ", count, kind, name);
    }
  }
  return absl::StrFormat("%scost %+.1f us", text, 1e6 * score.Price());
}

}  // namespace litefit::engine
