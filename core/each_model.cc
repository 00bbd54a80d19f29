#include "core/each_model.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/containers/container.h"
#include "core/passes/ports.h"
#include "core/passes/ranges.h"
#include "core/report/parts.h"
#include "core/tflite/reader.h"

namespace litefit {
namespace {

using containers::Member;

// Counts the ops of all the models against one limit.
class SharedMonitor final : public Monitor {
 public:
  explicit SharedMonitor(Monitor& monitor) : monitor_(monitor) {}

  void BeginPhase(absl::string_view phase) override { monitor_.BeginPhase(phase); }
  absl::Status Poll() override { return monitor_.Poll(); }
  absl::Status AdmitOps(int64_t count) override { return monitor_.AdmitOps(ops_ += count); }
  absl::Status Charge(int64_t bytes) override { return monitor_.Charge(bytes); }
  void Refund(int64_t bytes) override { monitor_.Refund(bytes); }

 private:
  Monitor& monitor_;
  int64_t ops_ = 0;
};

// Takes from each model's list the items that are meant for other models. One that fits no model
// stays in all lists, so that the first model refuses it.
template <typename Item, typename Fits>
void Share(google::protobuf::RepeatedPtrField<Item>* (v1::Options::*list)(),
           const std::vector<ir::Model>& models, const Fits& fits,
           std::vector<v1::Options>& options) {
  for (size_t index = 0; index < models.size(); ++index) {
    auto& items = *(options[index].*list)();
    const auto is_for_others = [&](const Item& item) {
      return !fits(models[index], item) &&
             std::ranges::any_of(models, [&](const ir::Model& other) { return fits(other, item); });
    };
    items.erase(std::remove_if(items.begin(), items.end(), is_for_others), items.end());
  }
}

// What the caller leaves open, the container decides.
v1::Options WithDefaults(const Member& member, v1::Options options) {
  if (member.loader == Member::kLitertLm && options.targets().empty())
    options.add_targets("litert-lm");
  if (member.prefers_fp32 && options.precision() == v1::PRECISION_UNSPECIFIED)
    options.set_precision(v1::PRECISION_FP32);
  return options;
}

// An option that names an input, a signature or a measured file goes to the models that have it.
absl::StatusOr<std::vector<v1::Options>> OptionsFor(const std::vector<Member>& members,
                                                    const v1::Options& given, Monitor& monitor) {
  std::vector<v1::Options> options(members.size(), given);
  if (given.input_shapes().empty() && given.input_ranges().empty() && given.lengths().empty() &&
      given.keep_signatures().empty() && !given.has_ranges())
    return options;
  SharedMonitor shared(monitor);
  std::vector<ir::Model> models;
  std::vector<bool> was_measured;
  for (const Member& member : members) {
    absl::StatusOr<ir::Model> model = tflite::Read(member.bytes, shared);
    if (!model.ok()) return containers::Within(member, model.status());
    was_measured.push_back(given.has_ranges() &&
                           passes::CheckMeasured(*model, member.bytes, given.ranges()).ok());
    models.push_back(*std::move(model));
  }
  const auto has_input = [](const ir::Model& model, const auto& named) {
    return passes::FindInputs(model, named.name()).ok();
  };
  Share(&v1::Options::mutable_input_shapes, models, has_input, options);
  Share(&v1::Options::mutable_input_ranges, models, has_input, options);
  Share(
      &v1::Options::mutable_lengths, models,
      [](const ir::Model& model, const v1::Lengths& pair) {
        return passes::FindInputs(model, pair.values()).ok();
      },
      options);
  Share(
      &v1::Options::mutable_keep_signatures, models,
      [](const ir::Model& model, const std::string& key) {
        return std::ranges::count(model.signatures, key, &ir::Signature::key) > 0;
      },
      options);
  for (size_t index = 0; index < models.size(); ++index) {
    if (!was_measured[index] && std::ranges::count(was_measured, true) > 0)
      options[index].clear_ranges();
  }
  return options;
}

}  // namespace

absl::StatusOr<Outcome> ForEachModel(const Buffer& file, const v1::Options& options,
                                     Monitor& monitor, ModelJob job) {
  ASSIGN_OR_RETURN(const std::optional<containers::Container> container,
                   containers::Container::Open(file, monitor));
  if (!container) return job({.bytes = file}, options, monitor);

  ASSIGN_OR_RETURN(const std::vector<v1::Options> own_options,
                   OptionsFor(container->models(), options, monitor));
  SharedMonitor shared(monitor);
  const bool all_stay_on_cpu = std::ranges::all_of(container->models(), &Member::stays_on_cpu);
  Outcome whole;
  containers::Contents contents;
  for (const Member& model : container->models()) {
    absl::StatusOr<Outcome> part =
        job(model, WithDefaults(model, own_options[contents.size()]), shared);
    if (!part.ok()) return containers::Within(model, part.status());
    report::AddPart(model.name, std::move(part->report), !model.stays_on_cpu || all_stay_on_cpu,
                    whole.report);
    contents.push_back(part->output.empty() ? std::nullopt
                                            : std::optional(std::move(part->output)));
  }
  ASSIGN_OR_RETURN(std::optional<Pieces> changed, container->With(contents));
  const size_t size = changed ? TotalSize(*changed) : file.size();
  if (changed) whole.output = *std::move(changed);
  whole.report.mutable_input()->set_size_bytes(std::ssize(file));
  if (whole.report.has_output())
    whole.report.mutable_output()->set_size_bytes(static_cast<int64_t>(size));
  return whole;
}

}  // namespace litefit
