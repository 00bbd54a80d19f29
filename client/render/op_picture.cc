#include "client/render/op_picture.h"

#include <algorithm>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/render/standing.h"
#include "client/render/words.h"

namespace litefit::render {
namespace {

// Up to this many ops each is a labelled box. Beyond, each is a square.
constexpr int kMaxLabelledOps = 48;
constexpr int kMaxLargeSquares = 700;
// Beyond this, a square stands for several ops and takes the colour of the worst.
constexpr int kMaxSquares = 8000;

// Empty where the listing lacks it.
const v1::ListedOp& OpAt(const v1::Listing& listing, int subgraph, int index) {
  if (subgraph >= listing.subgraphs_size() || index >= listing.subgraphs(subgraph).ops_size()) {
    return v1::ListedOp::default_instance();
  }
  return listing.subgraphs(subgraph).ops(index);
}

std::string Tooltip(const std::string& target, int index, const v1::ListedOp& op) {
  std::string text = absl::StrCat(index, " ", op.op());
  for (const v1::OpFinding& finding : op.findings()) {
    if (finding.target() == target) absl::StrAppend(&text, ", ", finding.id());
  }
  return text;
}

}  // namespace

void DrawOps(const std::string& target, const v1::Assessment& assessment,
             const v1::ModelSummary& model, int most_ops, Markup& page) {
  const bool labelled = most_ops <= kMaxLabelledOps && model.has_listing();
  const char* const size = most_ops <= kMaxLargeSquares ? "large" : "small";
  const int per_square = (std::max(most_ops, 1) - 1) / kMaxSquares + 1;
  for (int subgraph = 0; subgraph < assessment.placement_size(); ++subgraph) {
    const absl::string_view letters = assessment.placement(subgraph);
    if (assessment.placement_size() > 1) page.Add("<h4>subgraph {}</h4>", absl::StrCat(subgraph));
    page.Add(R"(<div class="ops {}">)", labelled ? "labelled" : size);
    for (int first = 0; first < std::ssize(letters); first += per_square) {
      const absl::string_view run = letters.substr(first, per_square);
      const auto worst = std::ranges::max_element(run, {}, StandingOf);
      const int index = first + static_cast<int>(worst - run.begin());
      const v1::ListedOp& op = OpAt(model.listing(), subgraph, index);
      page.Add(R"(<i class="{}" title="{}">{}</i>)", StandingOf(*worst)->css_class,
               Tooltip(target, index, op), labelled ? op.op() : "");
    }
    page.Add("</div>\n");
  }
  if (per_square > 1) {
    page.Add(R"(<p class="quiet">A square shows the worst of {}.</p>)", Counted(per_square, "op"));
  }
}

void DrawLegend(const v1::Report& report, Markup& page) {
  std::string letters;
  for (const v1::TargetReport& target : report.targets()) {
    for (const std::string& subgraph : target.before().placement()) letters += subgraph;
    for (const std::string& subgraph : target.after().placement()) letters += subgraph;
  }
  page.Add(R"(<p class="legend">)");
  for (const Standing& standing : kStandings) {
    if (!absl::StrContains(letters, standing.letter)) continue;
    page.Add(R"(<span><i class="{}"></i>{}</span>)", standing.css_class, standing.meaning);
  }
  page.Add("</p>\n");
}

}  // namespace litefit::render
