#include "client/cli/ranges.h"

#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "google/protobuf/util/json_util.h"
#include "litefit/files.h"

namespace litefit::cli {
namespace {

constexpr int64_t kMaxFileBytes = 32 << 20;
// A request's first message must hold them, and a server takes 4 MiB.
constexpr size_t kMaxMessageBytes = 3 << 20;

}  // namespace

absl::StatusOr<v1::ValueRange> ParseInputRange(absl::string_view text) {
  absl::Status malformed = BadInput(
      "--input-range takes a name and two numbers with a decimal point, such as image=-1.5,1.5, "
      "not ",
      Quoted(text));
  const size_t equals = text.rfind('=');
  if (equals == 0 || equals == absl::string_view::npos) return malformed;
  // As they are copied from a paper or from Python.
  const std::string numbers = absl::StrReplaceAll(
      text.substr(equals + 1), {{"\u2212", "-"}, {"[", ""}, {"]", ""}, {"(", ""}, {")", ""}});
  const std::vector<absl::string_view> ends = absl::StrSplit(numbers, ',');
  double least = 0;
  double most = 0;
  if (ends.size() != 2 || !absl::SimpleAtod(ends[0], &least) || !absl::SimpleAtod(ends[1], &most))
    return malformed;
  v1::ValueRange range;
  range.set_name(Printable(absl::StripAsciiWhitespace(text.substr(0, equals))));
  range.set_least(least);
  range.set_most(most);
  return range;
}

absl::StatusOr<v1::Ranges> ReadRanges(const std::string& path) {
  ASSIGN_OR_RETURN(const client::InputFile file, client::InputFile::Open(path));
  const auto refuse = [&](const auto&... why) {
    return BadInput("--ranges: ", Quoted(path), why...);
  };
  if (file.size() > kMaxFileBytes) return refuse(" is larger than ", kMaxFileBytes >> 20, " MiB");
  std::string bytes;
  RETURN_IF_ERROR(file.Read(0, file.size(), bytes));
  const std::string json(absl::StripPrefix(bytes, "\ufeff"));

  v1::Ranges ranges;
  const auto parsed = google::protobuf::util::JsonStringToMessage(json, &ranges);
  if (!parsed.ok()) {
    // A later version may have other fields, and is refused for its number.
    google::protobuf::util::JsonParseOptions lenient;
    lenient.ignore_unknown_fields = true;
    if (google::protobuf::util::JsonStringToMessage(json, &ranges, lenient).ok() &&
        ranges.version() > 1)
      return ranges;
    return refuse(" is not JSON of ranges with finite numbers: ",
                  Printable(parsed.message().ToString()));
  }
  if (ranges.ByteSizeLong() > kMaxMessageBytes)
    return refuse(" holds more than ", kMaxMessageBytes >> 20, " MiB of names and numbers");
  return ranges;
}

}  // namespace litefit::cli
