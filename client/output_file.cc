#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <limits>

#include "client/posix.h"
#include "core/base/status.h"
#include "litefit/files.h"
#include "proto/wire.h"

namespace litefit::client {
namespace {

namespace fs = std::filesystem;

// Shorter pieces are gathered into one write.
constexpr size_t kDirectWriteBytes = 64 << 10;

// Unlike fs::canonical, this also follows a link to a file that is not there yet.
fs::path FollowLinks(fs::path path) {
  constexpr int kMaxLinks = 40;
  std::error_code error;
  for (int i = 0; i < kMaxLinks && fs::is_symlink(path, error); ++i) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

fs::path FolderOf(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

std::string DraftPath(const fs::path& destination) {
  return FolderOf(destination) / (".litefit-" + wire::NewRequestId());
}

std::string ProcPath(const Descriptor& file) { return absl::StrCat("/proc/self/fd/", file.get()); }

}  // namespace

absl::StatusOr<std::unique_ptr<OutputFile>> OutputFile::Create(const std::string& path) {
  if (path.empty()) return BadInput("the output's path is empty");
  std::unique_ptr<OutputFile> output(new OutputFile(path));
  struct stat info{};
  const bool exists = path != "-" && stat(path.c_str(), &info) == 0;
  if (path != "-" && !exists && errno != ENOENT) return FileError("write", path);
  if (path.ends_with('/') || (exists && S_ISDIR(info.st_mode))) {
    return BadInput("cannot write '", path, "': it is a folder");
  }
  if (path == "-" || (exists && !S_ISREG(info.st_mode))) {
    ASSIGN_OR_RETURN(output->draft_, ScratchFile());
    return output;
  }
  output->destination_ = FollowLinks(path);
  RETURN_IF_ERROR(output->OpenDraft());
  // Some file systems have no permissions to keep.
  if (exists) fchmod(output->draft_.get(), info.st_mode & ACCESSPERMS);
  return output;
}

absl::Status Sink::AppendRange(const InputFile& input, int64_t offset, int64_t length) {
  std::string chunk;
  for (int64_t done = 0; done < length; done += std::ssize(chunk)) {
    RETURN_IF_ERROR(
        input.Read(offset + done, std::min<int64_t>(wire::kChunkBytes, length - done), chunk));
    RETURN_IF_ERROR(Append(chunk));
  }
  return absl::OkStatus();
}

OutputFile::~OutputFile() {
  if (!draft_path_.empty()) unlink(draft_path_.c_str());
}

absl::Status OutputFile::OpenDraft() {
  draft_ = Descriptor(
      open(FolderOf(destination_).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE));
  if (draft_.valid() && access(ProcPath(draft_).c_str(), F_OK) == 0) return absl::OkStatus();

  std::string path = DraftPath(destination_);
  const int fd = open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
  if (fd < 0) return FileError("write", path_);
  draft_ = Descriptor(fd);
  draft_path_ = std::move(path);
  return absl::OkStatus();
}

absl::Status OutputFile::Clear() {
  pending_.clear();
  // ext4 flushes a truncated file when it is closed, so an empty one is left alone.
  if (lseek(draft_.get(), 0, SEEK_CUR) == 0) return absl::OkStatus();
  if (ftruncate(draft_.get(), 0) != 0 || lseek(draft_.get(), 0, SEEK_SET) != 0) {
    return FileError("write", path_);
  }
  return absl::OkStatus();
}

absl::Status OutputFile::Flush() {
  if (!WriteAll(draft_.get(), pending_)) return FileError("write", path_);
  pending_.clear();
  return absl::OkStatus();
}

absl::Status OutputFile::Append(absl::string_view bytes) {
  if (bytes.size() < kDirectWriteBytes) {
    pending_.append(bytes.data(), bytes.size());
    return pending_.size() < wire::kChunkBytes ? absl::OkStatus() : Flush();
  }
  RETURN_IF_ERROR(Flush());
  return WriteAll(draft_.get(), bytes) ? absl::OkStatus() : FileError("write", path_);
}

absl::Status OutputFile::AppendRange(const InputFile& input, int64_t offset, int64_t length) {
  RETURN_IF_ERROR(Flush());
  const int64_t end = offset + length;
  off64_t position = offset;
  while (position < end && copy_file_range(input.descriptor(), &position, draft_.get(), nullptr,
                                           end - position, 0) > 0) {
  }
  // What the kernel would not copy. If the cause was a real fault, this names it.
  return Sink::AppendRange(input, position, end - position);
}

absl::Status OutputFile::CopyToStream() {
  const Descriptor stream(path_ == "-" ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                       : open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  if (!stream.valid() || lseek(draft_.get(), 0, SEEK_SET) != 0 ||
      CopyAll(draft_.get(), stream.get(), std::numeric_limits<int64_t>::max()) < 0) {
    return FileError("write", path_);
  }
  return absl::OkStatus();
}

absl::Status OutputFile::Commit() {
  RETURN_IF_ERROR(Flush());
  if (destination_.empty()) return CopyToStream();
  if (draft_path_.empty()) {
    std::string path = DraftPath(destination_);
    if (linkat(AT_FDCWD, ProcPath(draft_).c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) !=
        0) {
      return FileError("write", path_);
    }
    draft_path_ = std::move(path);
  }
  // A network file system tells of a failed write only when a descriptor is closed.
  if (close(fcntl(draft_.get(), F_DUPFD_CLOEXEC, 0)) != 0 ||
      std::rename(draft_path_.c_str(), destination_.c_str()) != 0) {
    return FileError("write", path_);
  }
  draft_path_.clear();
  return absl::OkStatus();
}

}  // namespace litefit::client
