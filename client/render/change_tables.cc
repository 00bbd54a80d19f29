#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/render/tables.h"
#include "client/render/words.h"

namespace litefit::render {
namespace {

constexpr size_t kBriefRewrites = 12;
constexpr size_t kBriefSkipped = 3;

// `entry` is an applied or a skipped rewrite.
template <typename Entry>
void AddSites(const Entry& entry, Table::Row& row) {
  if (entry.sites().empty()) return;
  const auto spell = [](std::string* out, const v1::Site& site) {
    absl::StrAppend(out, Place(site.subgraph(), site.op_index()), " (", site.op(), ")");
  };
  row.details.push_back(absl::StrCat("At the input's ", absl::StrJoin(entry.sites(), "; ", spell),
                                     entry.count() > entry.sites_size() ? "; and more." : "."));
}

Table Rewrites(const v1::Report& report) {
  Table table = {"Rewrites", {"rewrite", "values", "checked", "cost"}, {}, kBriefRewrites};
  for (const v1::AppliedRewrite& rewrite : report.rewrites()) {
    Table::Row row = {
        .cells = {Repeated(rewrite.name(), rewrite.count()), std::string(Name(rewrite.fidelity())),
                  std::string(Name(rewrite.check())), Describe(rewrite.cost())},
        .notes = {rewrite.notes().begin(), rewrite.notes().end()},
        .details = {rewrite.summary()}};
    AddSites(rewrite, row);
    table.rows.push_back(std::move(row));
  }
  return table;
}

Table Skipped(const v1::Report& report) {
  Table table = {"Skipped rewrites", {"rewrite", "would cost"}, {}, kBriefSkipped};
  for (const v1::SkippedRewrite& skipped : report.skipped_rewrites()) {
    Table::Row row = {.cells = {Repeated(skipped.name(), skipped.count()),
                                skipped.cost().ByteSizeLong() > 0 ? Describe(skipped.cost()) : ""},
                      .notes = {skipped.reason()}};
    AddSites(skipped, row);
    table.rows.push_back(std::move(row));
  }
  return table;
}

// Equal changes that follow one another share a row.
Table InterfaceChanges(const v1::Report& report) {
  Table table = {"Interface changes", {"name", "flag", "change"}};
  const auto& changes = report.interface_changes();
  for (auto next = changes.begin(); next != changes.end();) {
    const v1::InterfaceChange& first = *next++;
    Table::Row row = {{first.name(), first.flag(), Describe(first)}};
    if (!first.note().empty()) row.notes.push_back(first.note());
    std::vector<std::string> others;
    for (; next != changes.end() && next->flag() == first.flag() && next->note() == first.note() &&
           Describe(*next) == Describe(first);
         ++next) {
      others.push_back(next->name());
    }
    if (!others.empty()) row.notes.push_back("Likewise " + absl::StrJoin(others, ", ") + ".");
    table.rows.push_back(std::move(row));
  }
  return table;
}

std::string InitialValue(const v1::StateVariable& state) {
  if (state.initial_value().empty()) return "unset";
  if (state.initial_value_size() == 1) return absl::StrCat("all ", state.initial_value(0));
  return "see the JSON report";
}

Table StateVariables(const v1::Report& report) {
  Table table = {"State", {"variable", "type", "feed this output", "to this input", "initially"}};
  for (const v1::StateVariable& state : report.state_variables()) {
    table.rows.push_back(
        {{state.variable(), state.type(), state.output(), state.input(), InitialValue(state)}});
  }
  return table;
}

Table BatchSplits(const v1::Report& report) {
  Table table = {"Batch splits", {"inputs", "rows", "chunks run", "peak activations"}};
  for (const v1::BatchSplit& split : report.batch_splits()) {
    table.rows.push_back({{absl::StrJoin(split.inputs(), ", "),
                           absl::StrCat(split.loop() ? "any; here " : "", Number(split.rows())),
                           split.loop() ? "in a loop" : "unrolled",
                           Change(Bytes(split.peak_activation_bytes_before()),
                                  Bytes(split.peak_activation_bytes_after()))}});
  }
  return table;
}

}  // namespace

std::vector<Table> ChangeTables(const v1::Report& report) {
  if (report.has_frozen_graph() && !report.has_input()) return FreezeTables(report.frozen_graph());
  return {Rewrites(report), Skipped(report), InterfaceChanges(report), StateVariables(report),
          BatchSplits(report)};
}

}  // namespace litefit::render
