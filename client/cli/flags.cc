#include "client/cli/flags.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <thread>

#include "CLI/App.hpp"
#include "CLI/Config.hpp"
#include "CLI/Formatter.hpp"
#include "absl/strings/ascii.h"
#include "core/base/typed_flags.h"

namespace litefit::cli {
namespace {

constexpr char kFooter[] = R"(Examples:
  litefit analyze model.tflite
  litefit rewrite model.tflite -o gpu.tflite --target mldrift --report report.html
  litefit verify model.tflite gpu.tflite
  litefit rewrite models/*.tflite --out-dir gpu --server farm:50051
  litefit freeze saved_model/ -o frozen.pb

Variables:
  LITEFIT_SERVER, LITEFIT_TOKEN_FILE, LITEFIT_TLS, LITEFIT_TLS_CA, LITEFIT_TLS_CERT and
  LITEFIT_TLS_KEY stand in for their flags. --server '' runs in-process regardless.

Exit status:
  0  done
  1  --require-full-gpu or --fail-on was not met; the output is still written
  2  bad usage or input
  3  the server is unreachable or failed, or time ran out)";

constexpr char kServerHeading[] = "Server";

// Declares flags under one heading of the help.
class Section {
 public:
  Section(CLI::App& command, std::string heading)
      : command_(command), heading_(std::move(heading)) {}

  CLI::Option* Flag(const char* name, bool& value, const char* help) {
    return command_.add_flag(name, value, help)->option_text(" ")->group(heading_);
  }

  // Takes one word each time, so that a repeatable flag does not swallow the model.
  template <typename T>
  CLI::Option* Value(const char* name, const char* placeholder, T& value, const char* help) {
    return command_.add_option(name, value, help)
        ->option_text(placeholder)
        ->allow_extra_args(false)
        ->group(heading_);
  }

  // One of `words`, however it is typed. `aliases` are other names for them.
  CLI::Option* Choice(const char* name, const char* placeholder, std::string& value,
                      const char* help, const std::vector<std::string>& words,
                      const std::map<std::string, std::string>& aliases = {}) {
    const auto plain = [aliases](const std::string& typed) {
      const std::string word = PlainName(typed);
      return aliases.contains(word) ? aliases.at(word) : word;
    };
    return Value(name, placeholder, value, help)->transform(plain)->check(CLI::IsMember(words));
  }

  CLI::Option* Count(const char* name, int& count, int least, int most, const char* help) {
    return AddCount(command_, name, count, least, most, help)->group(heading_);
  }

 private:
  CLI::App& command_;
  std::string heading_;
};

void AddTargetFlags(CLI::App& command, FitFlags& fit) {
  Section section(command, "Targets");
  section
      .Value(
          "--target", "NAME,...", fit.targets,
          "mldrift[-native|-web], litert-lm, classic[-android|-opengl|-metal], with @2.16 or @2.12 "
          "for a release, mediapipe-android, mediapipe-ios or all (default: mldrift,classic)")
      ->delimiter(',');
  section
      .Choice("--precision", "fp16|fp32", fit.precision, "What the GPU computes in (default: fp16)",
              {"fp16", "fp32"},
              {{"f16", "fp16"},
               {"float16", "fp16"},
               {"half", "fp16"},
               {"f32", "fp32"},
               {"float32", "fp32"}})
      ->take_last();
  section.Value("--input-range", "NAME=LO,HI", fit.input_ranges,
                "The values that an input takes; repeatable");
  section.Value("--ranges", "FILE", fit.ranges, "The measured ranges of inner tensors");
  section.Value("--deny-op", "NAME", fit.deny_ops, "Treat an op as refused; repeatable")
      ->delimiter(',');
  section.Flag("--require-full-gpu", fit.require_full_gpu,
               "Allow costly forms; exit 1 unless every target ends FULL");
  section.Choice("--fail-on", "VERDICT", fit.fail_on,
                 "Exit 1 if a target ends partial, fails or wrong, or worse than that",
                 {"partial", "fails", "wrong"});
}

void AddRewriteFlags(CLI::App& command, FitFlags& fit) {
  Section forms(command, "Rewrites");
  forms.Flag("--exact-only", fit.exact_only, "Never reorder or decompose float operations");
  forms.Choice("--gather-strategy", "FORM", fit.gather_strategy,
               "Lower gathers by auto (default), slices or one-hot", {"auto", "slices", "one-hot"},
               {{"onehot", "one-hot"}});
  forms.Flag("--float16-weights", fit.float16_weights, "Store float32 weights as float16 (lossy)");
  forms.Flag("--dequantize", fit.dequantize,
             "Compute in float where quantised ops would stay on the CPU (lossy)");
  forms.Flag("--optimize", fit.optimize, "Also make changes that only save GPU work");
  forms.Count("--max-batch", fit.max_batch, 1, 1 << 30, "Run the batch in chunks of at most N");
  forms.Flag("--no-advice", fit.no_advice, "Save time: try no other flags, and advise none");

  Section bisect(command, "Finding the cause of a bad result");
  bisect.Value("--disable", "NAME", fit.disable, "Leave out a rewrite; repeatable")->delimiter(',');
  bisect.Value("--dump-ir", "DIR", fit.dump_ir, "Write each stage as text, and the search's trace");

  Section changes(command, "Changes to the model's interface");
  changes.Value("--input-shape", "NAME=1,384", fit.input_shapes,
                "Fix an input's dynamic dimensions; repeatable");
  changes.Flag("--pin-shapes", fit.pin_shapes,
               "Fix every other dynamic dimension at its stored size");
  changes.Flag("--narrow-io", fit.narrow_io,
               "Give inputs and outputs int32 for int64, and at most 4 axes");
  changes.Value("--lengths", "VALUES=LENGTHS", fit.lengths,
                "Input LENGTHS holds the sequence lengths of input VALUES");
  changes.Flag("--state-as-io", fit.state_as_io,
               "Turn variables and LSTM state into inputs and outputs");
  changes.Value("--keep-signature", "KEY", fit.keep_signatures,
                "Drop the other signatures; repeatable");
}

void AddReportFlags(CLI::App& command, Flags& flags) {
  Section section(command, "Report");
  section.Choice("--format", "text|json|html", flags.format, "The printed report (default: text)",
                 {"text", "json", "html"}, {{"txt", "text"}});
  auto* report = section.Value("--report", "FILE", flags.reports,
                               "Also save it, as .json, .html or .txt; repeatable");
  section.Value("--report-dir", "DIR", flags.report_dir, "Save one per model, in --format")
      ->excludes(report);
  section.Value("--node-data", "FILE", flags.node_data, "Save an overlay for Model Explorer");
  section.Flag("-v,--verbose", flags.fit.verbose, "List every op and tensor");
  section.Flag("-q,--quiet", flags.quiet, "Print only errors");
}

void AddServerFlags(CLI::App& command, ServerFlags& server) {
  Section section(command, kServerHeading);
  section.Value("--server", "HOST:PORT,...", server.servers,
                "Call these in turn, not in-process; or set LITEFIT_SERVER");
  AddTime(command, "--timeout", server.timeout, "Give up after, say, 90s or 5m")
      ->group(kServerHeading);
  section.Count("--retries", server.retries, 0, 1000, "When a server is busy or lost (default: 6)");
  section.Value("--token-file", "FILE", server.token_file, "Send the bearer token in FILE");
  section.Flag("--tls", server.tls, "Use TLS, with the system's trusted certificates");
  section.Value("--tls-ca", "FILE", server.tls_ca, "Use TLS, and trust these certificates");
  section.Value("--tls-cert", "FILE", server.tls_cert, "The client's certificate, for mutual TLS");
  section.Value("--tls-key", "FILE", server.tls_key, "Its private key");
}

// Not left to the parser, which would let one command's variable override another's flag.
absl::StatusOr<ServerFlags> ServerFlagsFromEnvironment() {
  const auto variable = [](const char* name) -> std::string {
    const char* value = std::getenv(name);
    return std::string(absl::StripAsciiWhitespace(absl::NullSafeStringView(value)));
  };
  const absl::StatusOr<bool> tls = ParseSwitch(variable("LITEFIT_TLS"));
  if (!tls.ok()) return BadInput("LITEFIT_TLS: ", tls.status().message());
  return ServerFlags{.servers = variable("LITEFIT_SERVER"),
                     .tls = *tls,
                     .tls_ca = variable("LITEFIT_TLS_CA"),
                     .tls_cert = variable("LITEFIT_TLS_CERT"),
                     .tls_key = variable("LITEFIT_TLS_KEY"),
                     .token_file = variable("LITEFIT_TOKEN_FILE")};
}

CLI::App& AddCommand(CLI::App& app, Flags& flags, Command command, const char* name,
                     const char* help) {
  return *app.add_subcommand(name, help)->callback([&flags, command] { flags.command = command; });
}

void AddModels(CLI::App& command, Flags& flags) {
  command
      .add_option("MODEL", flags.models,
                  ".tflite, .litertlm or .task files, or - for standard input")
      ->required();
  Section(command, "Options")
      .Count("-j,--jobs", flags.jobs, 1, 256,
             "Models at a time (default: one per core, at most 8)");
}

void AddFreeze(CLI::App& app, Flags& flags) {
  CLI::App& freeze = AddCommand(app, flags, Command::kFreeze, "freeze",
                                "Turn a TensorFlow SavedModel into a GraphDef without variables");
  freeze.add_option("SAVED_MODEL_DIR", flags.models, "The folder that holds saved_model.pb")
      ->required()
      ->expected(1)
      ->allow_extra_args(false);
  Section section(freeze, "Options");
  section.Value("-o,--output", "OUT", flags.output, "The result, or - for standard output")
      ->required();
  section.Value("--signature", "KEY", flags.signature,
                "The one to freeze (default: serving_default, or the only one)");
  AddReportFlags(freeze, flags);
  for (const char* unused : {"--report-dir", "--node-data", "--verbose"}) {
    freeze.remove_option(freeze.get_option(unused));
  }
  AddServerFlags(freeze, flags.server);
}

void AddCommands(CLI::App& app, Flags& flags) {
  CLI::App& analyze = AddCommand(app, flags, Command::kAnalyze, "analyze",
                                 "Say what each GPU runtime does with a model, and why");
  AddModels(analyze, flags);
  AddTargetFlags(analyze, flags.fit);
  AddReportFlags(analyze, flags);
  AddServerFlags(analyze, flags.server);

  CLI::App& rewrite = AddCommand(app, flags, Command::kRewrite, "rewrite",
                                 "Rewrite a model so that it runs wholly and rightly on the GPU");
  AddModels(rewrite, flags);
  Section where(rewrite, "Options");
  auto* output =
      where.Value("-o,--output", "OUT", flags.output,
                  "The result, or - for standard output. With {target} in it, one for each target");
  where.Value("--out-dir", "DIR", flags.out_dir, "Write each result here, under its model's name")
      ->excludes(output);
  AddTargetFlags(rewrite, flags.fit);
  AddRewriteFlags(rewrite, flags.fit);
  AddReportFlags(rewrite, flags);
  AddServerFlags(rewrite, flags.server);

  AddCommand(app, flags, Command::kVerify, "verify",
             "Run a model and its rewritten form on the real runtimes, and compare")
      .prefix_command()
      ->set_help_flag();

  AddFreeze(app, flags);

  AddServerFlags(AddCommand(app, flags, Command::kHealth, "health",
                            "Exit with 0 if a server is serving, and with 3 if not"),
                 flags.server);
}

std::vector<std::vector<std::string>> GivenFlags(const CLI::App& command) {
  std::vector<std::vector<std::string>> given;
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_positional() || option->get_group() == kServerHeading) continue;
    for (const std::string& value : option->results()) {
      const std::string name = option->check_sname("o") ? "-o" : option->get_name();
      if (option->get_expected_min() > 0) {
        given.push_back({name, value});
      } else if (option->as<bool>()) {
        given.push_back({name});
      }
    }
  }
  return given;
}

}  // namespace

std::variant<Flags, ExitCode> ParseFlags(int argc, const char* const* argv) {
  const absl::StatusOr<ServerFlags> variables = ServerFlagsFromEnvironment();
  if (!variables.ok()) {
    std::cerr << "litefit: " << variables.status().message() << "\n";
    return kBadInput;
  }
  Flags flags{.server = *variables};
  flags.jobs = static_cast<int>(std::clamp(std::thread::hardware_concurrency(), 1U, 8U));
  CLI::App app("Fits .tflite models to GPU runtimes.", "litefit");
  app.get_formatter()->column_width(32);
  app.set_version_flag("--version", "litefit " LITEFIT_VERSION);
  app.require_subcommand(0, 1);
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return "litefit: " + std::string(error.what()) + "\nRun with --help for the usage.\n";
  });
  AddCommands(app, flags);
  app.footer(kFooter);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kDone : kBadInput;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return kBadInput;
  }
  flags.given = GivenFlags(*app.get_subcommands().front());
  return flags;
}

}  // namespace litefit::cli
