// The client library as 0e88ce4 released it. A change that stops this file from compiling breaks
// the programs that use it.

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "absl/strings/str_cat.h"
#include "litefit/client.h"
#include "litefit/files.h"

namespace litefit::client {
namespace {

class CountingSink final : public Sink {
 public:
  absl::Status Clear() override { return absl::OkStatus(); }
  absl::Status Append(absl::string_view more) override {
    bytes += std::ssize(more);
    return absl::OkStatus();
  }
  int64_t bytes = 0;
};

TEST(ReleasedInterface, StillCompilesAndReportsAServerThatIsNotThere) {
  // The port is ours, and nothing listens on it.
  const Descriptor held(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t length = sizeof address;
  ASSERT_EQ(bind(held.get(), reinterpret_cast<sockaddr*>(&address), length), 0);
  ASSERT_EQ(getsockname(held.get(), reinterpret_cast<sockaddr*>(&address), &length), 0);
  const int port = ntohs(address.sin_port);

  const absl::StatusOr<Client> client =
      Client::Create({.servers = {absl::StrCat("127.0.0.1:", port)},
                      .tls = false,
                      .tls_ca_pem = "",
                      .tls_certificate_pem = "",
                      .tls_key_pem = "",
                      .token = "",
                      .timeout = absl::Seconds(20),
                      .retries = 0,
                      .first_backoff = absl::Milliseconds(1)});
  absl::StatusOr<InputFile> model = InputFile::FromBytes("m", "bytes");
  ASSERT_TRUE(client.ok() && model.ok()) << client.status();
  model->set_name("n");
  std::string bytes;
  EXPECT_TRUE(model->Read(1, model->size() - 1, bytes).ok());
  EXPECT_EQ(model->name() + bytes, "nytes");

  const ProgressCallback progress = [](const Progress& now) {
    EXPECT_LE(now.done_bytes, now.total_bytes) << now.phase;
  };
  CountingSink own;
  StringSink text;
  std::vector<InputFile> files;
  files.push_back(*InputFile::FromBytes("saved_model.pb", "bytes"));
  EXPECT_TRUE(absl::IsUnavailable(client->Analyze(*model, v1::Options()).status()));
  EXPECT_TRUE(absl::IsUnavailable(client->Rewrite(*model, {}, own, progress).status()));
  EXPECT_TRUE(absl::IsUnavailable(client->Freeze(files, v1::FreezeOptions(), text).status()));
  EXPECT_TRUE(absl::IsUnavailable(client->GetCapabilities().status()));
  EXPECT_FALSE(client->CheckHealth().ok());
  EXPECT_EQ(own.bytes + std::ssize(text.bytes()), 0);

  const std::string path = testing::TempDir() + "released_interface";
  const absl::StatusOr<std::unique_ptr<OutputFile>> output = OutputFile::Create(path);
  ASSERT_TRUE(output.ok());
  EXPECT_TRUE((*output)->AppendRange(*model, 0, 2).ok() && (*output)->Commit().ok());
  EXPECT_EQ(InputFile::Open(path)->size(), 2);
  EXPECT_FALSE(OpenSavedModel(path).ok());
}

}  // namespace
}  // namespace litefit::client
