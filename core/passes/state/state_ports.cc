#include "core/passes/state/state_ports.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/strings/ascii.h"
#include "core/base/text.h"

namespace litefit::passes {
namespace {

constexpr absl::string_view kFlag = "--state-as-io";

std::string StartsAt(const v1::StateVariable& entry) {
  if (entry.initial_value().empty()) return "has no initial value";
  if (entry.initial_value_size() > 1) return "starts at the values in the JSON report";
  return absl::StrCat("starts with every element at ", entry.initial_value(0));
}

}  // namespace

void NamePorts(absl::string_view variable, absl::flat_hash_set<std::string>& taken, State& state) {
  constexpr size_t kMaxLength = 96;
  std::string stem(variable.substr(0, kMaxLength));
  std::ranges::replace_if(stem, std::not_fn(absl::ascii_isalnum), '_');
  if (stem.empty() || absl::ascii_isdigit(stem.front())) stem.insert(0, "state");
  state.tensor.name = stem;
  for (size_t n = taken.size();
       taken.contains(state.input_name()) || taken.contains(state.output_name()); ++n) {
    state.tensor.name = absl::StrCat(stem, "_", n);
  }
  taken.insert({state.input_name(), state.output_name()});
}

void RecordPorts(absl::string_view variable, const State& state, v1::StateVariable entry,
                 Journal& journal) {
  entry.set_variable(Printable(variable));
  entry.set_input(state.input_name());
  entry.set_output(state.output_name());
  entry.set_type(TypeAndShape(state.tensor));
  journal.InterfaceChanged(kFlag, entry.input(), "", entry.type(),
                           absl::StrCat("An input for the variable ", Quoted(variable), ", which ",
                                        StartsAt(entry), "."));
  journal.InterfaceChanged(
      kFlag, entry.output(), "", entry.type(),
      absl::StrCat("An output; feed it to ", entry.input(), " on the next call."));
  journal.Record(
      [entry = std::move(entry)](v1::Report& report) { *report.add_state_variables() = entry; });
}

}  // namespace litefit::passes
