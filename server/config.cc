#include "server/config.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <optional>
#include <thread>

#include "CLI/App.hpp"
#include "CLI/Config.hpp"
#include "CLI/Formatter.hpp"
#include "absl/strings/ascii.h"

namespace litefit::server {
namespace {

constexpr int kBadUsage = 2;

// The parser's own units take either no fraction or only six digits.
std::optional<int64_t> ParseSize(const std::string& text) {
  const std::map<std::string, double> units = {
      {"", 1},      {"b", 1},        {"kb", 1e3},     {"mb", 1e6},     {"gb", 1e9},
      {"tb", 1e12}, {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}};
  char* rest = nullptr;
  const double number = std::strtod(text.c_str(), &rest);
  const auto unit = units.find(absl::AsciiStrToLower(absl::StripAsciiWhitespace(rest)));
  const double bytes = unit == units.end() ? 0 : number * unit->second;
  return bytes >= 1 && bytes <= 1e15 ? std::optional(static_cast<int64_t>(bytes)) : std::nullopt;
}

CLI::Option* AddSize(CLI::App& app, const char* name, int64_t& bytes, const char* help) {
  const auto set = [name, &bytes](const std::string& text) {
    const std::optional<int64_t> size = ParseSize(text);
    if (!size) throw CLI::ValidationError(name, text + " is not a size such as 256MiB or 4GB");
    bytes = *size;
  };
  return app.add_option_function<std::string>(name, set, help)->option_text("SIZE");
}

CLI::Option* AddTime(CLI::App& app, const char* name, absl::Duration& time, const char* help) {
  const std::map<std::string, double> units = {{"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}};
  return app
      .add_option_function<double>(
          name, [&time](double seconds) { time = absl::Seconds(seconds); }, help)
      ->transform(CLI::AsNumberWithUnit(units))
      ->check(CLI::Range(0.0, 1e6))
      ->option_text("TIME");
}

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
  AddSize(app, "--max-model-size", limits.max_model_bytes,
          "For one call (default: 8GiB, or the budget if lower)");
  app.add_option("--max-ops", limits.max_ops, "In one model (default: 1000000)")
      ->check(CLI::Range(1, 1 << 30))
      ->option_text("N");
  app.add_option("--max-calls", limits.max_running,
                 "Running at once (default: 4 per core, at least 32)")
      ->check(CLI::Range(1, 10'000))
      ->option_text("N");
  app.add_option("--max-queue", limits.max_queued, "Calls waiting for room (default: 256)")
      ->check(CLI::Range(0, 10'000))
      ->option_text("N");
  AddTime(app, "--idle-timeout", limits.idle_timeout, "For a stalled client (default: 30s)")
      ->check(CLI::Range(1e-3, 1e6));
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
  limits.max_model_bytes = std::min(limits.max_model_bytes, limits.memory_budget);
  return config;
}

}  // namespace litefit::server
