#include "tests/text_ir/parse.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/ir/constant.h"
#include "tests/text_ir/scanner.h"

namespace litefit::ir {
namespace {

constexpr int64_t kMaxSeededBytes = int64_t{1} << 30;
// Seeded values repeat after this many, which keeps large tables quick. It is a prime, so that rows
// still differ.
constexpr int64_t kSeededPeriod = 65521;

double SeededNumber(Type type, uint32_t bits) {
  if (IsFloat(type)) return static_cast<double>(bits >> 8) / (1 << 23) - 1;
  if (type == Type::kBool) return bits % 2;
  if (type == Type::kI8) return static_cast<int>(bits % 255) - 127;
  return bits % (type == Type::kU8 ? 256 : 100);
}

Buffer SeededData(const Tensor& tensor, uint32_t seed) {
  std::mt19937 random(seed);
  const Type type = IsNumeric(tensor.type) ? tensor.type : Type::kU8;
  const auto size = static_cast<size_t>(StoredBytes(tensor));
  std::vector<double> values(std::min<size_t>(size / ByteWidth(type), kSeededPeriod));
  for (double& value : values) value = SeededNumber(type, random());
  const Buffer period = MakeNumbers(type, {std::ssize(values)}, values).data;
  std::string bytes;
  bytes.reserve(size);
  while (bytes.size() < size) {
    bytes.append(period.data(), std::min(period.size(), size - bytes.size()));
  }
  return Buffer::Own(std::move(bytes));
}

class Parser {
 public:
  explicit Parser(absl::string_view text) : in_(text) {}

  absl::StatusOr<Model> ParseModel() && {
    do {
      RETURN_IF_ERROR(in_.Accept("signature") ? ParseSignature() : ParseGraph());
    } while (!in_.AtEnd());
    return std::move(model_);
  }

 private:
  Graph& graph() { return model_.graphs.back(); }

  absl::Status ParseGraph() {
    RETURN_IF_ERROR(in_.Expect("graph"));
    model_.graphs.emplace_back();
    scope_.clear();
    ASSIGN_OR_RETURN(graph().name, in_.Name());

    std::vector<TensorId> inputs;
    const auto input = [&]() -> absl::Status {
      ASSIGN_OR_RETURN(const std::string label, ParseLabel());
      RETURN_IF_ERROR(in_.Expect(":"));
      ASSIGN_OR_RETURN(Tensor tensor, ParseTensor(label));
      ASSIGN_OR_RETURN(inputs.emplace_back(), Define(label, std::move(tensor)));
      return absl::OkStatus();
    };
    RETURN_IF_ERROR(in_.Expect("("));
    RETURN_IF_ERROR(in_.Items(")", input));
    graph().set_inputs(std::move(inputs));

    std::vector<std::string> labels;
    RETURN_IF_ERROR(in_.Expect("->"));
    RETURN_IF_ERROR(in_.Expect("("));
    RETURN_IF_ERROR(in_.Items(")", [&]() -> absl::Status {
      ASSIGN_OR_RETURN(labels.emplace_back(), ParseLabel());
      return absl::OkStatus();
    }));
    RETURN_IF_ERROR(in_.Expect("{"));
    while (!in_.Accept("}")) RETURN_IF_ERROR(ParseStatement());
    std::vector<TensorId> outputs;
    for (const std::string& label : labels) {
      ASSIGN_OR_RETURN(outputs.emplace_back(), Find(label));
    }
    graph().set_outputs(std::move(outputs));
    return absl::OkStatus();
  }

  // A signature belongs to the graph before it.
  absl::Status ParseSignature() {
    if (model_.graphs.empty()) return in_.Error("a signature must follow its graph");
    Signature& signature = model_.signatures.emplace_back();
    signature.graph = static_cast<int>(model_.graphs.size()) - 1;
    ASSIGN_OR_RETURN(signature.key, in_.Name());
    RETURN_IF_ERROR(ParsePorts(signature.inputs));
    RETURN_IF_ERROR(in_.Expect("->"));
    return ParsePorts(signature.outputs);
  }

  absl::Status ParsePorts(std::vector<Signature::Port>& ports) {
    RETURN_IF_ERROR(in_.Expect("("));
    return in_.Items(")", [&]() -> absl::Status {
      Signature::Port& port = ports.emplace_back();
      ASSIGN_OR_RETURN(port.name, in_.Name());
      RETURN_IF_ERROR(in_.Expect(":"));
      ASSIGN_OR_RETURN(port.tensor, ParseUse());
      return absl::OkStatus();
    });
  }

  absl::Status ParseStatement() {
    // An absent result has an empty label.
    std::vector<std::string> results;
    if (in_.Peek() == '%' || in_.PeekWord() == "_") {
      RETURN_IF_ERROR(in_.Items("=", [&]() -> absl::Status {
        std::string& label = results.emplace_back();
        if (in_.Accept("_")) return absl::OkStatus();
        ASSIGN_OR_RETURN(label, ParseLabel());
        return absl::OkStatus();
      }));
    }
    if (results.size() != 1 || !absl::ascii_islower(in_.Peek())) return ParseOp(results);

    const bool constant = in_.Accept("const");
    const bool variable = !constant && in_.Accept("variable");
    if (!constant && !variable && !in_.Accept("tensor")) {
      return in_.Expected("an op, 'const', 'variable' or 'tensor'");
    }
    ASSIGN_OR_RETURN(Tensor tensor, constant ? ParseConstant(results[0]) : ParseTensor(results[0]));
    tensor.is_variable |= variable;
    return Define(results[0], std::move(tensor)).status();
  }

  absl::Status ParseOp(const std::vector<std::string>& results) {
    Op op;
    op.position = op.origin = graph().op_id_limit();
    RETURN_IF_ERROR(ParseOpName(op));
    RETURN_IF_ERROR(ParseOperands(op.inputs));
    if (in_.Accept("{")) {
      RETURN_IF_ERROR(in_.Items("}", [&] { return ParseAttribute(op.attributes); }));
    }
    if (in_.Accept("options")) {
      ASSIGN_OR_RETURN(std::string options, in_.String());
      op.custom_options = Buffer::Own(std::move(options));
    }
    if (in_.Accept("intermediates")) RETURN_IF_ERROR(ParseOperands(op.intermediates));
    op.opaque = in_.Accept("opaque") || !IsKnown(op.code);

    absl::string_view separator = ":";
    for (const std::string& label : results) {
      TensorId& output = op.outputs.emplace_back(kNoTensor);
      if (label.empty()) continue;
      RETURN_IF_ERROR(in_.Expect(std::exchange(separator, ",")));
      ASSIGN_OR_RETURN(Tensor tensor, ParseTensor(label));
      ASSIGN_OR_RETURN(output, Define(label, std::move(tensor)));
    }
    graph().AddOp(std::move(op));
    return absl::OkStatus();
  }

  absl::Status ParseOpName(Op& op) {
    ASSIGN_OR_RETURN(const absl::string_view word, in_.Word("an op"));
    const std::pair<absl::string_view, absl::string_view> parts = absl::StrSplit(word, ".v");
    const std::optional<OpCode> code = ParseOpCode(parts.first);
    if (!code || (parts.first != word && !absl::SimpleAtoi(parts.second, &op.version))) {
      return in_.Error(absl::StrCat("there is no op ", Quoted(word)));
    }
    op.code = *code;
    if (in_.Peek() == '"') {
      ASSIGN_OR_RETURN(op.custom_name, in_.String());
    }
    return absl::OkStatus();
  }

  absl::Status ParseOperands(TensorIds& operands) {
    RETURN_IF_ERROR(in_.Expect("("));
    return in_.Items(")", [&]() -> absl::Status {
      ASSIGN_OR_RETURN(operands.emplace_back(), ParseOperand());
      return absl::OkStatus();
    });
  }

  absl::StatusOr<TensorId> ParseOperand() {
    if (in_.Accept("_")) return kNoTensor;
    if (in_.Peek() == '%') return ParseUse();
    in_.Accept("const");
    ASSIGN_OR_RETURN(Tensor constant, ParseConstant(""));
    return graph().AddTensor(std::move(constant));
  }

  absl::Status ParseAttribute(Attributes& attributes) {
    ASSIGN_OR_RETURN(const std::string name, in_.Name());
    RETURN_IF_ERROR(in_.Expect("="));
    Attributes::Value value;
    int64_t whole = 0;
    if (in_.Peek() == '"') {
      ASSIGN_OR_RETURN(value, in_.String());
    } else if (in_.Peek() == '[') {
      ASSIGN_OR_RETURN(value, in_.Numbers<int64_t>());
    } else if (in_.Accept("true")) {
      value = int64_t{1};
    } else if (in_.Accept("false")) {
      value = int64_t{0};
    } else if (absl::SimpleAtoi(in_.PeekWord(), &whole)) {
      ASSIGN_OR_RETURN(value, in_.Number<int64_t>());
    } else {
      ASSIGN_OR_RETURN(value, in_.Number<double>());
    }
    attributes.Set(name, std::move(value));
    return absl::OkStatus();
  }

  absl::StatusOr<Tensor> ParseTensor(const std::string& label) {
    Tensor tensor{.name = label};
    for (int number = 0; Name(tensor.type) != in_.PeekWord(); ++number) {
      if (number > INT8_MAX) return in_.Expected("a type");
      tensor.type = static_cast<Type>(number);
    }
    in_.Accept(in_.PeekWord());
    RETURN_IF_ERROR(in_.Expect("["));
    tensor.unranked = in_.Accept("*");
    RETURN_IF_ERROR(tensor.unranked ? in_.Expect("]")
                                    : in_.Items("]", [&] { return ParseDim(tensor); }));
    if (in_.Accept("quant")) {
      ASSIGN_OR_RETURN(tensor.quantization, ParseQuantization());
    }
    tensor.is_variable = in_.Accept("variable");
    if (in_.Accept("named")) {
      ASSIGN_OR_RETURN(tensor.name, in_.String());
    }
    return tensor;
  }

  absl::Status ParseDim(Tensor& tensor) {
    const bool dynamic = in_.Accept("?");
    int64_t size = 1;
    if (!dynamic || in_.Accept("=")) {
      ASSIGN_OR_RETURN(size, in_.Number<int64_t>());
    }
    if (size < 0) return in_.Error("a dynamic dimension is written '?'");
    tensor.shape.push_back(dynamic ? kUnknown : size);
    tensor.stored_shape.push_back(size);
    return absl::OkStatus();
  }

  absl::StatusOr<std::shared_ptr<const Quantization>> ParseQuantization() {
    Quantization quantization;
    RETURN_IF_ERROR(in_.Expect("("));
    quantization.opaque = in_.Accept("opaque");
    if (!quantization.opaque) {
      ASSIGN_OR_RETURN(const std::vector<double> scales, in_.Numbers<double>());
      quantization.scales.assign(scales.begin(), scales.end());
      RETURN_IF_ERROR(in_.Expect(","));
      ASSIGN_OR_RETURN(quantization.zero_points, in_.Numbers<int64_t>());
      if (in_.Accept(",")) {
        RETURN_IF_ERROR(in_.Expect("axis"));
        RETURN_IF_ERROR(in_.Expect("="));
        ASSIGN_OR_RETURN(quantization.axis, in_.Number<int32_t>());
      }
    }
    RETURN_IF_ERROR(in_.Expect(")"));
    return std::make_shared<const Quantization>(std::move(quantization));
  }

  absl::StatusOr<Tensor> ParseConstant(const std::string& label) {
    ASSIGN_OR_RETURN(Tensor tensor, ParseTensor(label));
    if (!tensor.is_static()) return in_.Error("a constant needs a static shape");
    tensor.constant = true;
    const char next = in_.Peek();
    if (in_.Accept("external")) {
      tensor.external = true;
    } else if (next == '"') {
      ASSIGN_OR_RETURN(std::string bytes, in_.String());
      tensor.data = Buffer::Own(std::move(bytes));
    } else if (next == '[' || next == '-' || absl::ascii_isdigit(next)) {
      ASSIGN_OR_RETURN(tensor.data, ParseValues(tensor));
    } else if (StoredBytes(tensor) > kMaxSeededBytes) {
      return in_.Error("the constant is too large to seed");
    } else {
      tensor.data = SeededData(tensor, ++seed_);
    }
    return tensor;
  }

  absl::StatusOr<Buffer> ParseValues(const Tensor& tensor) {
    if (!IsNumeric(tensor.type)) {
      return in_.Error(absl::StrCat("give a constant of ", Name(tensor.type), " as quoted bytes"));
    }
    Buffer data;
    if (IsFloat(tensor.type)) {
      ASSIGN_OR_RETURN(const std::vector<double> values, in_.Numbers<double>());
      data = MakeNumbers(tensor.type, {std::ssize(values)}, values).data;
    } else {
      ASSIGN_OR_RETURN(const std::vector<int64_t> values, in_.Numbers<int64_t>());
      data = MakeInts(tensor.type, {std::ssize(values)}, values).data;
    }
    if (std::cmp_equal(data.size(), StoredBytes(tensor))) return data;
    return in_.Error(absl::StrCat(TypeAndShape(tensor), " takes ", ElementCount(tensor.shape),
                                  " values, not ", data.size() / ByteWidth(tensor.type)));
  }

  absl::StatusOr<std::string> ParseLabel() {
    RETURN_IF_ERROR(in_.Expect("%"));
    ASSIGN_OR_RETURN(const absl::string_view word, in_.Word("a label"));
    return std::string(word);
  }

  absl::StatusOr<TensorId> ParseUse() {
    ASSIGN_OR_RETURN(const std::string label, ParseLabel());
    return Find(label);
  }

  absl::StatusOr<TensorId> Find(const std::string& label) const {
    const auto found = scope_.find(label);
    if (found == scope_.end()) return in_.Error(absl::StrCat("%", label, " is not defined"));
    return found->second;
  }

  absl::StatusOr<TensorId> Define(const std::string& label, Tensor tensor) {
    if (!scope_.emplace(label, graph().tensor_count()).second) {
      return in_.Error(absl::StrCat("%", label, " is defined twice"));
    }
    return graph().AddTensor(std::move(tensor));
  }

  Scanner in_;
  Model model_;
  // The labels of the latest graph.
  absl::flat_hash_map<std::string, TensorId> scope_;
  uint32_t seed_ = 0;
};

}  // namespace

absl::StatusOr<Model> Parse(absl::string_view text) { return Parser(text).ParseModel(); }

}  // namespace litefit::ir
