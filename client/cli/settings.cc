#include "client/cli/settings.h"

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "client/cli/ranges.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "proto/wire.h"

namespace litefit::cli {
namespace {

std::string Name(absl::string_view typed) { return Printable(absl::StripAsciiWhitespace(typed)); }

absl::StatusOr<v1::InputShape> ParseInputShape(absl::string_view text) {
  absl::Status malformed = BadInput(
      "--input-shape takes a name and positive sizes, such as ids=1,384, not ", Quoted(text));
  // A tensor's name may hold any character, so the last "=" is the one that counts.
  const size_t equals = text.rfind('=');
  if (equals == 0 || equals == absl::string_view::npos) return malformed;
  v1::InputShape shape;
  shape.set_name(Name(text.substr(0, equals)));
  // As they are copied from a viewer or from Python, where one size is "(8,)".
  const std::string sizes = absl::StrReplaceAll(text.substr(equals + 1), {{"x", ","},
                                                                          {"X", ","},
                                                                          {"\u00d7", ","},
                                                                          {",)", ""},
                                                                          {"[", ""},
                                                                          {"]", ""},
                                                                          {"(", ""},
                                                                          {")", ""}});
  for (absl::string_view word : absl::StrSplit(sizes, ',')) {
    int32_t size = 0;
    if (!absl::SimpleAtoi(word, &size) || size < 1) return malformed;
    shape.add_dims(size);
  }
  return shape;
}

absl::StatusOr<v1::Lengths> ParseLengths(absl::string_view text) {
  const size_t equals = text.find('=');
  if (equals == 0 || equals == absl::string_view::npos || equals + 1 == text.size()) {
    return BadInput("--lengths takes the names of two inputs, as VALUES=LENGTHS, not ",
                    Quoted(text));
  }
  v1::Lengths lengths;
  lengths.set_values(Name(text.substr(0, equals)));
  lengths.set_lengths(Name(text.substr(equals + 1)));
  return lengths;
}

v1::GatherStrategy GatherStrategy(absl::string_view name) {
  if (name == "slices") return v1::GATHER_STRATEGY_SLICES;
  return name == "one-hot" ? v1::GATHER_STRATEGY_ONE_HOT : v1::GATHER_STRATEGY_AUTO;
}

// Empty if no file is named.
absl::StatusOr<std::string> ReadSecret(const std::string& path) {
  constexpr int64_t kMaxBytes = 4 << 20;
  std::string bytes;
  if (path.empty()) return bytes;
  ASSIGN_OR_RETURN(const client::InputFile file, client::InputFile::Open(path));
  if (file.size() > kMaxBytes) return BadInput(Quoted(path), " is too large for a key or a token");
  RETURN_IF_ERROR(file.Read(0, file.size(), bytes));
  if (absl::StripAsciiWhitespace(bytes).empty()) return BadInput(Quoted(path), " is empty");
  return bytes;
}

}  // namespace

absl::StatusOr<v1::Options> MakeOptions(const FitFlags& flags) {
  v1::Options options;
  for (const std::string& name : flags.targets) {
    // An older server knows only the plain form.
    if (flags.targets.size() == 1 || !Name(name).empty())
      options.add_targets(PlainName(Name(name)));
  }
  if (!flags.precision.empty())
    options.set_precision(flags.precision == "fp32" ? v1::PRECISION_FP32 : v1::PRECISION_FP16);
  for (const std::string& name : flags.deny_ops) options.add_deny_ops(Name(name));
  for (const std::string& text : flags.input_ranges) {
    ASSIGN_OR_RETURN(*options.add_input_ranges(), ParseInputRange(text));
  }
  if (!flags.ranges.empty()) {
    ASSIGN_OR_RETURN(*options.mutable_ranges(), ReadRanges(flags.ranges));
  }
  options.set_require_full_gpu(flags.require_full_gpu);
  options.set_exact_only(flags.exact_only);
  options.set_gather_strategy(GatherStrategy(flags.gather_strategy));
  options.set_float16_weights(flags.float16_weights);
  options.set_dequantize(flags.dequantize);
  options.set_optimize(flags.optimize);
  options.set_no_advice(flags.no_advice);
  v1::Verdict fail_on = v1::VERDICT_UNSPECIFIED;
  v1::Verdict_Parse("VERDICT_" + absl::AsciiStrToUpper(flags.fail_on), &fail_on);
  options.set_fail_on(fail_on);
  options.set_max_batch(flags.max_batch);
  options.set_verbose(flags.verbose);
  for (const std::string& name : flags.disable) options.add_disable(Printable(name));
  options.set_dump_ir(!flags.dump_ir.empty());
  for (const std::string& text : flags.input_shapes) {
    ASSIGN_OR_RETURN(*options.add_input_shapes(), ParseInputShape(text));
  }
  options.set_pin_shapes(flags.pin_shapes);
  options.set_narrow_io(flags.narrow_io);
  for (const std::string& text : flags.lengths) {
    ASSIGN_OR_RETURN(*options.add_lengths(), ParseLengths(text));
  }
  options.set_state_as_io(flags.state_as_io);
  for (const std::string& key : flags.keep_signatures) options.add_keep_signatures(Name(key));
  return options;
}

absl::StatusOr<client::Config> MakeConfig(const ServerFlags& flags) {
  client::Config config;
  for (absl::string_view server : absl::StrSplit(flags.servers, ',', absl::SkipWhitespace())) {
    config.servers.emplace_back(absl::StripAsciiWhitespace(server));
  }
  config.tls = flags.tls;
  ASSIGN_OR_RETURN(config.tls_ca_pem, ReadSecret(flags.tls_ca));
  ASSIGN_OR_RETURN(config.tls_certificate_pem, ReadSecret(flags.tls_cert));
  ASSIGN_OR_RETURN(config.tls_key_pem, ReadSecret(flags.tls_key));
  // The first, so that a server's file of several tokens will do.
  ASSIGN_OR_RETURN(const std::string tokens, ReadSecret(flags.token_file));
  const std::vector<std::string> lines = wire::Tokens(tokens);
  if (lines.empty() && !tokens.empty())
    return BadInput(Quoted(flags.token_file), " holds no token");
  if (!lines.empty()) config.token = lines.front();
  config.timeout = Timeout(flags);
  config.retries = flags.retries;
  return config;
}

absl::Duration Timeout(const ServerFlags& flags) {
  return flags.timeout > absl::ZeroDuration() ? flags.timeout : absl::InfiniteDuration();
}

}  // namespace litefit::cli
