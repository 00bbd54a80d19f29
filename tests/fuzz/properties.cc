#include "tests/fuzz/properties.h"

#include <algorithm>
#include <string>
#include <utility>

#include "client/render/render.h"
#include "core/base/status.h"
#include "core/ir/verifier.h"
#include "core/pipeline.h"
#include "core/tflite/reader.h"
#include "core/tflite/writer.h"
#include "tests/fuzz/on_demand.h"
#include "tests/fuzz/small_budget.h"

namespace litefit::fuzz {
namespace {

absl::Status AllowBadInput(const absl::Status& status) {
  return absl::IsInvalidArgument(status) ? absl::OkStatus() : status;
}

absl::StatusOr<std::string> ReadAndWrite(absl::string_view file) {
  SmallBudget budget;
  ASSIGN_OR_RETURN(const ir::Model model, tflite::Read(Buffer::Borrow(file), budget));
  RETURN_IF_ERROR(ir::Verify(model));
  ASSIGN_OR_RETURN(const tflite::Written written, tflite::Write(model));
  return Join(written.pieces);
}

absl::StatusOr<v1::Report> Listed(absl::string_view file, v1::Options options, Monitor& monitor) {
  options.set_verbose(true);
  return Analyze(file, options, monitor);
}

// Names come from `model`, since core would refuse any others at once.
v1::Options ChooseOptions(uint32_t choices, const v1::ModelSummary& model) {
  const auto take = [&choices](int bits) {
    return static_cast<int>(std::exchange(choices, choices >> bits) & ((1U << bits) - 1));
  };
  v1::Options options;
  if (take(1)) options.add_targets("mldrift");
  if (take(1)) options.add_targets("classic");
  if (take(1)) options.set_precision(v1::PRECISION_FP32);
  if (take(2) == 3) options.add_deny_ops("GATHER");
  options.set_require_full_gpu(take(1));
  options.set_exact_only(take(2) == 3);
  options.set_gather_strategy(static_cast<v1::GatherStrategy>(take(2)));
  options.set_float16_weights(take(2) == 3);
  options.set_max_batch(std::max(take(3) - 4, 0));
  options.set_verbose(take(2) == 3);
  options.set_pin_shapes(take(1));
  options.set_narrow_io(take(1));
  options.set_state_as_io(take(1));
  const auto& signatures = model.listing().signatures();
  if (take(1) && !signatures.empty()) options.add_keep_signatures(signatures.rbegin()->key());
  if (take(3) == 7 && model.inputs_size() > 1) {
    v1::Lengths& lengths = *options.add_lengths();
    lengths.set_values(model.inputs(0).name());
    lengths.set_lengths(model.inputs(1).name());
  }
  if (take(2) == 3 && !model.inputs().empty()) {
    constexpr int kSizes[] = {2, 3, 64, 1 << 30};
    const int size = kSizes[take(2)];
    v1::InputShape& shape = *options.add_input_shapes();
    shape.set_name(model.inputs(0).name());
    for (const int dim : model.inputs(0).shape()) shape.add_dims(dim < 0 ? size : dim);
  }
  options.set_dequantize(take(1));
  options.set_optimize(take(1));
  return options;
}

absl::Status CheckReport(const v1::Report& report, const v1::Report& of_result) {
  // Parsing refuses a string that is not UTF-8.
  if (!v1::Report().ParseFromString(report.SerializeAsString())) {
    return Bug("the report cannot be sent");
  }
  for (int index = 0; index < report.targets_size(); ++index) {
    const v1::Assessment& promised = report.targets(index).after();
    const v1::Assessment& found = of_result.targets(index).before();
    if (promised.verdict() != found.verdict() || promised.gpu_ops() != found.gpu_ops()) {
      return Bug("the result is not as the report says for ", report.targets(index).target());
    }
  }
  for (const render::Format format : {render::Format::kText, render::Format::kHtml}) {
    if (render::Render(report, format, {.verbose = true}).find('\033') != std::string::npos) {
      return Bug("the report can steer a terminal");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckOutcome(const Outcome& outcome, const v1::Options& options) {
  const std::string result = Join(outcome.output);
  Monitor unbounded;
  const absl::StatusOr<Outcome> again = Rewrite(result, options, unbounded);
  if (!again.ok()) return Bug("the result is refused: ", again.status().message());
  RETURN_IF_ERROR(CheckReport(outcome.report, again->report));
  if (Join(again->output) == result) return absl::OkStatus();
  return Bug("a second run changes the result: ",
             again->report.rewrites().empty() ? "" : again->report.rewrites(0).name());
}

}  // namespace

absl::Status CheckReader(absl::string_view file) {
  const absl::StatusOr<std::string> once = ReadAndWrite(file);
  if (!once.ok()) return AllowBadInput(once.status());
  const absl::StatusOr<std::string> twice = ReadAndWrite(*once);
  if (!twice.ok()) return Bug("what was written is refused: ", twice.status().message());
  return absl::OkStatus();
}

absl::Status CheckContainer(absl::string_view file, uint32_t choices) {
  return CheckOnDemand(file, ChooseOptions(choices, {}));
}

absl::Status CheckRewrite(absl::string_view file, uint32_t choices) {
  SmallBudget for_analysis;
  const absl::StatusOr<v1::Report> analysis = Listed(file, {}, for_analysis);
  if (!analysis.ok()) return AllowBadInput(analysis.status());
  const v1::Options options = ChooseOptions(choices, analysis->input());
  SmallBudget budget;
  const absl::StatusOr<Outcome> outcome = Rewrite(file, options, budget);
  const absl::Status status =
      outcome.ok() ? CheckOutcome(*outcome, options) : AllowBadInput(outcome.status());
  return status.ok() ? status : Bug(status.message(), ", with {", options.ShortDebugString(), "}");
}

}  // namespace litefit::fuzz
