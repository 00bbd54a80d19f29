#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/render/tables.h"
#include "client/render/words.h"

namespace litefit::render {
namespace {

// Empty for an index that the listing lacks.
const v1::TensorInfo& TensorAt(const v1::Listing& listing, int subgraph, int tensor) {
  if (subgraph < 0 || subgraph >= listing.subgraphs_size() || tensor < 0 ||
      tensor >= listing.subgraphs(subgraph).tensors_size()) {
    return v1::TensorInfo::default_instance();
  }
  return listing.subgraphs(subgraph).tensors(tensor).info();
}

template <typename Indices>
std::string TensorList(const Indices& indices) {
  return absl::StrJoin(indices, ", ", [](std::string* out, int index) {
    out->append(index < 0 ? "none" : absl::StrCat("#", index));
  });
}

int64_t BytesOf(const v1::Listing& listing, const std::string& use) {
  const auto found = std::ranges::find(listing.byte_uses(), use, &v1::ByteUse::use);
  return found == listing.byte_uses().end() ? 0 : found->bytes();
}

// The op's findings for one target, or where it runs if it has none that keeps it off the GPU.
std::string Standing(const v1::TargetReport& target, int subgraph, int index,
                     const v1::ListedOp& op) {
  const auto& placement = Latest(target).placement();
  if (subgraph >= placement.size() || index >= std::ssize(placement[subgraph])) return "";
  const char letter = placement[subgraph][index];
  if (letter == '-') return "not run";
  std::vector<std::string> words;
  if (letter == 'G') words.emplace_back("GPU");
  for (const v1::OpFinding& finding : op.findings()) {
    if (finding.target() == target.target()) words.push_back(finding.id());
  }
  return absl::StrJoin(words, ", ");
}

Table OpTable(const v1::Report& report, int subgraph) {
  const v1::ListedSubgraph& graph = LatestModel(report).listing().subgraphs(subgraph);
  Table table = {absl::StrCat("Ops of subgraph ", subgraph), {"op"}};
  for (const v1::TargetReport& target : report.targets()) table.columns.push_back(target.target());
  table.columns.push_back(absl::StrCat(graph.name(), "(", TensorList(graph.inputs()), ") -> ",
                                       TensorList(graph.outputs())));
  for (int index = 0; index < graph.ops_size(); ++index) {
    const v1::ListedOp& op = graph.ops(index);
    std::vector<std::string>& cells = table.rows.emplace_back().cells;
    cells.push_back(absl::StrCat(index, " ", op.op(),
                                 op.version() == 1 ? "" : absl::StrCat(" v", op.version())));
    for (const v1::TargetReport& target : report.targets()) {
      cells.push_back(Standing(target, subgraph, index, op));
    }
    cells.push_back(absl::StrCat("(", TensorList(op.inputs()), ")",
                                 op.outputs().empty() ? "" : " -> " + TensorList(op.outputs()),
                                 op.options().empty() ? "" : "  {" + op.options() + "}"));
  }
  return table;
}

Table TensorTable(const v1::ListedSubgraph& graph, int subgraph) {
  Table table = {absl::StrCat("Tensors of subgraph ", subgraph), {"tensor", "constant", "name"}};
  for (int index = 0; index < graph.tensors_size(); ++index) {
    const v1::ListedTensor& tensor = graph.tensors(index);
    table.rows.push_back(
        {{absl::StrCat("#", index, " ", TypeAndShape(tensor.info())),
          tensor.info().constant() ? Bytes(tensor.data_bytes()) : "",
          absl::StrCat(tensor.info().name(),
                       tensor.details().empty() ? "" : "  {" + tensor.details() + "}")}});
  }
  return table;
}

}  // namespace

Table InterfaceTable(const v1::ModelSummary& model) {
  Table table = {"Interface", {"signature", "role", "type", "name"}};
  const auto add = [&table](const std::string& key, const char* role, const std::string& name,
                            const v1::TensorInfo& tensor) {
    table.rows.push_back({{key, role, TypeAndShape(tensor), name}});
  };
  const v1::Listing& listing = model.listing();
  for (const v1::ListedSignature& signature : listing.signatures()) {
    const auto add_ports = [&](const char* role, const auto& ports) {
      for (const v1::SignaturePort& port : ports) {
        add(signature.key(), role, port.name(),
            TensorAt(listing, signature.subgraph(), port.tensor()));
      }
    };
    add_ports("input", signature.inputs());
    add_ports("output", signature.outputs());
  }
  if (!listing.signatures().empty()) return table;
  for (const v1::TensorInfo& port : model.inputs()) add("subgraph 0", "input", port.name(), port);
  for (const v1::TensorInfo& port : model.outputs()) add("subgraph 0", "output", port.name(), port);
  return table;
}

Table ByteTable(const v1::Report& report) {
  const v1::Listing& before = report.input().listing();
  const v1::Listing& after = LatestModel(report).listing();
  const auto total = static_cast<double>(std::max<int64_t>(LatestModel(report).size_bytes(), 1));
  Table table = {"Where the bytes go", {"use", "share", "size"}};
  const auto add = [&](const std::string& use) {
    const int64_t bytes = BytesOf(after, use);
    table.rows.push_back({{use, absl::StrFormat("%.1f%%", 100.0 * bytes / total),
                           Change(Bytes(BytesOf(before, use)), Bytes(bytes))}});
  };
  for (const v1::ByteUse& entry : after.byte_uses()) add(entry.use());
  for (const v1::ByteUse& entry : before.byte_uses()) {
    if (BytesOf(after, entry.use()) == 0) add(entry.use());
  }
  return table;
}

std::vector<Table> ListingTables(const v1::Report& report) {
  const v1::Listing& listing = LatestModel(report).listing();
  std::vector<Table> tables;
  for (int subgraph = 0; subgraph < listing.subgraphs_size(); ++subgraph) {
    tables.push_back(OpTable(report, subgraph));
    tables.push_back(TensorTable(listing.subgraphs(subgraph), subgraph));
  }
  return tables;
}

}  // namespace litefit::render
