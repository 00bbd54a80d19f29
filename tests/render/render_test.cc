#include "client/render/render.h"

#include <limits>

#include "absl/strings/str_cat.h"
#include "client/render/words.h"
#include "gmock/gmock.h"
#include "google/protobuf/text_format.h"

namespace litefit::render {
namespace {

using ::google::protobuf::FieldDescriptor;
using ::google::protobuf::Message;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

v1::Report Parsed(const std::string& text) {
  v1::Report report;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &report));
  return report;
}

v1::Report Example() {
  return Parsed(R"pb(
    targets {
      target: "mldrift"
      before { verdict: VERDICT_PARTIAL gpu_ops: 1 total_ops: 2 placement: "RG" }
      after { verdict: VERDICT_FULL gpu_ops: 3 total_ops: 3 placement: "GGG" }
    }
    targets {
      target: "classic"
      before { verdict: VERDICT_WRONG gpu_ops: 2 total_ops: 2 placement: "WG" }
      after {
        verdict: VERDICT_PARTIAL
        total_ops: 3
        placement: "RRC"
        findings {
          id: "no-kernel"
          severity: SEVERITY_REFUSED
          op: "FILL"
          count: 800
          cause: "No kernel."
          remedy: "Avoid it."
          occurrences {
            op_index: 7
            outputs {
              name: "y"
              type: "f32"
              shape: [ -1, 8 ]
            }
          }
        }
        findings {
          id: "no-kernel"
          severity: SEVERITY_REFUSED
          op: "SHAPE"
          count: 1
          cause: "No kernel."
          remedy: "Avoid it."
        }
      }
    }
    rewrites {
      name: "flatten"
      fidelity: FIDELITY_ROUNDING
      check: CHECK_SAMPLE
      count: 2
      cost { ops: 1 bytes_moved: -1500 }
      notes: "Mind the gap."
    }
    skipped_rewrites {
      name: "one-hot"
      count: 1
      reason: "Too slow."
      cost { multiply_adds: 4000 }
    }
    interface_changes { flag: "--narrow-io" name: "ids" before: "i64[6]" after: "i32[6]" }
    interface_changes { flag: "--narrow-io" name: "mask" before: "i64[6]" after: "i32[6]" }
    warnings: "Dead bytes."
    input { ops: 2 size_bytes: 1000 }
    output {
      ops: 3
      size_bytes: 1200
      listing { subgraphs { ops { op: "LISTED" } } }
    }
  )pb");
}

// Sets every field at every depth, so that fields yet to be added are tested too.
void Fill(Message& message, const std::string& text, int number) {
  const auto* fields = message.GetDescriptor();
  const auto* edit = message.GetReflection();
  for (int index = 0; index < fields->field_count(); ++index) {
    const FieldDescriptor* field = fields->field(index);
    if (field->message_type() == v1::Report::descriptor() || field->message_type() == fields)
      continue;
    const bool many = field->is_repeated();
    if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE) {
      Fill(many ? *edit->AddMessage(&message, field) : *edit->MutableMessage(&message, field), text,
           number);
    } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
      many ? edit->AddString(&message, field, text) : edit->SetString(&message, field, text);
    } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT32) {
      many ? edit->AddInt32(&message, field, number) : edit->SetInt32(&message, field, number);
    } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_ENUM && !many) {
      edit->SetEnumValue(&message, field, number);
    }
  }
}

TEST(Json, HasProtoNamesAndZeroValues) {
  EXPECT_THAT(Render(Example(), Format::kJson, {}),
              AllOf(HasSubstr(R"("verdict": "VERDICT_PARTIAL")"), HasSubstr(R"("gpu_ops": 0)"),
                    HasSubstr(R"("findings": [])")));
}

TEST(Text, PutsTheVerdictsFirst) {
  EXPECT_THAT(
      Render(Example(), Format::kText, {}),
      StartsWith(
          "mldrift  PARTIAL  ->  FULL     0% -> 100% of the work  1/2 -> 3/3 ops on the GPU\n"
          "classic  WRONG    ->  PARTIAL  0% of the work          2/2 -> 0/3 ops on the GPU\n"
          "\n"
          "What stays on the CPU\n"
          "  refused  no-kernel: FILL x800, SHAPE on classic\n"
          "           No kernel.\n"
          "           Remedy: Avoid it.\n"));
}

TEST(Text, NamesWhatItDoesNotExplain) {
  v1::Report report = Example();
  for (int index = 0; index < 10; ++index) {
    v1::Finding& finding = *report.mutable_targets(0)->mutable_after()->add_findings();
    finding = report.targets(1).after().findings(1);
    finding.set_id(absl::StrCat("id", index));
    finding.set_cause(absl::StrCat("Cause ", index));
  }
  EXPECT_THAT(Render(report, Format::kText, {}),
              AllOf(HasSubstr("id9"), Not(HasSubstr("Cause 9")), HasSubstr("--verbose")));
  EXPECT_THAT(Render(report, Format::kText, {.verbose = true}),
              AllOf(HasSubstr("Cause 9"), Not(HasSubstr("--verbose"))));
}

TEST(Text, IsColouredOnlyWhenAsked) {
  EXPECT_THAT(Render(Example(), Format::kText, {}), Not(HasSubstr("\033")));
  EXPECT_THAT(Render(Example(), Format::kText, {.color = true}),
              HasSubstr("\033[1;32mFULL\033[0m"));
}

TEST(Render, ShowsAllThatWasDoneAndLeftUndone) {
  for (const Format format : {Format::kText, Format::kHtml}) {
    EXPECT_THAT(
        Render(Example(), format, {}),
        AllOf(ContainsRegex("flatten x2.*rounding.*a sample.*\\+1 op, -1.5 kB moved"),
              HasSubstr("Mind the gap."), ContainsRegex("one-hot.*\\+4,000 multiply-adds"),
              HasSubstr("Too slow."), ContainsRegex("ids.*--narrow-io.*i64.6.*i32.6"),
              HasSubstr("Likewise mask."), HasSubstr("Dead bytes."), HasSubstr("f32[?,8]")));
  }
}

TEST(Render, ShowsStateAndBatchSplits) {
  const v1::Report report = Parsed(R"pb(
    state_variables { variable: "h" input: "h_in" output: "h_out" initial_value: 0.5 }
    batch_splits {
      inputs: "x"
      rows: 200
      peak_activation_bytes_before: 8000
      peak_activation_bytes_after: 400
    }
  )pb");
  for (const Format format : {Format::kText, Format::kHtml}) {
    EXPECT_THAT(Render(report, format, {}), AllOf(ContainsRegex("h_out.*h_in.*all 0.5"),
                                                  ContainsRegex("200.*unrolled.*8.0 kB.*400 B")));
  }
}

TEST(Render, ListsOpsOnlyWhenVerbose) {
  for (const Format format : {Format::kText, Format::kJson}) {
    EXPECT_THAT(Render(Example(), format, {}), Not(HasSubstr("LISTED")));
    EXPECT_THAT(Render(Example(), format, {.verbose = true}), HasSubstr("LISTED"));
  }
}

TEST(Render, NoStringActsAsMarkupOrSteersTheTerminal) {
  const std::string hostile = "<blink x=\"{}\">\033[2J";
  for (const int number : {0, 1, 2, -1, std::numeric_limits<int>::max()}) {
    v1::Report report;
    Fill(report, hostile, number);
    v1::Report single = report;
    single.clear_parts();
    *report.mutable_parts(0)->mutable_report() = single;
    for (const auto& [shown, verbose] :
         {std::pair{single, false}, {single, true}, {report, true}}) {
      const Style style = {.verbose = verbose, .title = hostile};
      EXPECT_THAT(Render(shown, Format::kText, style),
                  AllOf(HasSubstr("<blink"), Not(HasSubstr("\033"))));
      EXPECT_THAT(Render(shown, Format::kHtml, style),
                  AllOf(HasSubstr("&lt;blink x=&quot;{}&quot;&gt;"), Not(HasSubstr("<blink")),
                        Not(HasSubstr("x=\""))));
    }
  }
}

TEST(Html, AHugeModelIsDrawnCoarselyAndKeepsItsOneHazard) {
  v1::Report report;
  report.mutable_input()->set_ops(1'000'000);
  std::string letters(1'000'000, 'G');
  letters[777'777] = 'W';
  report.add_targets()->mutable_before()->add_placement(letters);
  const std::string html = Render(report, Format::kHtml, {});
  EXPECT_THAT(html, HasSubstr(R"(class="wrong" title="777777)"));
  EXPECT_LT(html.size(), 500'000);
}

TEST(Words, Numbers) {
  EXPECT_EQ(Number(-123456), "-123,456");
  EXPECT_EQ(Number(1000), "1,000");
  EXPECT_EQ(Bytes(999), "999 B");
  EXPECT_EQ(Bytes(999'999), "1.0 MB");
  EXPECT_EQ(Bytes(std::numeric_limits<int64_t>::min()), "-9.2 EB");
}

}  // namespace
}  // namespace litefit::render
