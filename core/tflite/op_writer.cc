#include <string>
#include <vector>

#include "core/base/status.h"
#include "core/tflite/graph_plan.h"

namespace litefit::tflite {
namespace {

using flatbuffers::Offset;

// Not every runtime looks for custom options outside the flatbuffer, so small ones stay inside.
constexpr size_t kLargeCustomOptions = size_t{16} << 20;

struct WrittenOptions {
  uint8_t tag = 0;
  TableRef table;
};

std::string Describe(const ir::Op& op) {
  return absl::StrCat("op ", op.origin, " (", ir::DisplayName(op), ")");
}

// Null unless they describe this op.
const OpExtras* ExtrasOf(const ir::Op& op) {
  return op.extras != nullptr && op.extras->code == op.code ? op.extras.get() : nullptr;
}

// Whether the op has the attributes that the reader gave it.
bool KeepsAttributes(const ir::Op& op, const OpExtras& extras) {
  const OptionsType* own = OptionsType::Of(op.code);
  const StoredOptions stored = own ? OptionsOf(*extras.table)[own->slot()] : StoredOptions();
  if (stored.table == nullptr || stored.tag != own->tag()) return op.attributes.entries().empty();
  return op.attributes == own->Read(*stored.table);
}

// To a runtime, no table means zeros and an empty one means the defaults.
bool NeedsOwnTable(const ir::Op& op, const OpExtras* extras) {
  if (!op.attributes.entries().empty()) return true;
  if (extras != nullptr) return !KeepsAttributes(op, *extras);
  // Their operands say it all, and an empty table would contradict them.
  return op.code != ir::OpCode::kReshape && op.code != ir::OpCode::kCast;
}

absl::StatusOr<WrittenOptions> WriteOptions(const ir::Op& op, int slot, Sink& sink) {
  const OpExtras* extras = ExtrasOf(op);
  const StoredOptions stored = extras ? OptionsOf(*extras->table)[slot] : StoredOptions();
  const OptionsType* own = OptionsType::Of(op.code);
  if (extras != nullptr && extras->unknown_options[slot]) {
    if (sink.keeps_original() && KeepsAttributes(op, *extras)) {
      return WrittenOptions{stored.tag, TableRef(stored.table)};
    }
    return BadInput("cannot rewrite this model safely: the options of ", Describe(op),
                    " must be written anew, but their table, of type ", stored.tag,
                    ", is newer than this version of litefit");
  }
  const bool is_own = own != nullptr && own->slot() == slot && NeedsOwnTable(op, extras);
  if (!is_own && stored.table == nullptr) return WrittenOptions();
  const OptionsType& type = is_own ? *own : *OptionsType::Find(slot, stored.tag);
  const absl::StatusOr<flatbuffers::uoffset_t> table =
      is_own ? type.Write(op.attributes, sink.builder())
             : type.Write(type.Read(*stored.table), sink.builder());
  if (!table.ok()) return Bug(Describe(op), ": ", table.status().message());
  return WrittenOptions{type.tag(), TableRef(Offset<void>(*table))};
}

bool IsUnchanged(const ir::Op& op, const OpExtras& extras, const GraphPlan& plan, Sink& sink) {
  const fb::Operator& table = *extras.table;
  return sink.CodeOf(op) == table.code_index() && KeepsAttributes(op, extras) &&
         plan.IndicesOf(op.inputs) == Numbers(table.inputs()) &&
         plan.IndicesOf(op.outputs) == Numbers(table.outputs()) &&
         plan.IndicesOf(op.intermediates) == Numbers(table.intermediates()) &&
         op.custom_options.view() == Bytes(table.custom_options());
}

Offset<flatbuffers::Vector<uint8_t>> WriteMutatedInputs(const ir::Op& op, const ir::Graph& graph,
                                                        flatbuffers::FlatBufferBuilder& builder) {
  const OpExtras* extras = ExtrasOf(op);
  if (extras == nullptr) return 0;
  const auto* stored = extras->table->mutates_input();
  if (Size(stored) == 0 || op.inputs.size() == Size(extras->table->inputs())) {
    return Copy(stored, builder);
  }
  std::vector<uint8_t> mutated;
  for (const ir::TensorId id : op.inputs) {
    mutated.push_back(id != ir::kNoTensor && graph.tensor(id).is_variable ? 1 : 0);
  }
  return builder.CreateVector(mutated);
}

}  // namespace

absl::StatusOr<TableRef> WriteOp(const ir::Op& op, const GraphPlan& plan, Sink& sink) {
  const OpExtras* extras = ExtrasOf(op);
  if (extras != nullptr && extras->unknown_field) {
    if (sink.keeps_original() && IsUnchanged(op, *extras, plan, sink))
      return TableRef(extras->table);
    return CannotRebuild(Describe(op), *extras->unknown_field);
  }
  if (const absl::Status fit = CheckAttributesFit(OptionsType::Of(op.code), op.attributes);
      !fit.ok()) {
    return Bug(Describe(op), ": ", fit.message());
  }
  flatbuffers::FlatBufferBuilder& builder = sink.builder();
  const uint32_t code = sink.CodeOf(op);
  ASSIGN_OR_RETURN(const WrittenOptions options, WriteOptions(op, 0, sink));
  ASSIGN_OR_RETURN(const WrittenOptions more_options, WriteOptions(op, 1, sink));
  const auto inputs = builder.CreateVector(plan.IndicesOf(op.inputs));
  const auto outputs = builder.CreateVector(plan.IndicesOf(op.outputs));
  const auto intermediates =
      op.intermediates.empty() ? 0 : builder.CreateVector(plan.IndicesOf(op.intermediates));
  const auto mutated = WriteMutatedInputs(op, *plan.graph, builder);

  fb::OperatorBuilder table(builder);
  if (!op.custom_options.empty() || (extras != nullptr && extras->table->custom_options())) {
    const bool by_offset = (extras != nullptr && extras->custom_options_by_offset) ||
                           (sink.by_offset() && op.custom_options.size() > kLargeCustomOptions);
    sink.layout().AddData(sink.layout().Store(op.custom_options, by_offset),
                          fb::Operator::VT_CUSTOM_OPTIONS, fb::Operator::VT_CUSTOM_OPTIONS_OFFSET,
                          fb::Operator::VT_CUSTOM_OPTIONS_SIZE);
  }
  table.add_code_index(code);
  table.add_inputs(inputs);
  table.add_outputs(outputs);
  table.add_intermediates(intermediates);
  table.add_mutates_input(mutated);
  sink.layout().AddTable(fb::Operator::VT_OPTIONS, options.table);
  sink.layout().AddTable(fb::Operator::VT_MORE_OPTIONS, more_options.table);
  if (extras != nullptr) {
    table.add_debug_index(extras->table->debug_index());
    table.add_custom_options_format(extras->table->custom_options_format());
  }
  table.add_options_type(options.tag);
  table.add_more_options_type(more_options.tag);
  return TableRef(table.Finish());
}

}  // namespace litefit::tflite
