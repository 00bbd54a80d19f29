#include "core/report/listing.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/ir/constant.h"
#include "core/report/analysis.h"
#include "core/tflite/inventory.h"

namespace litefit::report {
namespace {

constexpr int64_t kMaxShownValues = 8;
constexpr size_t kMaxShownStringBytes = 40;
// As a message, and again as it is sent.
constexpr int64_t kBytesPerFinding = 224;

template <typename Number>
std::string FirstValues(const std::vector<Number>& values) {
  const auto shown = absl::MakeSpan(values).subspan(0, kMaxShownValues);
  return absl::StrCat("[", absl::StrJoin(shown, ","), shown.size() < values.size() ? ",...]" : "]");
}

std::string OptionText(const Attributes::Value& value) {
  if (const auto* whole = std::get_if<int64_t>(&value)) return absl::StrCat(*whole);
  if (const auto* real = std::get_if<double>(&value)) return absl::StrCat(*real);
  if (const auto* text = std::get_if<std::string>(&value)) {
    return text->size() > kMaxShownStringBytes ? absl::StrCat("(", text->size(), " bytes)")
                                               : Quoted(*text);
  }
  return FirstValues(std::get<std::vector<int64_t>>(value));
}

std::string OptionsText(const Op& op) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : op.attributes.entries()) {
    parts.push_back(absl::StrCat(name, "=", OptionText(value)));
  }
  if (!op.custom_options.empty()) {
    parts.push_back(absl::StrCat(op.custom_options.size(), " bytes of custom options"));
  }
  if (op.opaque) parts.emplace_back("unknown to litefit");
  return absl::StrJoin(parts, ", ");
}

std::string QuantizationText(const Quantization& quantization) {
  if (quantization.opaque) return "blockwise or custom quantisation";
  if (!quantization.per_tensor()) {
    return absl::StrCat(quantization.scales.size(), " scales on axis ", quantization.axis);
  }
  return absl::StrCat("scale ", quantization.scales[0], ", zero point ",
                      quantization.zero_points.empty() ? 0 : quantization.zero_points[0]);
}

std::string DetailsText(const Tensor& tensor) {
  std::vector<std::string> parts;
  if (HasPlainData(tensor) && ElementCount(tensor.shape) <= kMaxShownValues) {
    if (const auto wholes = ReadInts(tensor)) {
      parts.push_back(FirstValues(*wholes));
    } else if (const auto numbers = ReadNumbers(tensor)) {
      parts.push_back(FirstValues(*numbers));
    }
  }
  if (tensor.quantization) parts.push_back(QuantizationText(*tensor.quantization));
  if (tensor.sparsity) parts.emplace_back("sparse");
  if (tensor.external) parts.emplace_back("in another file");
  if (tensor.is_variable) parts.emplace_back("updated in place");
  if (tensor.unranked) parts.emplace_back("rank unknown");
  if (tensor.bounds && std::isfinite(tensor.bounds->magnitude()) && IsFloat(tensor.type)) {
    parts.push_back(absl::StrCat("from ", tensor.bounds->least, " to ", tensor.bounds->most,
                                 tensor.bounds->nan ? " or NaN" : ""));
  }
  return absl::StrJoin(parts, ", ");
}

class Lister {
 public:
  Lister(const AssessedFile& file, Monitor& monitor) : file_(file), monitor_(monitor) {}

  absl::Status AddSubgraph(int index) {
    const Graph& graph = file_.model.graphs[index];
    RETURN_IF_ERROR(monitor_.Poll());
    std::vector<TensorId> tensors(graph.tensor_count());
    std::iota(tensors.begin(), tensors.end(), 0);
    if (file_.rewritten) {
      ASSIGN_OR_RETURN(tensors, tflite::WrittenTensors(file_.model, index));
    }

    v1::ListedSubgraph& listed = *listing_.add_subgraphs();
    listed.set_name(BoundedName(graph.name));
    tensor_indices_.emplace_back(graph.tensor_count(), -1);
    for (const TensorId id : tensors) {
      tensor_indices_.back()[id] = listed.tensors_size();
      v1::ListedTensor& tensor = *listed.add_tensors();
      AddTensor(graph.tensor(id), tensor);
      RETURN_IF_ERROR(ChargeFor(tensor, monitor_));
    }
    AddIndices(index, graph.inputs(), *listed.mutable_inputs());
    AddIndices(index, graph.outputs(), *listed.mutable_outputs());
    ops_.emplace_back(graph.op_id_limit(), nullptr);
    for (const OpId id : graph.Schedule()) {
      AddOp(index, graph.op(id), *(ops_.back()[id] = listed.add_ops()));
      RETURN_IF_ERROR(ChargeFor(*ops_.back()[id], monitor_));
    }
    return absl::OkStatus();
  }

  absl::Status AddFindings(const targets::Target& target, const targets::Assessment& assessment) {
    RETURN_IF_ERROR(monitor_.Charge(kBytesPerFinding * std::ssize(assessment.findings)));
    for (const auto& [rule, graph, op] : assessment.findings) {
      if (op == kNoOp || ops_[graph][op] == nullptr) continue;
      v1::OpFinding& finding = *ops_[graph][op]->add_findings();
      finding.set_target(std::string(target.name()));
      finding.set_id(std::string(rule->id));
    }
    return absl::OkStatus();
  }

  void AddSignature(const ir::Signature& signature) {
    v1::ListedSignature& listed = *listing_.add_signatures();
    listed.set_key(Printable(signature.key));
    listed.set_subgraph(signature.graph);
    const auto describe = [&](const ir::Signature::Port& port, v1::SignaturePort& entry) {
      entry.set_name(Printable(port.name));
      entry.set_tensor(IndexOf(signature.graph, port.tensor));
    };
    for (const auto& port : signature.inputs) describe(port, *listed.add_inputs());
    for (const auto& port : signature.outputs) describe(port, *listed.add_outputs());
  }

  v1::Listing Finish() && {
    bytes_["metadata"] = tflite::MetadataBytes(file_.model);
    bytes_["attached files"] = tflite::AttachmentBytes(file_.model);
    std::vector<std::pair<std::string, int64_t>> uses;
    int64_t left = file_.size_bytes;
    for (const auto& [use, bytes] : bytes_) {
      // Buffers may overlap.
      uses.emplace_back(use, std::min(bytes, left));
      left -= uses.back().second;
    }
    uses.emplace_back("structure", left);
    std::ranges::stable_sort(uses, std::greater(), [](const auto& use) { return use.second; });
    for (const auto& [use, bytes] : uses) {
      if (bytes == 0) break;
      v1::ByteUse& entry = *listing_.add_byte_uses();
      entry.set_use(use);
      entry.set_bytes(bytes);
    }
    return std::move(listing_);
  }

 private:
  int IndexOf(int graph, TensorId id) const {
    return id == kNoTensor ? -1 : tensor_indices_[graph][id];
  }

  void AddIndices(int graph, absl::Span<const TensorId> ids,
                  google::protobuf::RepeatedField<int32_t>& indices) const {
    for (const TensorId id : ids) indices.Add(IndexOf(graph, id));
  }

  void CountOnce(const std::string& use, absl::string_view data) {
    if (!data.empty() && counted_.insert(data.data()).second) bytes_[use] += std::ssize(data);
  }

  void AddTensor(const Tensor& tensor, v1::ListedTensor& listed) {
    *listed.mutable_info() = DescribeTensor(tensor);
    listed.set_data_bytes(static_cast<int64_t>(tensor.data.size()));
    listed.set_details(DetailsText(tensor));
    CountOnce(ir::Name(tensor.type) + " constants", tensor.data.place());
  }

  void AddOp(int graph, const Op& op, v1::ListedOp& listed) {
    listed.set_op(DisplayName(op));
    listed.set_version(op.version);
    AddIndices(graph, op.inputs, *listed.mutable_inputs());
    AddIndices(graph, op.outputs, *listed.mutable_outputs());
    listed.set_options(OptionsText(op));
    CountOnce("options of custom ops", op.custom_options.place());
  }

  const AssessedFile& file_;
  Monitor& monitor_;
  v1::Listing listing_;
  // By subgraph, then by id.
  std::vector<std::vector<int>> tensor_indices_;
  std::vector<std::vector<v1::ListedOp*>> ops_;
  std::map<std::string, int64_t> bytes_;
  absl::flat_hash_set<const void*> counted_;
};

}  // namespace

absl::StatusOr<v1::Listing> List(const AssessedFile& file,
                                 absl::Span<const targets::Target* const> targets,
                                 Monitor& monitor) {
  Lister lister(file, monitor);
  for (int index = 0; index < std::ssize(file.model.graphs); ++index) {
    RETURN_IF_ERROR(lister.AddSubgraph(index));
  }
  for (size_t index = 0; index < targets.size(); ++index) {
    RETURN_IF_ERROR(lister.AddFindings(*targets[index], file.assessments[index]));
  }
  for (const ir::Signature& signature : file.model.signatures) lister.AddSignature(signature);
  return std::move(lister).Finish();
}

}  // namespace litefit::report
