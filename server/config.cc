#include "server/config.h"

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "CLI/App.hpp"
#include "CLI/Config.hpp"
#include "CLI/Formatter.hpp"
#include "absl/strings/ascii.h"
#include "core/base/typed_flags.h"

namespace litefit::server {
namespace {

constexpr int kBadUsage = 2;

void AddListeners(CLI::App& app, Config& config) {
  app.option_defaults()->group("Addresses (port 0 picks a free port)");
  app.add_option("--listen", config.listen, "gRPC (default: 127.0.0.1:50051)")
      ->option_text("HOST:PORT");
  app.add_option("--metrics-listen", config.metrics_listen,
                 "Prometheus (default: 127.0.0.1:9464; '' for none)")
      ->option_text("HOST:PORT");
  app.add_option("--health-listen", config.health_listen,
                 "Also serve gRPC health alone here, without TLS")
      ->option_text("HOST:PORT");
}

void AddSecurity(CLI::App& app, Config& config) {
  app.option_defaults()->group("Security (beyond loopback, one of these is needed)");
  auto* cert = app.add_option("--tls-cert", config.tls_cert, "The server's certificate chain (PEM)")
                   ->option_text("FILE");
  auto* key = app.add_option("--tls-key", config.tls_key, "Its private key")->option_text("FILE");
  cert->needs(key);
  key->needs(cert);
  app.add_option("--tls-client-ca", config.tls_client_ca,
                 "Demand client certificates that these vouch for")
      ->option_text("FILE")
      ->needs(cert);
  app.add_option("--token-file", config.token_file, "Demand one of these bearer tokens, one a line")
      ->option_text("FILE");
  app.add_flag("--insecure", config.insecure, "Serve anyone who can reach the port")
      ->option_text(" ");
}

void AddLimits(CLI::App& app, Config& config) {
  Limits& limits = config.limits;
  app.option_defaults()->group("Limits (SIZE such as 256MiB, TIME such as 30s)");
  AddSize(app, "--memory-budget", limits.memory_budget, "For all running calls (default: 4GiB)");
  AddSize(app, "--max-model-size", limits.max_model_bytes, "For one call (default: 8GiB)");
  AddCount(app, "--max-ops", limits.max_ops, 1, 1 << 30, "In one model (default: 1000000)");
  AddTime(app, "--max-call-time", limits.max_call_time,
          "The CPU time of one call (default: 5m; 0 for any)");
  AddCount(app, "--max-calls", limits.max_running, 1, 10'000,
           "Running at once (default: 4 per core, at least 32)");
  AddCount(app, "--max-queue", limits.max_queued, 0, 10'000,
           "Calls waiting for room (default: 256)");
  AddTime(app, "--idle-timeout", limits.idle_timeout, "For a stalled client (default: 30s)",
          absl::Milliseconds(1));
  AddTime(app, "--max-connection-age", config.max_connection_age,
          "Then ask a client to connect anew (default: 2m; 0 for never)");
  AddTime(app, "--drain-delay", config.drain_delay,
          "On SIGTERM, fail health but take calls this long (default: 0s)");
  AddTime(app, "--drain-timeout", config.drain_timeout,
          "Then let running calls finish this long (default: 60s)");
}

// --max-ops becomes LITEFIT_SERVER_MAX_OPS.
void AddVariables(CLI::App& app) {
  for (CLI::Option* option : app.get_options()) {
    if (option == app.get_help_ptr() || option == app.get_version_ptr()) continue;
    std::string name = option->get_single_name();
    for (char& c : name) c = c == '-' ? '_' : static_cast<char>(std::toupper(c));
    option->envname("LITEFIT_SERVER_" + name);
    // A file of variables may have Windows line ends.
    option->transform(
        [](const std::string& text) { return std::string(absl::StripAsciiWhitespace(text)); });
  }
}

}  // namespace

std::variant<Config, int> ParseFlags(int argc, const char* const* argv) {
  Config config;
  Limits& limits = config.limits;
  limits.max_running = std::max<int>(limits.max_running, 4 * std::thread::hardware_concurrency());

  CLI::App app("Serves litefit over gRPC.", "litefit-server");
  app.set_version_flag("--version", "litefit-server " LITEFIT_VERSION);
  app.footer("Each flag is also a variable: --max-ops is LITEFIT_SERVER_MAX_OPS.");
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return "litefit-server: " + std::string(error.what()) + "\nRun with --help for the usage.\n";
  });
  AddListeners(app, config);
  AddSecurity(app, config);
  AddLimits(app, config);
  AddVariables(app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }
  return config;
}

}  // namespace litefit::server
