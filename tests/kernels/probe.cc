// Prints what ops::Infer and ops::RequiredVersion say of each op of the given .tflite files, so
// that test_kernels.py can hold them against the interpreter. One line per op, parted by tabs:
// file, op, version in the file, required version or 0, recorded results, inferred results.

#include <fstream>
#include <iostream>
#include <iterator>
#include <string>

#include "absl/strings/str_join.h"
#include "core/ops/infer.h"
#include "core/ops/versions.h"
#include "core/tflite/reader.h"

namespace litefit::ir {
namespace {

std::string Recorded(const Graph& graph, const Op& op) {
  return absl::StrJoin(op.outputs, " ", [&](std::string* out, TensorId id) {
    absl::StrAppend(out, id == kNoTensor ? "_" : TypeAndShape(graph.tensor(id)));
  });
}

std::string Describe(const absl::StatusOr<ops::InferredOutputs>& outputs) {
  if (!outputs.ok()) return outputs.status().ToString();
  return absl::StrJoin(*outputs, " ", [](std::string* out, const ops::Inferred& output) {
    absl::StrAppend(out, Name(output.type), ToString(output.shape));
  });
}

absl::Status Probe(const char* path) {
  std::ifstream stream(path, std::ios::binary);
  const std::string file(std::istreambuf_iterator<char>(stream), {});
  Monitor monitor;
  const absl::StatusOr<Model> model = tflite::Read(Buffer::Borrow(file), monitor);
  if (!model.ok()) return model.status();
  for (const Graph& graph : model->graphs) {
    for (const OpId id : graph.Schedule()) {
      const Op& op = graph.op(id);
      std::cout << path << '\t' << DisplayName(op) << '\t' << op.version << '\t'
                << ops::RequiredVersion(graph, op).value_or(0) << '\t' << Recorded(graph, op)
                << '\t' << Describe(ops::Infer(graph, op)) << '\n';
    }
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace litefit::ir

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    if (const absl::Status status = litefit::ir::Probe(argv[i]); !status.ok()) {
      std::cerr << argv[i] << ": " << status << '\n';
      return 1;
    }
  }
  return 0;
}
