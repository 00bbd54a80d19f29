#include "core/ir/text.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/ir/constant.h"

namespace litefit::ir {
namespace {

constexpr int64_t kMaxPrintedValues = 64;
constexpr size_t kMaxPrintedBytes = 256;

// Items in order, each spelt by `spell`.
template <typename List, typename Spell>
std::string Joined(const List& list, absl::string_view separator, const Spell& spell) {
  return absl::StrJoin(list, separator,
                       [&](std::string* out, const auto& item) { out->append(spell(item)); });
}

bool IsWord(absl::string_view text) {
  return !text.empty() && std::ranges::all_of(text, IsWordChar);
}

std::string StringText(absl::string_view text) {
  return absl::StrCat("\"", absl::CHexEscape(text), "\"");
}

std::string NameText(absl::string_view name) {
  return IsWord(name) ? std::string(name) : StringText(name);
}

// The shortest spelling that reads back as the same number.
template <typename T>
std::string NumberText(T number) {
  char text[32];
  return {text, std::to_chars(text, std::end(text), number).ptr};
}

template <typename T>
std::string ListText(const std::vector<T>& numbers) {
  return absl::StrCat("[", Joined(numbers, ",", NumberText<T>), "]");
}

std::string AttributeText(const Attributes::Entry& entry) {
  const auto& [name, value] = entry;
  std::string text;
  if (const auto* whole = std::get_if<int64_t>(&value)) {
    text = NumberText(*whole);
  } else if (const auto* real = std::get_if<double>(&value)) {
    text = NumberText(*real);
    if (text.find_first_not_of("-0123456789") == std::string::npos) text += ".0";
  } else if (const auto* string = std::get_if<std::string>(&value)) {
    text = StringText(*string);
  } else {
    text = ListText(std::get<std::vector<int64_t>>(value));
  }
  return absl::StrCat(NameText(name), "=", text);
}

std::string ShapeText(const Tensor& tensor) {
  if (tensor.unranked) return "[*]";
  std::vector<std::string> dims;
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    const int64_t stored = axis < tensor.stored_shape.size() ? tensor.stored_shape[axis] : 1;
    if (tensor.shape[axis] != kUnknown) {
      dims.push_back(NumberText(tensor.shape[axis]));
    } else {
      dims.push_back(stored == 1 ? "?" : absl::StrCat("?=", stored));
    }
  }
  return absl::StrCat("[", absl::StrJoin(dims, ","), "]");
}

std::string QuantizationText(const Quantization& quantization) {
  if (quantization.opaque) return "opaque";
  const std::string axis = absl::StrCat(", axis=", quantization.axis);
  if (quantization.scales.size() == 1 && quantization.zero_points.size() == 1) {
    return absl::StrCat(NumberText(quantization.scales[0]), ", ", quantization.zero_points[0],
                        quantization.axis == 0 ? "" : axis);
  }
  return absl::StrCat(ListText(quantization.scales), ", ", ListText(quantization.zero_points),
                      axis);
}

// Empty for a constant that is large or sparse.
std::string ValuesText(const Tensor& tensor) {
  if (tensor.external) return " external";
  if (tensor.sparsity) return "";
  if (!HasPlainData(tensor) || !IsNumeric(tensor.type)) {
    return tensor.data.size() > kMaxPrintedBytes ? "" : " " + StringText(tensor.data.view());
  }
  if (ElementCount(tensor.shape) > kMaxPrintedValues) return "";
  if (IsInteger(tensor.type)) return " " + ListText(*ReadInts(tensor));
  const std::vector<double> values = *ReadNumbers(tensor);
  if (tensor.type == Type::kF64) return " " + ListText(values);
  return " " + ListText(std::vector<float>(values.begin(), values.end()));
}

class GraphPrinter {
 public:
  explicit GraphPrinter(const Graph& graph)
      : graph_(graph), labels_(graph.tensor_count()), declared_(graph.tensor_count(), false) {
    // A tensor's name is its label if it is a word, and the first such. Others are numbered.
    absl::flat_hash_set<std::string> taken;
    for (TensorId id = 0; id < graph.tensor_count(); ++id) {
      const std::string& name = graph.tensor(id).name;
      if (IsWord(name) && taken.insert(name).second) labels_[id] = name;
    }
    for (TensorId id = 0; id < graph.tensor_count(); ++id) {
      if (!labels_[id].empty()) continue;
      labels_[id] = absl::StrCat("t", id);
      while (!taken.insert(labels_[id]).second) labels_[id] += "_";
    }
  }

  std::string GraphText() {
    const auto input = [this](TensorId id) {
      declared_[id] = true;
      return absl::StrCat(Label(id), ": ", TensorText(id));
    };
    text_ = absl::StrCat("graph ", NameText(graph_.name), "(", Joined(graph_.inputs(), ", ", input),
                         ") -> (", Labels(graph_.outputs()), ") {\n");
    for (const OpId id : graph_.Schedule()) AppendOp(graph_.op(id));
    for (const TensorId id : graph_.outputs()) Declare(id);
    return std::move(text_) + "}\n";
  }

  std::string SignatureText(const Signature& signature) const {
    const auto port = [this](const Signature::Port& p) {
      return absl::StrCat(NameText(p.name), ": ", Label(p.tensor));
    };
    return absl::StrCat("signature ", NameText(signature.key), "(",
                        Joined(signature.inputs, ", ", port), ") -> (",
                        Joined(signature.outputs, ", ", port), ")\n");
  }

 private:
  bool Exists(TensorId id) const { return id >= 0 && id < graph_.tensor_count(); }

  std::string Label(TensorId id) const { return Exists(id) ? "%" + labels_[id] : "_"; }

  std::string Labels(absl::Span<const TensorId> ids) const {
    return Joined(ids, ", ", [this](TensorId id) { return Label(id); });
  }

  std::string TensorText(TensorId id, bool mark_variable = true) const {
    const Tensor& tensor = graph_.tensor(id);
    std::string text = Name(tensor.type) + ShapeText(tensor);
    if (tensor.quantization) {
      absl::StrAppend(&text, " quant(", QuantizationText(*tensor.quantization), ")");
    }
    if (tensor.is_variable && mark_variable) text += " variable";
    if (!tensor.name.empty() && tensor.name != labels_[id]) {
      absl::StrAppend(&text, " named ", StringText(tensor.name));
    }
    return text;
  }

  // Gives a line to a tensor that no op writes, ahead of its first use.
  void Declare(TensorId id) {
    if (!Exists(id) || declared_[id] || graph_.producer(id) != kNoOp) return;
    declared_[id] = true;
    const Tensor& tensor = graph_.tensor(id);
    absl::StrAppend(&text_, "  ", Label(id), " = ");
    if (tensor.constant) {
      absl::StrAppend(&text_, "const ", TensorText(id), ValuesText(tensor), "\n");
    } else {
      absl::StrAppend(&text_, tensor.is_variable ? "variable " : "tensor ",
                      TensorText(id, /*mark_variable=*/false), "\n");
    }
  }

  void AppendOp(const Op& op) {
    for (const TensorId id : op.inputs) Declare(id);
    for (const TensorId id : op.intermediates) Declare(id);
    absl::StrAppend(&text_, "  ", Labels(op.outputs), op.outputs.empty() ? "" : " = ",
                    Name(op.code));
    if (op.version != 1) absl::StrAppend(&text_, ".v", op.version);
    if (!op.custom_name.empty()) absl::StrAppend(&text_, " ", StringText(op.custom_name));
    absl::StrAppend(&text_, "(", Labels(op.inputs), ")");
    if (!op.attributes.entries().empty()) {
      absl::StrAppend(&text_, " {", Joined(op.attributes.entries(), ", ", AttributeText), "}");
    }
    if (!op.custom_options.empty()) {
      absl::StrAppend(&text_, " options ", StringText(op.custom_options.view()));
    }
    if (!op.intermediates.empty()) {
      absl::StrAppend(&text_, " intermediates(", Labels(op.intermediates), ")");
    }
    if (op.opaque) text_ += " opaque";
    absl::string_view separator = " : ";
    for (const TensorId id : op.outputs) {
      if (Exists(id)) absl::StrAppend(&text_, std::exchange(separator, ", "), TensorText(id));
    }
    text_ += "\n";
  }

  const Graph& graph_;
  std::vector<std::string> labels_;
  std::vector<bool> declared_;
  std::string text_;
};

}  // namespace

std::string Print(const Model& model) {
  std::string text;
  for (int index = 0; index < std::ssize(model.graphs); ++index) {
    GraphPrinter printer(model.graphs[index]);
    text += printer.GraphText();
    for (const Signature& signature : model.signatures) {
      if (signature.graph == index) text += printer.SignatureText(signature);
    }
  }
  return text;
}

}  // namespace litefit::ir
