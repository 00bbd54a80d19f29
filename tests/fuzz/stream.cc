// Joins the real client to the real server, through a wire that a script damages.

#include <zlib.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "client/exchange.h"
#include "core/base/status.h"
#include "core/tflite/writer.h"
#include "server/call.h"
#include "tests/fuzz/on_demand.h"
#include "tests/text_ir/parse.h"

namespace litefit::fuzz {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// Zeros once it has run out, which damage nothing.
class Script {
 public:
  explicit Script(absl::string_view bytes) : bytes_(bytes) {}

  absl::string_view Bytes(size_t count) {
    return std::exchange(bytes_, absl::ClippedSubstr(bytes_, count)).substr(0, count);
  }
  size_t Below(size_t limit) {
    const absl::string_view byte = Bytes(1);
    return byte.empty() ? 0 : static_cast<uint8_t>(byte.front()) % limit;
  }
  // Near `old`, or near a power of two.
  uint64_t Number(uint64_t old) {
    const uint64_t base = Below(2) == 0 ? old : uint64_t{1} << Below(64);
    return base + Below(9) - 4;
  }

 private:
  absl::string_view bytes_;
};

// Changes one field, at any depth. The options are left to the other fuzzers.
void Damage(Message& message, Script& script) {
  const auto& edit = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  edit.ListFields(message, &fields);
  const auto* type = message.GetDescriptor();
  const FieldDescriptor* field =
      fields.empty() || script.Below(4) == 1
          ? type->field(static_cast<int>(script.Below(type->field_count())))
          : fields[script.Below(fields.size())];
  if (field->name() == "options" || field->name() == "report" || script.Below(8) == 1)
    return edit.ClearField(&message, field);
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE) {
    if (!field->is_repeated()) return Damage(*edit.MutableMessage(&message, field), script);
    const int count = edit.FieldSize(message, field);
    const auto index = static_cast<int>(script.Below(count + 1));
    return Damage(index == count ? *edit.AddMessage(&message, field)
                                 : *edit.MutableRepeatedMessage(&message, field, index),
                  script);
  }
  if (field->is_repeated()) return edit.AddUInt32(&message, field, script.Number(0));
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_BOOL)
    return edit.SetBool(&message, field, !edit.GetBool(message, field));
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT64)
    return edit.SetInt64(&message, field,
                         static_cast<int64_t>(script.Number(edit.GetInt64(message, field))));
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_UINT64)
    return edit.SetUInt64(&message, field, script.Number(edit.GetUInt64(message, field)));
  std::string text = edit.GetString(message, field);
  const size_t place = text.size() * script.Below(256) / 255;
  const size_t removed = script.Below(4);
  edit.SetString(&message, field,
                 text.replace(place, removed, std::string(script.Bytes(script.Below(4)))));
}

// No checksum covers these, so to change one can rightly change the result.
bool SaysWhatToDo(const v1::CallRequest& request) {
  return request.has_header() || request.has_supplied();
}
bool SaysWhatToDo(const v1::CallResponse& response) { return response.has_want(); }

// Both directions. A read that could never be answered ends the call, as a timeout would.
class Wire final : public client::Stream {
 public:
  // The first byte says which direction the rest damages.
  explicit Wire(absl::string_view script)
      : script_(script), damages_requests_(script_.Below(2) == 0) {}

  bool Write(const v1::CallRequest& request, bool last) override {
    const std::lock_guard lock(mutex_);
    Pass(request, damages_requests_, up_);
    up_.ended |= last;
    return !down_.ended;
  }
  bool Read(v1::CallResponse& response) override { return Take(down_, up_, response); }
  absl::Status Finish() override {
    std::unique_lock lock(mutex_);
    up_.ended = true;
    changed_.notify_all();
    changed_.wait(lock, [this] { return status_.has_value(); });
    return status_.value_or(absl::OkStatus());
  }

  void Serve() {
    const server::Limits limits{.memory_budget = 64 << 20};
    server::Admission admission(limits);
    server::CallRecord record;
    ServerEnd end(*this);
    const absl::Status status =
        ServeCall(server::StreamingMethods()[1], limits, admission, end, record);
    const std::lock_guard lock(mutex_);
    status_ = status;
    down_.ended = true;
    changed_.notify_all();
  }

  // Once both ends are done.
  bool damaged() const { return damaged_; }
  bool may_differ() const { return may_differ_; }

 private:
  template <typename T>
  struct Lane {
    std::deque<T> messages;
    bool ended = false;
    bool has_reader = false;
  };

  class ServerEnd final : public server::Stream {
   public:
    explicit ServerEnd(Wire& wire) : wire_(wire) {}
    absl::StatusOr<bool> Read(v1::CallRequest& request, absl::Time /*deadline*/) override {
      return wire_.Take(wire_.up_, wire_.down_, request);
    }
    absl::Status Write(const v1::CallResponse& response, bool /*urgent*/) override {
      const std::lock_guard lock(wire_.mutex_);
      // When it comes depends on the clock.
      if (!response.has_progress()) wire_.Pass(response, !wire_.damages_requests_, wire_.down_);
      return absl::OkStatus();
    }
    absl::Status Poll() override { return absl::OkStatus(); }

   private:
    Wire& wire_;
  };

  template <typename T>
  void Pass(T message, bool may_damage, Lane<T>& lane) {
    enum Fate : uint8_t { kDrop = 1, kRepeat, kEnd, kDamage, kFates = 8 };
    const size_t fate = may_damage ? script_.Below(kFates) : 0;
    damaged_ |= fate >= kDrop && fate <= kDamage;
    lane.ended |= fate == kEnd;
    if (fate == kDamage) {
      may_differ_ |= SaysWhatToDo(message);
      Damage(message, script_);
      may_differ_ |= SaysWhatToDo(message);
    }
    if (!lane.ended && fate != kDrop)
      lane.messages.insert(lane.messages.end(), fate == kRepeat ? 2 : 1, message);
    changed_.notify_all();
  }

  template <typename T, typename Other>
  bool Take(Lane<T>& lane, const Lane<Other>& opposite, T& message) {
    std::unique_lock lock(mutex_);
    lane.has_reader = true;
    changed_.wait(lock, [&] {
      return !lane.messages.empty() || lane.ended ||
             (opposite.has_reader && opposite.messages.empty() && !opposite.ended);
    });
    lane.has_reader = false;
    if (lane.messages.empty()) return false;
    message = std::move(lane.messages.front());
    lane.messages.pop_front();
    return true;
  }

  Script script_;
  const bool damages_requests_;
  bool damaged_ = false;
  bool may_differ_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
  Lane<v1::CallRequest> up_;
  Lane<v1::CallResponse> down_;
  std::optional<absl::Status> status_;
};

// Large enough to go on demand. Its ranges make the server ask for a CRC too.
struct Subject {
  Subject() {
    const ir::Model parsed = ir::Parse(R"(
      graph main(%ids: i32[1,6]) -> (%rows) {
        %table = const f32[9000,32]
        %rows = GATHER(%table, %ids) {axis=0} : f32[1,6,32]
      })")
                                 .value();
    const std::string bytes = Join(tflite::Write(parsed).value().pieces);
    v1::Ranges& ranges = *call.header.mutable_options()->mutable_ranges();
    ranges.set_version(1);
    ranges.set_model_size_bytes(std::ssize(bytes));
    ranges.set_model_crc32(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
    Monitor unbounded;
    fitted = Join(Rewrite(bytes, call.header.options(), unbounded).value().output);
    file =
        std::make_unique<client::InputFile>(client::InputFile::FromBytes("model", bytes).value());
    call.files = {file.get()};
  }

  std::unique_ptr<client::InputFile> file;
  client::Call call;
  std::string fitted;
};

}  // namespace

absl::Status CheckStream(absl::string_view script) {
  static const Subject& subject = *new Subject();
  Wire wire(script);
  client::StringSink result;
  client::Call call = subject.call;
  call.result = &result;
  std::thread server([&] { wire.Serve(); });
  const absl::Status ours = client::Exchange(call, /*eager=*/true, wire).status();
  absl::Status theirs = wire.Finish();
  server.join();
  if (absl::IsInternal(theirs)) return theirs;
  if (!ours.ok()) return wire.damaged() ? absl::OkStatus() : ours;
  return result.bytes() == subject.fitted || wire.may_differ() ? absl::OkStatus()
                                                               : Bug("a wrong result passed");
}

}  // namespace litefit::fuzz
