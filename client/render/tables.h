#pragma once

// The parts of a report that text and HTML both show as tables. Nothing here escapes anything.

#include <cstddef>
#include <limits>
#include <string>
#include <vector>

#include "litefit/v1/report.pb.h"

namespace litefit::render {

struct Table {
  struct Row {
    // One for each column.
    std::vector<std::string> cells;
    // Sentences that stand under the row.
    std::vector<std::string> notes;
    // More of them, which a short report leaves out.
    std::vector<std::string> details;
  };

  // It heads the first column in text.
  std::string title;
  std::vector<std::string> columns;
  std::vector<Row> rows;
  // A short report shows no more.
  size_t brief_rows = std::numeric_limits<size_t>::max();
};

// What was done to the model and what was left undone. Some may have no rows.
std::vector<Table> ChangeTables(const v1::Report& report);

// The inputs, outputs and variables of a frozen graph.
std::vector<Table> FreezeTables(const v1::FrozenGraph& graph);

// The inputs and outputs of each signature, or else of the main subgraph.
Table InterfaceTable(const v1::ModelSummary& model);

// Where the bytes go, before and after. No rows without a listing.
Table ByteTable(const v1::Report& report);

// The ops and the tensors of each subgraph of the last model in the report. None without a listing.
std::vector<Table> ListingTables(const v1::Report& report);

inline const v1::ModelSummary& LatestModel(const v1::Report& report) {
  return report.has_output() ? report.output() : report.input();
}

}  // namespace litefit::render
