#include "tests/core/rewrites/rewrite_test_support.h"

#include <functional>
#include <ranges>

#include "core/base/status.h"
#include "core/engine/apply.h"
#include "core/engine/fit.h"
#include "core/engine/loop.h"
#include "core/ir/verifier.h"
#include "core/ops/refine.h"
#include "core/passes/plan.h"
#include "google/protobuf/text_format.h"
#include "litefit/v1/options.pb.h"
#include "tests/text_ir/parse.h"

namespace litefit::rewrites {
namespace {

absl::StatusOr<Result> Run(absl::string_view text, const std::string& options_text,
                           const std::function<absl::Status(ir::Model&, engine::Job&)>& transform) {
  v1::Options options;
  if (!google::protobuf::TextFormat::ParseFromString(options_text, &options)) {
    return Bug("the test's options do not parse");
  }
  if (options.targets().empty() && options_text != kNoFlags) {
    for (const char* target : {"mldrift", "classic"}) options.add_targets(target);
  }
  ASSIGN_OR_RETURN(const Request request,
                   Request::From(options, engine::RewriteNames(passes::StandardPlan())));
  ir::Model input = Unwrap(ir::Parse(text));
  for (int index = 0; ir::Graph& graph : input.graphs) graph.origin = index++;
  ops::RefineShapes(input);
  request.Survey(input);
  Monitor monitor;
  eval::CheckMemo checks;
  engine::Job job(request, input, 0, monitor, checks);

  Result result{.model = input};
  RETURN_IF_ERROR(transform(result.model, job));
  if (const absl::Status verified = ir::Verify(result.model); !verified.ok()) {
    return Bug(verified.message(), "\n", ir::Print(result.model));
  }
  result.assessments = request.Survey(result.model);
  result.report = job.journal.Report();
  return result;
}

}  // namespace

std::vector<std::string> Result::Ops(int graph) const {
  std::vector<std::string> names;
  for (const ir::OpId op : model.graphs[graph].Schedule()) {
    names.push_back(DisplayName(model.graphs[graph].op(op)));
  }
  return names;
}

Node Result::Find(OpCode code, int nth) const {
  const ir::Graph& graph = model.graphs.front();
  for (const ir::OpId op : graph.Schedule()) {
    if (graph.op(op).code == code && nth-- == 0) return {graph, op};
  }
  return {};
}

std::vector<std::string> Result::Applied() const {
  std::vector<std::string> names;
  for (const v1::AppliedRewrite& rewrite : report.rewrites()) names.push_back(rewrite.name());
  return names;
}

std::ostream& operator<<(std::ostream& out, const Result& result) {
  out << "\n" << ir::Print(result.model);
  for (const v1::SkippedRewrite& skipped : result.report.skipped_rewrites()) {
    out << "skipped " << skipped.name() << ": " << skipped.reason() << "\n";
  }
  return out;
}

absl::StatusOr<Result> TryRewriting(absl::string_view text, const std::string& options) {
  return Planned(passes::StandardPlan(), text, options);
}

absl::StatusOr<Result> Planned(const engine::Plan& plan, absl::string_view text,
                               const std::string& options) {
  return Run(text, options, [&](ir::Model& model, engine::Job& job) -> absl::Status {
    ASSIGN_OR_RETURN(std::optional<engine::Fitted> fitted,
                     engine::Fit(plan, {model, job.request.Assess(model)}, job));
    if (fitted) model = std::move(fitted->model);
    return absl::OkStatus();
  });
}

Result Rewritten(absl::string_view text, const std::string& options) {
  return Unwrap(TryRewriting(text, options));
}

Result Looped(const std::vector<const Rewrite*>& catalogue, absl::string_view text,
              const std::string& options) {
  return Unwrap(Run(text, options, [&](ir::Model& model, engine::Job& job) {
    for (ir::Graph& graph : model.graphs) graph.Renumber();
    return engine::RunLoop(model, catalogue, job.request.Assess(model), /*at_any_cost=*/false, job);
  }));
}

absl::StatusOr<Result> Forced(const Rewrite& rewrite, absl::string_view text,
                              const std::string& options) {
  return Run(text, options, [&](ir::Model& model, engine::Job& job) {
    ir::Graph& graph = model.graphs.front();
    const std::vector<ir::OpId> order = graph.Schedule();
    for (const ir::OpId op : std::views::reverse(order)) {
      if (rewrite.matches(graph.op(op).code)) return engine::Force(graph, op, rewrite, job);
    }
    return Bug("the rewrite matches no op");
  });
}

}  // namespace litefit::rewrites
