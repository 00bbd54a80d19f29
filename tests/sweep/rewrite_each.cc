// Rewrites each of the given files with no flags, into FILE.result, since a sweep cannot afford a
// process for each. One line per file, parted by tabs: the result's verdicts on the default targets
// and on both back ends of the shipped delegate; or the error.

#include <fstream>
#include <iostream>
#include <iterator>
#include <string>

#include "absl/strings/str_cat.h"
#include "core/base/status.h"
#include "core/pipeline.h"

namespace litefit {
namespace {

absl::StatusOr<std::string> Verdicts(const std::string& path) {
  std::ifstream stream(path, std::ios::binary);
  const std::string model(std::istreambuf_iterator<char>(stream), {});
  Monitor monitor;
  v1::Options options;
  ASSIGN_OR_RETURN(const Outcome outcome, Rewrite(model, options, monitor));
  const std::string result = Join(outcome.output);
  std::ofstream(path + ".result", std::ios::binary) << result;

  std::string line;
  for (const v1::TargetReport& target : outcome.report.targets())
    absl::StrAppend(&line, v1::Verdict_Name(target.after().verdict()), "\t");
  options.add_targets("classic-opengl@2.16,classic@2.16");
  ASSIGN_OR_RETURN(const v1::Report shipped, Analyze(result, options, monitor));
  for (const v1::TargetReport& target : shipped.targets())
    absl::StrAppend(&line, v1::Verdict_Name(target.before().verdict()), "\t");
  return line;
}

}  // namespace
}  // namespace litefit

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    const absl::StatusOr<std::string> line = litefit::Verdicts(argv[i]);
    std::cout << (line.ok() ? *line : line.status().ToString()) << '\n';
  }
  return 0;
}
