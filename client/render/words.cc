#include "client/render/words.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace litefit::render {
namespace {

// Three digits at most, then the prefix of the unit: "640 ", "1.5 M".
std::string Scaled(int64_t number) {
  constexpr const char* kPrefixes[] = {"", "k", "M", "G", "T", "P", "E"};
  auto value = static_cast<double>(number);
  int prefix = 0;
  for (; std::abs(value) >= 999.5; ++prefix) value /= 1000;
  const int decimals = prefix > 0 && std::abs(value) < 99.95 ? 1 : 0;
  return absl::StrFormat("%.*f %s", decimals, value, kPrefixes[prefix]);
}

template <typename Tensors>
std::string Types(const Tensors& tensors) {
  return absl::StrJoin(tensors, ", ", [](std::string* out, const v1::TensorInfo& tensor) {
    absl::StrAppend(out, tensor.constant() ? "const " : "", TypeAndShape(tensor));
  });
}

}  // namespace

std::string Number(int64_t number) {
  std::string text = absl::StrCat(number);
  const int first_digit = number < 0 ? 1 : 0;
  for (auto at = std::ssize(text) - 3; at > first_digit; at -= 3) text.insert(at, ",");
  return text;
}

std::string Counted(int64_t count, absl::string_view noun) {
  return absl::StrCat(Number(count), " ", noun, count == 1 || count == -1 ? "" : "s");
}

std::string Repeated(absl::string_view name, int64_t count) {
  return count == 1 ? std::string(name) : absl::StrCat(name, " x", Number(count));
}

std::string Bytes(int64_t bytes) { return Scaled(bytes) + "B"; }

std::string Time(double seconds) {
  if (seconds < 1e-4) return "<0.1 ms";
  const double step = std::max(std::pow(10, std::floor(std::log10(seconds)) - 1), 1e-4);
  const double rounded = step * std::round(seconds / step);
  return rounded < 1 ? absl::StrFormat("%g ms", 1e3 * rounded) : absl::StrFormat("%g s", rounded);
}

std::string GpuShare(v1::Verdict verdict, double share) {
  if (verdict == v1::VERDICT_FAILS || !(share > 0))
    return verdict == v1::VERDICT_FULL ? "100%" : "0%";
  if (share < 0.005) return "<1%";
  if (share >= 0.995 && (share < 1 || verdict == v1::VERDICT_PARTIAL)) return ">99%";
  return absl::StrFormat("%.0f%%", share * 100);
}

std::string Remark(const v1::Assessment& assessment) {
  if (assessment.verdict() > v1::VERDICT_PARTIAL) return std::string(Meaning(assessment.verdict()));
  const v1::Crossings& crossings = assessment.crossings();
  if (crossings.count() == 0) return "";
  return absl::StrCat(Counted(crossings.count(), "CPU-GPU crossing"), " of ",
                      Bytes(crossings.bytes()));
}

std::string Describe(const v1::InterfaceChange& change) {
  if (change.before().empty()) return absl::StrCat("added: ", change.after());
  if (change.after().empty()) return absl::StrCat("removed: ", change.before());
  return absl::StrCat(change.before(), " -> ", change.after());
}

std::string Change(absl::string_view before, absl::string_view after) {
  return before == after ? std::string(after) : absl::StrCat(before, " -> ", after);
}

absl::string_view Name(v1::Verdict verdict) {
  switch (verdict) {
    case v1::VERDICT_FULL:
      return "FULL";
    case v1::VERDICT_PARTIAL:
      return "PARTIAL";
    case v1::VERDICT_FAILS:
      return "FAILS";
    case v1::VERDICT_WRONG:
      return "WRONG";
    default:
      return "UNKNOWN";
  }
}

absl::string_view Meaning(v1::Verdict verdict) {
  switch (verdict) {
    case v1::VERDICT_FULL:
      return "runs wholly on the GPU";
    case v1::VERDICT_PARTIAL:
      return "some ops stay on the CPU";
    case v1::VERDICT_FAILS:
      return "the runtime gives up on the model";
    case v1::VERDICT_WRONG:
      return "crashes or answers wrongly";
    default:
      return "";
  }
}

absl::string_view Consequence(v1::Severity severity) {
  switch (severity) {
    case v1::SEVERITY_WRONG:
      return "What answers wrongly on the GPU";
    case v1::SEVERITY_FATAL:
      return "What stops the model from starting";
    case v1::SEVERITY_REFUSED:
      return "What stays on the CPU";
    default:
      return "Warnings";
  }
}

absl::string_view Name(v1::Severity severity) {
  switch (severity) {
    case v1::SEVERITY_WARNING:
      return "warning";
    case v1::SEVERITY_REFUSED:
      return "refused";
    case v1::SEVERITY_FATAL:
      return "fatal";
    case v1::SEVERITY_WRONG:
      return "wrong";
    default:
      return "unknown";
  }
}

absl::string_view Name(v1::Fidelity fidelity) {
  switch (fidelity) {
    case v1::FIDELITY_EXACT:
      return "exact";
    case v1::FIDELITY_ROUNDING:
      return "rounding";
    case v1::FIDELITY_LOSSY:
      return "lossy";
    default:
      return "unknown";
  }
}

absl::string_view Name(v1::Check check) {
  switch (check) {
    case v1::CHECK_SHAPES:
      return "shapes";
    case v1::CHECK_SAMPLE:
      return "a sample";
    case v1::CHECK_EVERY_ELEMENT:
      return "every element";
    default:
      return "nothing";
  }
}

std::string Describe(const v1::Cost& cost) {
  std::vector<std::string> parts;
  const auto add = [&parts](int64_t amount, const std::string& text) {
    if (amount != 0) parts.push_back((amount > 0 ? "+" : "") + text);
  };
  const int64_t products = cost.multiply_adds();
  add(cost.ops(), Counted(cost.ops(), "op"));
  add(cost.bytes_moved(), Bytes(cost.bytes_moved()) + " moved");
  add(products, Number(products) + " multiply-adds");
  add(cost.constant_bytes(), Bytes(cost.constant_bytes()) + " stored");
  return parts.empty() ? "none" : absl::StrJoin(parts, ", ");
}

std::string TypeAndShape(const v1::TensorInfo& tensor) {
  const auto spell = [](std::string* out, int dim) {
    out->append(dim < 0 ? "?" : absl::StrCat(dim));
  };
  return absl::StrCat(tensor.type(), "[", absl::StrJoin(tensor.shape(), ",", spell), "]");
}

std::string Place(int subgraph, int op_index) {
  if (op_index < 0) return absl::StrCat("subgraph ", subgraph);
  return absl::StrCat(subgraph == 0 ? "" : absl::StrCat("subgraph ", subgraph, ", "), "op ",
                      op_index);
}

std::string Operands(const v1::Occurrence& occurrence) {
  std::string text = Types(occurrence.inputs());
  if (!occurrence.outputs().empty()) absl::StrAppend(&text, " -> ", Types(occurrence.outputs()));
  if (occurrence.has_value()) absl::StrAppendFormat(&text, ", breaks at %.3g", occurrence.value());
  return text;
}

std::string SizeSummary(const v1::Report& report) {
  if (report.has_frozen_graph()) {
    const v1::FrozenGraph& graph = report.frozen_graph();
    return absl::StrCat(
        "Signature '", graph.signature(), "': ", Counted(graph.nodes(), "node"), ", ",
        graph.functions() > 0 ? Counted(graph.functions(), "function") + ", " : "",
        Counted(graph.variables_size(), "frozen variable"), ", ", Bytes(graph.size_bytes()));
  }
  const v1::ModelSummary& input = report.input();
  const v1::ModelSummary& output = report.has_output() ? report.output() : input;
  return absl::StrCat(
      input.ops() == output.ops() ? "" : Number(input.ops()) + " -> ", Counted(output.ops(), "op"),
      output.subgraphs() > 1 ? " in " + Counted(output.subgraphs(), "subgraph") : "", ", ",
      Change(Bytes(input.size_bytes()), Bytes(output.size_bytes())));
}

}  // namespace litefit::render
