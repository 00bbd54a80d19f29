#include "client/render/node_data.h"

#include <algorithm>
#include <map>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/render/standing.h"
#include "client/render/tables.h"
#include "client/render/words.h"
#include "core/base/json.h"

namespace litefit::render {
namespace {

// As Model Explorer names a subgraph.
std::string GraphId(const v1::Listing& listing, int index) {
  if (!listing.subgraphs(index).name().empty()) return listing.subgraphs(index).name();
  for (const v1::ListedSignature& signature : listing.signatures()) {
    if (signature.subgraph() == index && !signature.key().empty()) return signature.key();
  }
  return index == 0 ? "main" : absl::StrCat("subgraph_", index);
}

const Standing* StandingAt(const v1::Assessment& assessment, int subgraph, size_t op) {
  const bool placed =
      subgraph < assessment.placement_size() && op < assessment.placement(subgraph).size();
  return StandingOf(placed ? assessment.placement(subgraph)[op] : '-');
}

using Causes = std::map<std::string, std::string>;

std::string Entry(const v1::Report& report, const Causes& causes, const v1::ListedOp& op,
                  int subgraph, size_t index) {
  const Standing* worst = kStandings;
  std::vector<std::string> parts;
  std::map<std::string, std::vector<std::string>> targets_by_finding;
  for (const v1::TargetReport& target : report.targets()) {
    const Standing* standing = StandingAt(Latest(target), subgraph, index);
    worst = std::max(worst, standing);
    parts.push_back(absl::StrCat(target.target(), ": ", standing->meaning, "."));
  }
  for (const v1::OpFinding& finding : op.findings())
    targets_by_finding[finding.id()].push_back(finding.target());
  if (targets_by_finding.empty()) parts = {worst->meaning};
  for (const auto& [id, targets] : targets_by_finding) {
    const auto cause = causes.find(id);
    parts.push_back(absl::StrCat(id, " (", absl::StrJoin(targets, ", "), ")",
                                 cause == causes.end() ? "" : ": " + cause->second));
  }
  return absl::StrCat(R"(    ")", index, R"(": {"bgColor": ")", worst->color, R"(", "value": )",
                      JsonString(absl::StrJoin(parts, " ")), "}");
}

}  // namespace

// The id of an op's node is its place in the subgraph.
std::string NodeData(const v1::Report& report) {
  Causes causes;
  for (const v1::TargetReport& target : report.targets()) {
    for (const v1::Finding& finding : Latest(target).findings())
      causes.emplace(finding.id(), finding.cause());
  }
  const v1::Listing& listing = LatestModel(report).listing();
  std::vector<std::string> graphs;
  for (int subgraph = 0; subgraph < listing.subgraphs_size(); ++subgraph) {
    std::vector<std::string> entries;
    for (const v1::ListedOp& op : listing.subgraphs(subgraph).ops())
      entries.push_back(Entry(report, causes, op, subgraph, entries.size()));
    graphs.push_back(absl::StrCat("  ", JsonString(GraphId(listing, subgraph)),
                                  R"(: {"name": "litefit", "results": {)", "\n",
                                  absl::StrJoin(entries, ",\n"), "\n  }}"));
  }
  return absl::StrCat("{\n", absl::StrJoin(graphs, ",\n"), "\n}\n");
}

}  // namespace litefit::render
