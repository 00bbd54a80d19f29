#include "client/exchange.h"

#include <deque>
#include <map>

#include "client/retry.h"
#include "google/protobuf/text_format.h"
#include "proto/wire.h"
#include "tests/core/test_support.h"

namespace litefit::client {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// A server that says what it is told to.
class ScriptedStream final : public Stream {
 public:
  bool Write(const v1::CallRequest& request, bool /*last*/) override {
    sent.push_back(request);
    return true;
  }
  bool Read(v1::CallResponse& response) override {
    if (script.empty()) return false;
    EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(script.front(), &response));
    script.pop_front();
    return true;
  }
  absl::Status Finish() override { return status; }

  std::deque<std::string> script;
  absl::Status status;
  std::vector<v1::CallRequest> sent;
};

std::string ChecksumOf(absl::string_view bytes) {
  wire::Checksum checksum;
  checksum.Add(bytes);
  return absl::StrCat("checksum: ", checksum.value());
}

class ExchangeTest : public testing::Test {
 protected:
  absl::StatusOr<v1::Report> Run(std::deque<std::string> script, bool eager = true) {
    stream_.script = std::move(script);
    return Exchange({.files = {&first_, &second_}, .result = &result_}, eager, stream_);
  }

  std::string Damage(std::deque<std::string> script) {
    const absl::Status status = Run(std::move(script)).status();
    EXPECT_TRUE(absl::IsDataLoss(status)) << status;
    return std::string(status.message());
  }

  const InputFile first_ = Unwrap(InputFile::FromBytes("first", "abc"));
  const InputFile second_ = Unwrap(InputFile::FromBytes("second", "def"));
  ScriptedStream stream_;
  StringSink result_;
};

TEST_F(ExchangeTest, UploadsEveryFileAndResolvesRangesAcrossThem) {
  ASSERT_THAT(result_.Append("from an earlier attempt"), IsOk());
  ASSERT_THAT(Run({"go_ahead {}", "", "report {}", "result_size: 4", "chunk: '>'",
                   "range { offset: 2 size_bytes: 3 }", ChecksumOf(">cde")}),
              IsOk());
  EXPECT_EQ(result_.bytes(), ">cde");
  ASSERT_EQ(stream_.sent.size(), 3);
  EXPECT_EQ(stream_.sent[0].header().files(1).name(), "second");
  EXPECT_EQ(stream_.sent[1].chunk(), "abcdef");
  EXPECT_EQ(stream_.sent[2].ShortDebugString(), ChecksumOf("abcdef"));
}

TEST_F(ExchangeTest, JoinsAReportFromItsChunks) {
  const v1::Report report = Unwrap(
      Run({R"(report_chunk: "\052\002h")", "report_chunk: 'i'", "result_size: 0", ChecksumOf("")}));
  EXPECT_THAT(report.warnings(), ElementsAre("hi"));
}

TEST_F(ExchangeTest, UploadsNothingToAServerThatRefuses) {
  stream_.status = absl::UnavailableError("busy");
  EXPECT_EQ(Run({"progress { phase: 'queue' }"}, /*eager=*/false).status(), stream_.status);
  EXPECT_EQ(stream_.sent.size(), 1);
}

TEST_F(ExchangeTest, TrustsNoDamagedReply) {
  EXPECT_THAT(Damage({"result_size: 0", ChecksumOf("")}), HasSubstr("no report"));
  EXPECT_THAT(Damage({"report_chunk: 'x'"}), HasSubstr("malformed"));
  EXPECT_THAT(Damage({"report {}", "result_size: 1", "chunk: 'x'"}), HasSubstr("incomplete"));
  EXPECT_THAT(Damage({"report {}", "result_size: 2", "chunk: 'x'", ChecksumOf("x")}),
              HasSubstr("incomplete"));
  EXPECT_THAT(Damage({"report {}", "result_size: 1", "chunk: 'xy'"}), HasSubstr("more bytes"));
  EXPECT_THAT(Damage({"report {}", "result_size: 1", "chunk: 'x'", ChecksumOf("y")}),
              HasSubstr("checksum"));
  for (const char* range : {"range { offset: 4 size_bytes: 3 }", "range { offset: -1 }",
                            "range { offset: 9223372036854775807 size_bytes: 1 }"}) {
    EXPECT_THAT(Damage({"report {}", "result_size: 9", range}), HasSubstr("outside"));
  }
}

TEST_F(ExchangeTest, GivesEachTargetsResultToItsOwnSink) {
  std::map<std::string, StringSink> sinks;
  const auto run = [&](std::deque<std::string> script) {
    stream_.script = std::move(script);
    const auto sink_for = [&](const std::string& target) { return &sinks[target]; };
    return Exchange({.files = {&first_}, .results = sink_for}, /*eager=*/true, stream_).status();
  };
  const std::string two = "report { results { name: 'a' } results { name: 'b@2.16' } }";
  ASSERT_THAT(run({two, "result_size: 1", "chunk: 'x'", ChecksumOf("x"), "result_size: 1",
                   "chunk: 'y'", ChecksumOf("y")}),
              IsOk());
  EXPECT_EQ(sinks["a"].bytes() + sinks["b@2.16"].bytes(), "xy");

  EXPECT_TRUE(absl::IsDataLoss(run({two, "result_size: 0", ChecksumOf("")})));
  EXPECT_TRUE(absl::IsUnimplemented(run({"report {}", "result_size: 0", ChecksumOf("")})));
  EXPECT_TRUE(absl::IsDataLoss(
      run({"report { results { name: '../x' } }", "result_size: 0", ChecksumOf("")})));
  EXPECT_EQ(sinks.size(), 2);
}

TEST(IsTransient, RetriesOnlyWhatMayPass) {
  EXPECT_TRUE(IsTransient(absl::UnavailableError(""), /*answered=*/true));
  EXPECT_TRUE(IsTransient(absl::DataLossError(""), /*answered=*/true));
  EXPECT_TRUE(IsTransient(absl::InternalError("a proxy's reset"), /*answered=*/false));
  EXPECT_FALSE(IsTransient(absl::InternalError("a bug"), /*answered=*/true));
  EXPECT_FALSE(IsTransient(absl::InvalidArgumentError(""), /*answered=*/false));
  EXPECT_FALSE(IsTransient(absl::DeadlineExceededError(""), /*answered=*/false));
}

TEST(Backoff, DoublesUpToACapAndIsJittered) {
  EXPECT_EQ(Backoff(absl::Seconds(1), 0, 1), absl::Seconds(1));
  EXPECT_EQ(Backoff(absl::Seconds(1), 3, 1), absl::Seconds(8));
  EXPECT_EQ(Backoff(absl::Seconds(1), 3, 0), absl::Seconds(4));
  EXPECT_EQ(Backoff(absl::Seconds(1), 2000, 1), absl::Seconds(30));
}

}  // namespace
}  // namespace litefit::client
