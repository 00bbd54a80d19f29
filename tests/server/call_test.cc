#include "server/call.h"

#include <deque>
#include <set>

#include "core/base/status.h"
#include "proto/wire.h"
#include "server/log.h"
#include "server/refusal.h"
#include "tests/core/test_support.h"

namespace litefit::server {
namespace {

using testing::HasSubstr;

class FakeStream final : public Stream {
 public:
  absl::StatusOr<bool> Read(v1::CallRequest& request, absl::Time deadline) override {
    deadlines.insert(deadline);
    if (requests.empty()) return false;
    request = requests.front();
    requests.pop_front();
    return true;
  }
  absl::Status Write(const v1::CallResponse& response, bool /*urgent*/) override {
    responses.push_back(response);
    return absl::OkStatus();
  }
  absl::Status Poll() override { return state; }

  std::deque<v1::CallRequest> requests;
  std::vector<v1::CallResponse> responses;
  std::set<absl::Time> deadlines;
  absl::Status state;
};

class CallTest : public testing::Test {
 protected:
  void Upload(absl::string_view bytes, size_t chunk_size = wire::kChunkBytes) {
    v1::Header& header = *stream_.requests.emplace_back().mutable_header();
    header.add_files()->set_size_bytes(std::ssize(bytes));
    header.set_accept_ranges(true);
    for (size_t at = 0; at < bytes.size(); at += chunk_size) {
      stream_.requests.emplace_back().set_chunk(std::string(bytes.substr(at, chunk_size)));
    }
  }

  absl::Status Serve(decltype(Method::run) run) {
    return ServeCall({"Test", false, true, run}, limits_, admission_, stream_, record_);
  }

  const Limits limits_{.memory_budget = 64 << 20};
  Admission admission_{limits_};
  FakeStream stream_;
  CallRecord record_;
};

absl::StatusOr<Outcome> Echo(const v1::Header&, const Buffer& upload, Monitor&) {
  return Outcome{.output = {upload}};
}

TEST_F(CallTest, JoinsShortPiecesAndAdjacentRanges) {
  Upload(std::string(100'000, 'w'));
  ASSERT_THAT(Serve([](const v1::Header&, const Buffer& upload, Monitor&) {
                return absl::StatusOr<Outcome>(
                    {.output = {Buffer::Own("new"), upload.Slice(0, 2), upload.Slice(10, 20'000),
                                upload.Slice(20'010, 30'000), Buffer::Own("end")}});
              }),
              IsOk());
  std::vector<std::string> pieces;
  for (const v1::CallResponse& response : stream_.responses) {
    if (response.has_chunk() || response.has_range()) pieces.push_back(response.ShortDebugString());
  }
  EXPECT_THAT(pieces,
              testing::ElementsAre(R"(chunk: "newww")", "range { offset: 10 size_bytes: 50000 }",
                                   R"(chunk: "end")"));
  wire::Checksum checksum;
  checksum.Add("new" + std::string(50'002, 'w') + "end");
  EXPECT_EQ(stream_.responses.back().checksum(), checksum.value());
}

TEST_F(CallTest, SplitsALargeReport) {
  Upload("x");
  ASSERT_THAT(Serve([](const v1::Header&, const Buffer&, Monitor&) {
                Outcome outcome;
                outcome.report.add_warnings(std::string(5 << 20, 'w'));
                return absl::StatusOr<Outcome>(outcome);
              }),
              IsOk());
  std::string bytes;
  for (const v1::CallResponse& response : stream_.responses) {
    EXPECT_LT(response.ByteSizeLong(), 1 << 20);
    bytes += response.report_chunk();
  }
  v1::Report report;
  ASSERT_TRUE(report.ParseFromString(bytes));
  EXPECT_EQ(report.warnings(0).size(), 5 << 20);
}

TEST_F(CallTest, ATrickleDoesNotRestartTheIdleClock) {
  Upload(std::string(1000, 'x'), /*chunk_size=*/1);
  ASSERT_THAT(Serve(Echo), IsOk());
  EXPECT_EQ(stream_.deadlines.size(), 2);  // The header's and the upload's.
}

TEST_F(CallTest, ChargesBeyondTheUploadAndReusesRefunds) {
  Upload("x");
  ASSERT_THAT(
      Serve([](const v1::Header&, const Buffer&, Monitor& monitor) -> absl::StatusOr<Outcome> {
        RETURN_IF_ERROR(monitor.Charge(40 << 20));
        monitor.Refund(40 << 20);
        RETURN_IF_ERROR(monitor.Charge(50 << 20));
        return Outcome();
      }),
      IsOk());
  EXPECT_NEAR(record_.reserved_bytes, 50 << 20, 4096);
  EXPECT_EQ(admission_.usage().reserved_bytes, 0);
}

TEST_F(CallTest, ARefusedChargeEndsTheCallEvenIfOverlooked) {
  Upload("x");
  EXPECT_THAT(Serve([](const v1::Header&, const Buffer&, Monitor& monitor) {
                monitor.Charge(std::numeric_limits<int64_t>::max()).IgnoreError();
                return absl::StatusOr<Outcome>(Outcome());
              }),
              IsBadInput("whole memory budget"));
}

TEST_F(CallTest, CancellationStopsTheWork) {
  Upload("x");
  stream_.state = absl::CancelledError("gone");
  EXPECT_EQ(
      Serve([](const v1::Header&, const Buffer&, Monitor& monitor) -> absl::StatusOr<Outcome> {
        while (true) RETURN_IF_ERROR(monitor.Poll());
      }),
      stream_.state);
}

TEST_F(CallTest, AnExceptionEndsOnlyItsCall) {
  Upload("x");
  EXPECT_TRUE(absl::IsInternal(
      Serve([](const v1::Header&, const Buffer&, Monitor&) -> absl::StatusOr<Outcome> {
        throw std::length_error("too long");
      })));
  EXPECT_EQ(admission_.usage().running, 0);
}

TEST(CallEvent, KeepsACallersTextOnOneLine) {
  const CallRecord call{.model = "a\"\n\\\xff", .status = Refuse(Refusal::kStalled, "slow")};
  EXPECT_THAT(CallEvent(call).json(),
              HasSubstr(R"("error":"slow","refusal":"stalled","model":"a\"\\x0a\\\\xff")"));
}

}  // namespace
}  // namespace litefit::server
