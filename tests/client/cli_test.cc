#include "absl/strings/str_split.h"
#include "client/cli/console.h"
#include "client/cli/plan.h"
#include "client/cli/settings.h"
#include "tests/core/test_support.h"

namespace litefit::cli {
namespace {

Flags Parse(absl::string_view line) {
  const std::vector<std::string> words = absl::StrSplit(line, ' ');
  std::vector<const char*> argv = {"litefit"};
  for (const std::string& word : words) argv.push_back(word.c_str());
  return std::get<Flags>(ParseFlags(static_cast<int>(argv.size()), argv.data()));
}

absl::StatusOr<v1::Options> OptionsOf(const std::string& flags) {
  return MakeOptions(Parse("rewrite " + flags + " model -o out").fit);
}

TEST(MakeOptions, MapsEveryFlag) {
  EXPECT_EQ(
      Unwrap(OptionsOf("--target classic,mldrift --precision fp32 --deny-op GATHER --deny-op ADD "
                       "--require-full-gpu --exact-only --gather-strategy one-hot "
                       "--float16-weights --max-batch 4 --verbose --input-shape a=b:0=1,384 "
                       "--input-shape c=2 --pin-shapes --narrow-io --lengths ids=sizes "
                       "--state-as-io --keep-signature a,b --keep-signature c"))
          .ShortDebugString(),
      R"(targets: "classic" targets: "mldrift" precision: PRECISION_FP32 deny_ops: "GATHER" )"
      R"(deny_ops: "ADD" require_full_gpu: true exact_only: true )"
      R"(gather_strategy: GATHER_STRATEGY_ONE_HOT float16_weights: true max_batch: 4 )"
      R"(verbose: true input_shapes { name: "a=b:0" dims: 1 dims: 384 } )"
      R"(input_shapes { name: "c" dims: 2 } pin_shapes: true narrow_io: true )"
      R"(lengths { values: "ids" lengths: "sizes" } state_as_io: true keep_signatures: "a,b" )"
      R"(keep_signatures: "c")");
}

TEST(MakeOptions, RefusesMalformedPairs) {
  for (const std::string text :
       {"ids", "=1", "ids=", "ids=1,,2", "ids=0", "ids=1x", "a=9999999999"}) {
    EXPECT_THAT(OptionsOf("--input-shape " + text), IsBadInput("--input-shape")) << text;
  }
  for (const std::string text : {"ids", "=sizes", "ids="}) {
    EXPECT_THAT(OptionsOf("--lengths " + text), IsBadInput("VALUES=LENGTHS")) << text;
  }
}

TEST(MakeConfig, SplitsReplicasAndReadsUnits) {
  const client::Config config =
      Unwrap(MakeConfig(Parse("health --server a:1,b:2 --timeout 2m").server));
  EXPECT_THAT(config.servers, testing::ElementsAre("a:1", "b:2"));
  EXPECT_EQ(config.timeout, absl::Minutes(2));
}

TEST(MakePlan, NamesFilesAfterTheirModels) {
  const Plan plan = Unwrap(
      MakePlan(Parse("rewrite x/a.tflite b.tflite --out-dir o --report-dir r --format html")));
  EXPECT_EQ(plan.jobs[0].output, "o/a.tflite");
  EXPECT_EQ(plan.jobs[1].reports.at(0).path, "r/b.html");
  EXPECT_EQ(plan.jobs[1].reports.at(0).format, render::Format::kHtml);
}

TEST(MakePlan, RefusesToLoseAFile) {
  EXPECT_THAT(MakePlan(Parse("rewrite x/a y/a --out-dir o")), IsBadInput("written twice"));
  EXPECT_THAT(MakePlan(Parse("rewrite a -o r.json --report ./r.json")),
              IsBadInput("written twice"));
  EXPECT_THAT(MakePlan(Parse("analyze a.txt --report a.txt")), IsBadInput("overwrite the model"));
  EXPECT_THAT(MakePlan(Parse("rewrite a b -o out")), IsBadInput("--out-dir"));
  EXPECT_THAT(MakePlan(Parse("analyze a --report r.pdf")), IsBadInput(".json, .html or .txt"));
  EXPECT_THAT(MakePlan(Parse("rewrite a -o a")), IsOk());
}

TEST(DescribeProgress, DrawsABarForBytes) {
  EXPECT_EQ(DescribeProgress({"upload", 16'000'000, 64'000'000}),
            "upload [#####               ] 25% of 64.0 MB");
  EXPECT_EQ(DescribeProgress({"queue"}), "queue");
}

}  // namespace
}  // namespace litefit::cli
