#pragma once

// The command line, as typed. Free of protobuf, so that the parser, which is slow to compile, is
// not rebuilt when a message changes.

#include <string>
#include <variant>
#include <vector>

#include "absl/time/time.h"

namespace litefit::cli {

enum ExitCode : int { kDone = 0, kVerdictNotMet = 1, kBadInput = 2, kServerFailed = 3 };

enum class Command { kAnalyze, kRewrite, kFreeze, kHealth, kVerify };

// What becomes v1::Options.
struct FitFlags {
  std::vector<std::string> targets;
  std::string precision;
  std::vector<std::string> deny_ops;
  std::vector<std::string> input_ranges;
  // A file.
  std::string ranges;
  bool require_full_gpu = false;
  std::string fail_on;
  bool exact_only = false;
  std::string gather_strategy = "auto";
  bool float16_weights = false;
  bool dequantize = false;
  bool optimize = false;
  bool no_advice = false;
  int max_batch = 0;
  bool verbose = false;
  std::vector<std::string> disable;
  // A folder.
  std::string dump_ir;
  std::vector<std::string> input_shapes;
  bool pin_shapes = false;
  bool narrow_io = false;
  std::vector<std::string> lengths;
  bool state_as_io = false;
  std::vector<std::string> keep_signatures;
};

// What becomes client::Config.
struct ServerFlags {
  // Separated by commas. Empty means in-process.
  std::string servers;
  bool tls = false;
  std::string tls_ca;
  std::string tls_cert;
  std::string tls_key;
  std::string token_file;
  // Zero means none.
  absl::Duration timeout;
  int retries = 6;
};

struct Flags {
  Command command = Command::kAnalyze;
  std::vector<std::string> models;
  std::string output;
  std::string out_dir;
  std::vector<std::string> reports;
  std::string node_data;
  std::string report_dir;
  std::string format = "text";
  bool quiet = false;
  int jobs = 1;
  // The one to freeze.
  std::string signature;
  FitFlags fit;
  ServerFlags server;
  // Each flag that was given, with its value, apart from those for a server.
  std::vector<std::vector<std::string>> given;
};

// An exit code means that help, the version or a usage error has been printed.
std::variant<Flags, ExitCode> ParseFlags(int argc, const char* const* argv);

}  // namespace litefit::cli
