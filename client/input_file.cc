#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/posix.h"
#include "core/base/status.h"
#include "litefit/files.h"

namespace litefit::client {
namespace {

// An endless pipe must not fill the disk.
constexpr int64_t kMaxPipedGib = 16;

// In nanoseconds.
int64_t WrittenAt(const struct stat& info) {
  return static_cast<int64_t>(info.st_mtim.tv_sec * uint64_t{1'000'000'000} + info.st_mtim.tv_nsec);
}

struct stat Info(const Descriptor& file) {
  struct stat info{};
  fstat(file.get(), &info);
  return info;
}

}  // namespace

InputFile::InputFile(Descriptor file, std::string name, int64_t size)
    : file_(std::move(file)),
      name_(std::move(name)),
      size_(size),
      written_at_(WrittenAt(Info(file_))) {}

bool InputFile::HasChanged() const {
  const struct stat info = Info(file_);
  return info.st_size != size_ || WrittenAt(info) != written_at_;
}

absl::Status InputFile::CheckUnchanged() const {
  return HasChanged() ? BadInput("'", name_, "' changed while it was being read")
                      : absl::OkStatus();
}

absl::StatusOr<InputFile> InputFile::Open(const std::string& path) {
  const bool standard_input = path == "-";
  std::string name = standard_input ? "standard input" : path.substr(path.rfind('/') + 1);
  Descriptor file(standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                 : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat info{};
  if (!file.valid() || fstat(file.get(), &info) != 0) return FileError("read", path);
  if (S_ISDIR(info.st_mode)) return BadInput("'", path, "' is a folder, not a file");
  if (S_ISCHR(info.st_mode) || S_ISBLK(info.st_mode)) {
    return BadInput("'", path, "' is ", isatty(file.get()) ? "a terminal" : "a device",
                    ", not a file");
  }
  if (S_ISREG(info.st_mode) && lseek(file.get(), 0, SEEK_CUR) == 0) {
    return InputFile(std::move(file), std::move(name), info.st_size);
  }

  ASSIGN_OR_RETURN(Descriptor copy, ScratchFile());
  const int64_t size = CopyAll(file.get(), copy.get(), kMaxPipedGib << 30);
  if (size < 0) return FileError("make a temporary copy of", path);
  if (size > kMaxPipedGib << 30) {
    return BadInput("'", path, "' is a pipe of more than ", kMaxPipedGib, " GiB; name a file");
  }
  return InputFile(std::move(copy), std::move(name), size);
}

absl::StatusOr<InputFile> InputFile::FromBytes(std::string name, absl::string_view bytes) {
  Descriptor file(memfd_create("litefit", MFD_CLOEXEC));
  if (!file.valid() || !WriteAll(file.get(), bytes)) return FileError("copy", name);
  return InputFile(std::move(file), std::move(name), static_cast<int64_t>(bytes.size()));
}

absl::Status InputFile::Read(int64_t offset, int64_t length, std::string& bytes) const {
  if (offset < 0 || length < 0 || offset > size_ || length > size_ - offset) {
    return BadInput("'", name_, "' has no ", length, " bytes at offset ", offset);
  }
  bytes.resize(length);
  for (int64_t done = 0; done < length;) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(file_.get(), bytes.data() + done, length - done, offset + done));
    if (count < 0) return FileError("read", name_);
    if (count == 0) return BadInput("'", name_, "' shrank while it was being read");
    done += count;
  }
  return absl::OkStatus();
}

}  // namespace litefit::client
