#include "tests/fuzz/mutator.h"

#include <algorithm>
#include <climits>
#include <memory>
#include <utility>
#include <vector>

#include "core/ir/constant.h"
#include "core/ir/verifier.h"
#include "core/tflite/reader.h"
#include "core/tflite/writer.h"

namespace litefit::fuzz {
namespace {

constexpr int64_t kSizes[] = {0, 1, 1, 1, 2, 3, 4, 5, 8, 17, 2049, 65536, 1 << 30, INT_MAX};
constexpr int64_t kValues[] = {0, 1, 2, 3, 4, 5, 7, 31, 64, -1, -2, -5, 1 << 20, INT_MAX, INT_MIN};
constexpr ir::Type kTypes[] = {ir::Type::kF32, ir::Type::kF16,    ir::Type::kI32,
                               ir::Type::kI64, ir::Type::kI8,     ir::Type::kU8,
                               ir::Type::kI16, ir::Type::kI4,     ir::Type::kBool,
                               ir::Type::kF64, ir::Type::kString, ir::Type::kResource};
constexpr const char* kOptions[] = {"axis",
                                    "batch_dims",
                                    "keep_dims",
                                    "adj_x",
                                    "adj_y",
                                    "begin_mask",
                                    "end_mask",
                                    "ellipsis_mask",
                                    "new_axis_mask",
                                    "shrink_axis_mask",
                                    "num_splits",
                                    "exclusive",
                                    "fused_activation_function"};
constexpr int kOpCodes = 165;
constexpr int64_t kMaxNewConstantBytes = 4096;

class Mutator {
 public:
  Mutator(ir::Graph& graph, std::mt19937& random) : graph_(graph), random_(random) {}

  void Mutate() {
    const std::vector<ir::OpId> ops = graph_.Schedule();
    if (ops.empty() || graph_.tensor_count() == 0) return;
    const size_t kind = Below(8);
    if (kind == 0) {
      ResizeEverywhere();
    } else if (kind < 5) {
      ChangeTensor(graph_.mutable_tensor(AnyTensor()));
    } else {
      const ir::OpId id = Pick(ops);
      ir::Op op = graph_.op(id);
      ChangeOp(op);
      graph_.RemoveOp(id);
      graph_.AddOp(std::move(op));
    }
  }

 private:
  size_t Below(size_t limit) { return random_() % limit; }

  template <typename List>
  auto Pick(List& list) -> decltype(list[0]) {
    return list[Below(std::size(list))];
  }

  ir::TensorId AnyTensor() { return static_cast<ir::TensorId>(Below(graph_.tensor_count())); }

  // Repeats or cuts a constant's bytes to fit its new shape or type.
  static void FitData(ir::Tensor& tensor) {
    if (!tensor.constant || ir::StoredBytes(tensor) > kMaxNewConstantBytes) return;
    std::string data(ir::StoredBytes(tensor), '\0');
    for (size_t at = 0; at < data.size() && !tensor.data.empty(); ++at) {
      data[at] = tensor.data.view()[at % tensor.data.size()];
    }
    tensor.data = Buffer::Own(std::move(data));
  }

  // Every dimension of one size gets another, so that the ops may still agree.
  void ResizeEverywhere() {
    const ir::Dims example = graph_.tensor(AnyTensor()).shape;
    if (example.empty()) return;
    const int64_t old_size = Pick(example);
    const int64_t new_size = Below(3) == 0 ? ir::kUnknown : Pick(kSizes);
    for (ir::TensorId id = 0; id < graph_.tensor_count(); ++id) {
      ir::Tensor& tensor = graph_.mutable_tensor(id);
      if (tensor.constant && new_size == ir::kUnknown) continue;
      ir::Dims shape = tensor.shape;
      std::ranges::replace(shape, old_size, new_size);
      tensor.set_shape(shape);
      FitData(tensor);
    }
  }

  void ChangeValue(ir::Tensor& tensor) {
    const int64_t count = ir::ElementCount(tensor.shape);
    if (!ir::HasPlainData(tensor) || !ir::IsNumeric(tensor.type) || count == 0) return;
    std::string data(tensor.data.view());
    const auto index = static_cast<int64_t>(Below(count));
    ir::StoreNumber(tensor.type, static_cast<double>(Pick(kValues)), data.data(), index);
    tensor.data = Buffer::Own(std::move(data));
  }

  void ChangeTensor(ir::Tensor& tensor) {
    if (tensor.constant && Below(2) == 0) return ChangeValue(tensor);
    ir::Dims shape = tensor.shape;
    const size_t kind = Below(7);
    if (kind == 0) {
      tensor.type = Pick(kTypes);
    } else if (kind == 1) {
      const size_t scales = shape.empty() || Below(2) ? 1 : std::clamp<int64_t>(shape[0], 1, 64);
      tensor.quantization = std::make_shared<ir::Quantization>(ir::Quantization{
          std::vector(scales, 0.25F * Below(3)), std::vector(scales, Pick(kValues))});
    } else if (kind == 2) {
      tensor.constant = !tensor.constant;
      tensor.data = {};
    } else if (kind == 3 || shape.empty()) {
      shape.insert(shape.begin() + Below(shape.size() + 1), Pick(kSizes));
    } else if (kind == 4) {
      shape.erase(shape.begin() + Below(shape.size()));
    } else {
      Pick(shape) = Below(4) == 0 ? ir::kUnknown : Pick(kSizes);
    }
    tensor.set_shape(shape);
    FitData(tensor);
  }

  void ChangeOp(ir::Op& op) {
    const size_t kind = Below(9);
    if (kind == 0) {
      op.code = static_cast<ir::OpCode>(Below(kOpCodes));
      op.attributes = {};
      op.extras = nullptr;
    } else if (kind == 1) {
      op.version = 1 + static_cast<int>(Below(6));
    } else if (kind == 2 && !op.attributes.entries().empty()) {
      op.attributes.Set(std::string(Pick(op.attributes.entries()).first), Pick(kValues));
    } else if (kind <= 3) {
      op.attributes.Set(Pick(kOptions), Pick(kValues));
    } else if (kind == 4) {
      op.outputs.push_back(graph_.AddTensor({}));
    } else if (kind == 5 || op.inputs.empty()) {
      op.inputs.push_back(AnyTensor());
    } else if (kind == 6) {
      op.inputs.pop_back();
    } else if (kind == 7) {
      std::swap(op.inputs.front(), op.inputs.back());
    } else {
      Pick(op.inputs) = Below(4) == 0 ? ir::kNoTensor : AnyTensor();
    }
  }

  ir::Graph& graph_;
  std::mt19937& random_;
};

}  // namespace

std::optional<std::string> MutateGraph(absl::string_view file, std::mt19937& random) {
  Monitor monitor;
  absl::StatusOr<ir::Model> model = tflite::Read(Buffer::Borrow(file), monitor);
  if (!model.ok() || model->graphs.empty() || !ir::Verify(*model).ok()) return std::nullopt;
  Mutator(model->graphs[random() % model->graphs.size()], random).Mutate();
  if (!ir::Verify(*model).ok()) return std::nullopt;
  const absl::StatusOr<tflite::Written> written = tflite::Write(*model);
  if (!written.ok()) return std::nullopt;
  return Join(written->pieces);
}

}  // namespace litefit::fuzz
