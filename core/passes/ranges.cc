#include "core/passes/ranges.h"

#include <cstdint>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_format.h"
#include "core/base/crc.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/passes/ports.h"

namespace litefit::passes {
namespace {

constexpr int kVersion = 1;
constexpr char kNote[] = "measured_as";

std::string Identity(int64_t size, uint32_t crc) {
  return absl::StrFormat("%d bytes with CRC-32 %u", size, crc);
}

std::string MeasuredFile(const v1::Ranges& ranges) {
  return Identity(ranges.model_size_bytes(), ranges.model_crc32());
}

}  // namespace

absl::Status CheckMeasured(const ir::Model& model, const Buffer& file, const v1::Ranges& ranges) {
  if (ranges.version() != kVersion) {
    return BadInput("--ranges: the file has version ", ranges.version(),
                    ", and this litefit reads version ", kVersion);
  }
  // Rewriting has removed some of the tensors.
  if (const auto note = model.notes.find(kNote);
      note != model.notes.end() && note->second == MeasuredFile(ranges)) {
    return absl::OkStatus();
  }
  Monitor unwatched;
  ASSIGN_OR_RETURN(const std::vector<uint32_t> crcs, Crc32s({{file}}, unwatched));
  if (const std::string own = Identity(std::ssize(file), crcs.front());
      own != MeasuredFile(ranges)) {
    return BadInput("--ranges: they were measured on another model, of ", MeasuredFile(ranges),
                    "; this one has ", own);
  }
  absl::flat_hash_set<absl::string_view> names;
  for (const Graph& graph : model.graphs) {
    for (TensorId id = 0; id < graph.tensor_count(); ++id) names.insert(graph.tensor(id).name);
  }
  for (const v1::ValueRange& range : ranges.tensors()) {
    if (!names.contains(range.name()))
      return BadInput("--ranges: the model has no tensor ", Quoted(range.name()));
  }
  return absl::OkStatus();
}

absl::Status CheckRanges(const ir::Model& model, const Buffer& file, const v1::Options& options) {
  absl::flat_hash_set<std::string> names;
  const std::vector<Port> inputs =
      options.input_ranges().empty() ? std::vector<Port>() : AllInputs(model);
  for (const Port& input : inputs)
    names.insert({input.name, model.graphs[input.graph].tensor(input.tensor).name});
  for (const v1::ValueRange& range : options.input_ranges()) {
    if (!names.contains(range.name()))
      return BadInput("--input-range: ", FindInputs(model, range.name()).status().message());
  }
  return options.has_ranges() ? CheckMeasured(model, file, options.ranges()) : absl::OkStatus();
}

void NoteMeasuredFile(const v1::Options& options, ir::Model& result) {
  if (options.has_ranges()) result.notes[kNote] = MeasuredFile(options.ranges());
}

}  // namespace litefit::passes
