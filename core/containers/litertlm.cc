// A .litertlm file: "LITERTLM", three version numbers, the position at which the header ends, the
// header, and its sections, each at the start of a block.

#include <algorithm>

#include "absl/strings/match.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/containers/format.h"
#include "core/containers/litertlm_generated.h"
#include "core/containers/splice.h"

namespace litefit::containers {
namespace {

constexpr size_t kVersionAt = 8;
constexpr size_t kHeaderEndAt = 24;
constexpr size_t kHeaderAt = 32;
constexpr size_t kMaxHeaderBytes = 1 << 20;
constexpr size_t kBlockBytes = 16 << 10;
constexpr uint32_t kMajorVersion = 1;
constexpr uint8_t kModelKind = 3;

template <typename... Parts>
absl::Status Damaged(const Parts&... parts) {
  return BadInput("damaged .litertlm file: ", parts...);
}

template <typename T>
T Load(const Buffer& file, size_t position) {
  T value = 0;
  file.Slice(position, sizeof value).view().copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

std::optional<std::string> PropertyOf(const fb::Section& section, absl::string_view key) {
  for (size_t at = 0; section.properties() != nullptr && at < section.properties()->size(); ++at) {
    const fb::Property& property = *section.properties()->Get(at);
    const fb::Text* value = property.value_as_Text();
    if (value != nullptr && absl::EqualsIgnoreCase(flatbuffers::GetString(property.key()), key))
      return flatbuffers::GetString(value->text());
  }
  return std::nullopt;
}

std::string NameOf(const fb::Section& section, size_t index) {
  const std::optional<std::string> type = PropertyOf(section, "model_type");
  return absl::StrCat("section ", index, type ? " " + Quoted(*type) : "");
}

// A constraint lists back ends, such as "cpu, gpu". Mixed activations may be in fp16.
Member MemberOf(const fb::Section& section, std::string name, Buffer bytes) {
  const std::string back_ends = PlainName(PropertyOf(section, "backend_constraint").value_or(""));
  const std::string floats = PlainName(PropertyOf(section, "prefer_activation_type").value_or(""));
  return {.name = std::move(name),
          .bytes = std::move(bytes),
          .stays_on_cpu = !back_ends.empty() && !absl::StrContains(back_ends, "gpu"),
          .prefers_fp32 = floats == "fp32" || floats == "float32"};
}

class LitertLm final : public Format {
 public:
  explicit LitertLm(const Buffer& file) : file_(file) {}

  absl::Status Read() {
    RETURN_IF_ERROR(ReadHeader());
    const auto& list = *fb::GetHeader(header_.data() + kHeaderAt)->sections()->list();
    if (list.size() > kMaxEntries)
      return BadInput("the .litertlm file has ", list.size(), " sections, and the limit is ",
                      kMaxEntries);
    for (size_t index = 0; index < list.size(); ++index)
      sections_.push_back({index, list.Get(index)->begin(), list.Get(index)->end()});
    std::ranges::stable_sort(sections_, {}, [](const Section& section) {
      return std::pair(section.begin, section.end);
    });
    size_t taken = header_.size();
    for (Section& section : sections_) {
      const std::string name = NameOf(*list.Get(section.index), section.index);
      if (section.end < section.begin || section.end > file_.size())
        return Damaged(name, " runs from byte ", section.begin, " to ", section.end,
                       ", but the file has ", file_.size());
      if (section.begin < taken) return Damaged(name, " overlaps what comes before it");
      taken = section.end;
      section.is_model = list.Get(section.index)->kind() == kModelKind;
      if (section.is_model)
        members_.push_back(MemberOf(*list.Get(section.index), name,
                                    file_.Slice(section.begin, section.end - section.begin)));
    }
    return absl::OkStatus();
  }

  const std::vector<Member>& members() const override { return members_; }

  absl::StatusOr<Pieces> With(const Contents& contents) const override {
    std::string header = header_;
    auto& list =
        *fb::GetMutableHeader(header.data() + kHeaderAt)->mutable_sections()->mutable_list();
    Splice splice(file_, header.size());
    auto content = contents.begin();
    for (size_t at = 0; at < sections_.size(); ++at) {
      const Section& section = sections_[at];
      fb::Section& table = *list.GetMutableObject(section.index);
      // Neither is 0, so both are in the table.
      table.mutate_begin(splice.Moved(section.begin));
      const bool changes = section.is_model && content->has_value();
      if (changes) splice.Replace(section.begin, section.end, **content);
      table.mutate_end(splice.Moved(section.end));
      if (changes && at + 1 < sections_.size())
        splice.Realign(sections_[at + 1].begin, kBlockBytes);
      content += section.is_model;
    }
    Pieces pieces = std::move(splice).Finish();
    pieces.insert(pieces.begin(), Buffer::Own(std::move(header)));
    return pieces;
  }

 private:
  struct Section {
    size_t index, begin, end;
    bool is_model = false;
  };

  absl::Status ReadHeader() {
    if (file_.size() < kHeaderAt) return Damaged("it ends inside its header");
    if (const auto version = Load<uint32_t>(file_, kVersionAt); version != kMajorVersion)
      return BadInput("the .litertlm file has version ", version, "; only version ", kMajorVersion,
                      " is supported");
    const auto end = Load<uint64_t>(file_, kHeaderEndAt);
    if (end < kHeaderAt || end > file_.size())
      return Damaged("its header ends at byte ", end, ", but the file has ", file_.size());
    if (end > kMaxHeaderBytes)
      return BadInput("the .litertlm file's header has ", end, " bytes, and the limit is ",
                      kMaxHeaderBytes);
    header_ = std::string(file_.Slice(0, end).view());
    flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(header_.data()) + kHeaderAt,
                                   end - kHeaderAt);
    if (!fb::VerifyHeaderBuffer(verifier)) return Damaged("its header cannot be read");
    const fb::Sections* sections = fb::GetHeader(header_.data() + kHeaderAt)->sections();
    return sections != nullptr && sections->list() != nullptr
               ? absl::OkStatus()
               : Damaged("its header lists no sections");
  }

  Buffer file_;
  // From the start of the file.
  std::string header_;
  // In the order of the file.
  std::vector<Section> sections_;
  std::vector<Member> members_;
};

}  // namespace

bool IsLitertLm(const Buffer& file) { return file.Slice(0, kVersionAt).view() == "LITERTLM"; }

absl::StatusOr<std::unique_ptr<Format>> ReadLitertLm(const Buffer& file) {
  auto format = std::make_unique<LitertLm>(file);
  RETURN_IF_ERROR(format->Read());
  return format;
}

}  // namespace litefit::containers
