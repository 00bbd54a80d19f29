#include "client/render/text_report.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/render/advice.h"
#include "client/render/costs.h"
#include "client/render/issues.h"
#include "client/render/tables.h"
#include "client/render/text_page.h"
#include "client/render/words.h"

namespace litefit::render {
namespace {

// A short report explains this many issues, and only names the rest.
constexpr int kBriefIssues = 4;
constexpr size_t kBriefNotes = 2;
constexpr size_t kBriefNameBytes = 40;
constexpr size_t kBriefPlacesBytes = 150;

// An issue's lines start under its first, after the severity.
constexpr absl::string_view kIssueIndent = "           ";

Ink InkOf(v1::Verdict verdict) {
  if (verdict == v1::VERDICT_FULL) return Ink::kGreen;
  return verdict == v1::VERDICT_PARTIAL ? Ink::kYellow : Ink::kRed;
}

TextPage::Cell VerdictCell(const v1::Assessment& assessment) {
  return {std::string(Name(assessment.verdict())), InkOf(assessment.verdict())};
}

std::string Split(const v1::Assessment& assessment) {
  return absl::StrCat(Number(assessment.gpu_ops()), "/", Number(assessment.total_ops()));
}

// Converters pile up scopes in front of a name, so its end says the most.
std::string NameEnd(const std::string& name) {
  if (name.size() <= kBriefNameBytes) return name;
  size_t start = name.size() - kBriefNameBytes;
  while (start < name.size() && (name[start] & 0xc0) == 0x80) ++start;
  return "..." + name.substr(start);
}

class TextWriter {
 public:
  TextWriter(const v1::Report& report, const Style& style, TextPage& page)
      : report_(report), style_(style), verbose_(style.verbose), page_(page) {}

  void Write() {
    if (const std::string wins = CpuWins(report_); !wins.empty())
      page_.Paragraph({""}, wins, Ink::kYellow);
    Verdicts();
    for (const v1::Part& result : report_.results()) {
      Heading("== The result for " + result.name());
      TextWriter(result.report(), style_, page_).Write();
    }
    if (!report_.results().empty()) return;
    Suggestions();
    for (const v1::Part& part : report_.parts()) {
      Heading("== " + part.name());
      TextWriter(part.report(), style_, page_).Write();
    }
    if (report_.parts().empty()) {
      Details();
    } else {
      Heading("== In all");
    }
    Closing();
  }

 private:
  void Details() {
    const std::vector<Issue> issues = CollectIssues(report_, Moment::kLatest);
    Blockers(issues);
    for (const Table& table : ChangeTables(report_)) Show(table);
    Warnings(issues);
    if (verbose_) {
      Show(InterfaceTable(LatestModel(report_)));
      Show(ByteTable(report_));
      for (const Table& table : ListingTables(report_)) Show(table);
    }
  }

  void Verdicts() {
    std::vector<TextPage::Row> rows;
    for (const v1::TargetReport& target : report_.targets()) {
      const v1::Assessment& latest = Latest(target);
      TextPage::Row row = {{target.target(), Ink::kBold}, VerdictCell(target.before())};
      if (target.has_after()) row.insert(row.end(), {{"->"}, VerdictCell(latest)});
      row.push_back({Change(GpuShare(target.before()), GpuShare(latest)) + " of the work"});
      row.push_back({Change(Split(target.before()), Split(latest)) + " ops on the GPU" +
                     (target.from_source() ? ", from source" : "")});
      if (const std::string note = Remark(latest); !note.empty()) row.push_back({note});
      rows.push_back(std::move(row));
    }
    const std::vector<size_t> widths = TextPage::Widths(rows);
    for (int index = 0; const TextPage::Row& row : rows) {
      page_.Line(row, widths);
      const v1::TargetReport& target = report_.targets(index++);
      if (const std::string costs = Costs(target); !costs.empty())
        page_.Line({{""}, {costs}}, {widths.front(), 0});
      if (target.has_fallback())
        page_.Line({{""}, {OnFallback(target), InkOf(Latest(target.fallback()).verdict())}},
                   {widths.front(), 0});
    }
  }

  void Suggestions() {
    for (int index = 0; const Advice& advice : CollectAdvice(report_, style_)) {
      index++ == 0 ? Heading("Advice") : page_.Gap();
      page_.Paragraph({"  "}, advice.outcome);
      page_.Line({{"    " + advice.command, Ink::kBold}});
      for (const std::string& effect : advice.effects) page_.Paragraph({"  - "}, effect);
    }
  }

  void Heading(const std::string& title) {
    page_.Gap();
    page_.Line({{title, Ink::kBold}});
  }

  void Indented(const std::string& text, Ink ink = Ink::kPlain) {
    page_.Paragraph({std::string(kIssueIndent)}, text, ink);
  }

  void Headline(const Issue& issue, const std::string& where) {
    const v1::Severity severity = issue.first().severity();
    page_.Paragraph({absl::StrFormat("  %-9s", Name(severity)),
                     severity > v1::SEVERITY_REFUSED ? Ink::kRed : Ink::kYellow},
                    absl::StrCat(issue.first().id(), ": ", where), Ink::kBold);
  }

  void Explain(const Issue& issue) {
    Headline(issue, Describe(issue.extents));
    Indented(issue.Cause());
    for (const Issue::Remedy& remedy : issue.remedies)
      Indented(issue.Title(remedy) + ": " + remedy.text);
    for (const v1::Finding* finding : issue.findings) {
      for (const v1::Occurrence& at : finding->occurrences()) {
        if (at.op_index() < 0) continue;
        const std::string name = at.outputs().empty() ? "" : at.outputs(0).name();
        Indented(absl::StrCat("At ", Place(at.subgraph(), at.op_index()), ": ", Operands(at), " '",
                              verbose_ ? name : NameEnd(name), "'"),
                 Ink::kDim);
        if (!verbose_) return;
      }
    }
  }

  void Blockers(const std::vector<Issue>& issues) {
    int shown = 0;
    v1::Severity kind = v1::SEVERITY_WARNING;
    for (const Issue& issue : issues) {
      if (issue.first().severity() == v1::SEVERITY_WARNING) continue;
      blocked_ = true;
      if (shown++ == 0) page_.Gap();
      if (std::exchange(kind, issue.first().severity()) != issue.first().severity())
        page_.Line({{std::string(Consequence(kind)), Ink::kBold}});
      if (verbose_ || (shown <= kBriefIssues && !issue.is_consequence())) {
        Explain(issue);
      } else {
        const std::string where = Describe(issue.extents);
        Headline(issue, where.size() <= kBriefPlacesBytes ? where : Describe(issue.counts));
        shortened_ |= !issue.is_consequence();
      }
    }
  }

  void Warnings(const std::vector<Issue>& issues) {
    const auto is_warning = [](const Issue& issue) {
      return issue.first().severity() == v1::SEVERITY_WARNING;
    };
    if (report_.warnings().empty() && std::ranges::none_of(issues, is_warning)) return;
    Heading("Warnings");
    for (const Issue& issue : issues) {
      if (is_warning(issue)) Explain(issue);
    }
    for (const std::string& warning : report_.warnings()) {
      page_.Paragraph({"  warning  ", Ink::kYellow}, warning);
    }
  }

  void Show(const Table& table) {
    if (table.rows.empty()) return;
    const size_t shown = std::min(table.rows.size(), verbose_ ? SIZE_MAX : table.brief_rows);
    std::vector<TextPage::Row> lines(shown + 1);
    for (const std::string& column : table.columns) lines[0].push_back({column, Ink::kDim});
    lines[0][0] = {table.title, Ink::kBold};
    for (size_t index = 0; index < shown; ++index) {
      TextPage::Row& line = lines[index + 1];
      for (const std::string& cell : table.rows[index].cells) line.push_back({cell});
      line[0].text.insert(0, "  ");
    }

    const std::vector<size_t> widths = TextPage::Widths(lines);
    page_.Gap();
    page_.Line(lines[0], widths);
    for (size_t index = 0; index < shown; ++index) {
      page_.Line(lines[index + 1], widths);
      if (verbose_) Notes(table.rows[index].details);
      Notes(table.rows[index].notes);
    }
    LeaveOut(table.rows.size() - shown, "  ");
  }

  void Notes(const std::vector<std::string>& notes) {
    const size_t shown = std::min(notes.size(), verbose_ ? SIZE_MAX : kBriefNotes);
    for (size_t index = 0; index < shown; ++index) page_.Paragraph({"    "}, notes[index]);
    LeaveOut(notes.size() - shown, "    ");
  }

  void LeaveOut(size_t count, absl::string_view indent) {
    if (count == 0) return;
    page_.Line({{absl::StrCat(indent, "and ", count, " more"), Ink::kDim}});
    shortened_ = true;
  }

  void Closing() {
    const bool untouched =
        report_.has_output() && report_.rewrites().empty() && report_.interface_changes().empty();
    page_.Gap();
    page_.Paragraph(
        {""},
        absl::StrCat(SizeSummary(report_), ".", untouched ? " Nothing was changed." : "",
                     blocked_ && !report_.has_output()
                         ? " `litefit rewrite` tries its repairs and flags on these."
                         : "",
                     shortened_ ? " --verbose shows more." : ""),
        Ink::kDim);
    if (!verbose_) return;
    for (const v1::TargetReport& target : report_.targets()) {
      page_.Paragraph({""}, absl::StrCat(target.target(), " is ", target.runtime_version(), "."),
                      Ink::kDim);
    }
  }

  const v1::Report& report_;
  const Style& style_;
  const bool verbose_;
  TextPage& page_;
  bool blocked_ = false;
  bool shortened_ = false;
};

}  // namespace

std::string TextReport(const v1::Report& report, const Style& style) {
  TextPage page(style.color);
  TextWriter(report, style, page).Write();
  return std::move(page).Finish();
}

}  // namespace litefit::render
