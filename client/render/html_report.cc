#include "client/render/html_report.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "client/render/advice.h"
#include "client/render/costs.h"
#include "client/render/html_style.h"
#include "client/render/issues.h"
#include "client/render/markup.h"
#include "client/render/op_picture.h"
#include "client/render/tables.h"
#include "client/render/words.h"

namespace litefit::render {
namespace {

class HtmlWriter {
 public:
  HtmlWriter(const v1::Report& report, const Style& style, Markup& page)
      : report_(report), style_(style), page_(page) {}

  void Write() {
    Head();
    for (const v1::Part& result : report_.results()) {
      page_.Add("<header><h1>The result for {}</h1><p class=\"quiet\">{}</p></header>\n",
                result.name(), SizeSummary(result.report()));
      HtmlWriter(result.report(), style_, page_).File();
    }
    if (report_.results().empty()) File();
    page_.Add("<footer>litefit {}</footer>\n</body>\n</html>\n", report_.litefit_version());
  }

 private:
  void File() {
    if (!report_.parts().empty()) Suggestions();
    for (const v1::Part& part : report_.parts()) {
      page_.Add("<header><h1>{}</h1><p class=\"quiet\">{}</p></header>\n", part.name(),
                SizeSummary(part.report()));
      HtmlWriter(part.report(), style_, page_).Model();
    }
    if (report_.parts().empty()) Model();
  }

  void Model() {
    if (const std::string wins = CpuWins(report_); !wins.empty())
      page_.Add("<p><b>{}</b></p>\n", wins);
    for (const v1::TargetReport& target : report_.targets()) Target(target);
    DrawLegend(report_, page_);
    Suggestions();
    Findings();
    for (const Table& table : ChangeTables(report_)) Section(table);
    if (!report_.rewrites().empty()) InputFindings();
    Section(InterfaceTable(LatestModel(report_)));
    Section(ByteTable(report_));
    if (style_.verbose) {
      for (const Table& table : ListingTables(report_)) Listing(table);
    }
  }

  void Suggestions() {
    for (int index = 0; const Advice& advice : CollectAdvice(report_, style_)) {
      if (index++ == 0) page_.Add("<h2>Advice</h2>\n");
      page_.Add(R"(<div class="card issue"><p>{}</p><p><code><b>{}</b></code></p>)", advice.outcome,
                advice.command);
      for (const std::string& effect : advice.effects) page_.Add("<p>{}</p>", effect);
      page_.Add("</div>\n");
    }
  }

  void Head() {
    const std::string title = style_.title.empty() ? "litefit report" : style_.title;
    page_.Add(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{}</title>
<style>)",
              title);
    page_.Add(kStyleSheet);
    page_.Add("</style>\n</head>\n<body>\n<header><h1>{}</h1><p class=\"quiet\">{}</p></header>\n",
              title, SizeSummary(report_));
  }

  void Target(const v1::TargetReport& target) {
    page_.Add(R"(<section class="card"><h3>{} <span class="quiet">{}</span></h3>)", target.target(),
              target.runtime_version());
    if (const std::string costs = Costs(target); !costs.empty()) page_.Add("<p>{}</p>", costs);
    if (target.has_fallback()) page_.Add("<p>{}</p>", OnFallback(target));
    page_.Add(R"(<div class="sides">)");
    Side(target.target(), target.has_after() ? "Before" : "", target.before(), report_.input());
    if (target.has_after()) Side(target.target(), "After", target.after(), report_.output());
    page_.Add("</div></section>\n");
  }

  void Side(const std::string& target, absl::string_view when, const v1::Assessment& assessment,
            const v1::ModelSummary& model) {
    const v1::Verdict verdict = assessment.verdict();
    page_.Add(R"(<div class="{}"><p class="when">{}</p><p><b class="badge {}">{}</b>)",
              verdict == v1::VERDICT_FAILS ? "failed" : "", when, Name(verdict), Name(verdict));
    page_.Add(R"({} of the work, {} of {} on the GPU <span class="quiet">&nbsp;{}</span></p>)",
              GpuShare(assessment), Number(assessment.gpu_ops()),
              Counted(assessment.total_ops(), "op"), Remark(assessment));
    DrawOps(target, assessment, model, std::max(report_.input().ops(), report_.output().ops()),
            page_);
    page_.Add("</div>\n");
  }

  void Findings() {
    const std::vector<Issue> issues = CollectIssues(report_, Moment::kLatest);
    absl::string_view heading;
    const auto head = [&](v1::Severity kind) {
      if (std::exchange(heading, Consequence(kind)) != Consequence(kind))
        page_.Add("<h2>{}</h2>\n", heading);
    };
    for (const Issue& issue : issues) {
      head(issue.first().severity());
      Explain(issue);
    }
    for (const std::string& warning : report_.warnings()) {
      head(v1::SEVERITY_WARNING);
      page_.Add(R"(<div class="card issue"><b class="badge warning">warning</b>{}</div>)", warning);
    }
  }

  void InputFindings() {
    const std::vector<Issue> issues = CollectIssues(report_, Moment::kBefore);
    if (issues.empty()) return;
    page_.Add("<details open><summary><h2>Findings in the input</h2></summary>\n");
    for (const Issue& issue : issues) Explain(issue);
    page_.Add("</details>\n");
  }

  void Explain(const Issue& issue) {
    const v1::Finding& finding = issue.first();
    const absl::string_view severity = Name(finding.severity());
    page_.Add(R"(<div class="card issue"><p><b class="badge {}">{}</b><b>{}</b>)",
              issue.is_consequence() ? "cut" : severity, severity, finding.id());
    for (const Issue::Extent& extent : issue.extents) {
      page_.Add(R"( &emsp;<code>{}</code> <span class="quiet">on {}</span>)", extent.ops,
                extent.targets);
    }
    page_.Add("</p><p>{}</p>", issue.Cause());
    for (const Issue::Remedy& remedy : issue.remedies) {
      page_.Add("<p><b>{}:</b> {}</p>", issue.Title(remedy), remedy.text);
    }
    Occurrences(issue);
    page_.Add("</div>\n");
  }

  void Occurrences(const Issue& issue) {
    Table table = {.columns = {"place", "operands", "result"}};
    for (const v1::Finding* finding : issue.findings) {
      for (const v1::Occurrence& at : finding->occurrences()) {
        table.rows.push_back({{Place(at.subgraph(), at.op_index()) + " " + finding->op(),
                               Operands(at), at.outputs().empty() ? "" : at.outputs(0).name()}});
      }
    }
    page_.Add(R"(<details class="listing scroll"><summary>Where it first occurs</summary>)");
    Show(table);
    page_.Add("</details>");
  }

  void Section(const Table& table) {
    if (table.rows.empty()) return;
    page_.Add(R"(<h2>{}</h2><div class="card scroll">)", table.title);
    Show(table);
    page_.Add("</div>\n");
  }

  void Listing(const Table& table) {
    page_.Add(R"(<details><summary><h2>{}</h2></summary><div class="card scroll listing">)",
              table.title);
    Show(table);
    page_.Add("</div></details>\n");
  }

  void Show(const Table& table) {
    page_.Add("<table><tr>");
    for (const std::string& column : table.columns) page_.Add("<th>{}</th>", column);
    page_.Add("</tr>\n");
    for (const Table::Row& row : table.rows) {
      page_.Add("<tr>");
      for (const std::string& cell : row.cells) page_.Add("<td>{}</td>", cell);
      page_.Add("</tr>\n");
      if (row.notes.empty() && row.details.empty()) continue;
      page_.Add(R"(<tr class="notes"><td colspan="{}">)", Number(std::ssize(table.columns)));
      for (const std::string& note : row.notes) page_.Add("<p>{}</p>", note);
      for (const std::string& detail : row.details) page_.Add(R"(<p class="quiet">{}</p>)", detail);
      page_.Add("</td></tr>\n");
    }
    page_.Add("</table>");
  }

  const v1::Report& report_;
  const Style& style_;
  Markup& page_;
};

}  // namespace

std::string HtmlReport(const v1::Report& report, const Style& style) {
  Markup page;
  HtmlWriter(report, style, page).Write();
  return std::move(page).Finish();
}

}  // namespace litefit::render
