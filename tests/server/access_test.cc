#include "server/access.h"

#include "proto/wire.h"
#include "tests/core/test_support.h"

namespace litefit::server {
namespace {

TEST(ParseAddress, WantsAHostAndAPort) {
  EXPECT_EQ(Unwrap(ParseAddress("[::1]:80")).host, "[::1]");
  EXPECT_EQ(Unwrap(ParseAddress("farm:0")).port, 0);
  for (const char* text : {"", "80", ":80", "farm", "farm:", "farm:65536", "farm:-1", "::1:80",
                           "0.0.0.0:80,127.0.0.1:81", "dns:///farm:80"}) {
    EXPECT_THAT(ParseAddress(text), IsBadInput("HOST:PORT")) << text;
  }
}

TEST(IsLoopback, TrustsNoNameButLocalhost) {
  for (const char* host : {"localhost", "127.0.0.1", "127.9.9.9", "[::1]"}) {
    EXPECT_TRUE(wire::IsLoopback(host)) << host;
  }
  for (const char* host :
       {"0.0.0.0", "[::]", "192.0.2.1", "127.0.0.1.example", "localhost.example"}) {
    EXPECT_FALSE(wire::IsLoopback(host)) << host;
  }
}

TEST(LoadSecrets, GuardsAddressesBeyondLoopback) {
  EXPECT_THAT(LoadSecrets({}), IsOk());
  EXPECT_THAT(LoadSecrets({.listen = "0.0.0.0:1"}), IsBadInput("--insecure"));
  EXPECT_THAT(LoadSecrets({.listen = "0.0.0.0:1", .insecure = true}), IsOk());
}

TEST(Authenticate, WantsAWholeToken) {
  const Secrets secrets{.tokens = {"abc", "defg"}};
  EXPECT_THAT(Authenticate(secrets, "Bearer abc"), IsOk());
  EXPECT_THAT(Authenticate(secrets, "bearer defg"), IsOk());
  for (const char* offered : {"", "abc", "Bearer ", "Bearer ab", "Bearer abcabc", "Bearer abd"}) {
    EXPECT_TRUE(absl::IsUnauthenticated(Authenticate(secrets, offered))) << offered;
  }
  EXPECT_THAT(Authenticate({}, ""), IsOk());
}

TEST(ParseFlags, ReadsUnitsAndCapsTheModelAtTheBudget) {
  const char* argv[] = {"litefit-server", "--memory-budget", "1.5GiB", "--idle-timeout", "2m"};
  const Limits limits = std::get<Config>(ParseFlags(5, argv)).limits;
  EXPECT_EQ(limits.memory_budget, 3 << 29);
  EXPECT_EQ(limits.max_upload_bytes(), 3 << 29);
  EXPECT_EQ(limits.idle_timeout, absl::Minutes(2));

  argv[2] = "64GiB";
  EXPECT_EQ(std::get<Config>(ParseFlags(3, argv)).limits.max_upload_bytes(), int64_t{8} << 30);
}

}  // namespace
}  // namespace litefit::server
