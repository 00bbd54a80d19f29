#pragma once

// Where a call's bytes come from and go to. A file that cannot be read or written is
// INVALID_ARGUMENT, with its path and the cause.

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace litefit::client {

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  bool valid() const { return fd_ >= 0; }

 private:
  int fd_;
};

// Bytes that can be read again and again, by any thread, and are not held in memory.
class InputFile {
 public:
  // "-" is standard input. A pipe is first copied to a temporary file.
  static absl::StatusOr<InputFile> Open(const std::string& path);

  // Copies `bytes`.
  static absl::StatusOr<InputFile> FromBytes(std::string name, absl::string_view bytes);

  // What a server is told that the file is called. At first, the last part of its path.
  const std::string& name() const { return name_; }
  void set_name(std::string name) { name_ = std::move(name); }

  int64_t size() const { return size_; }
  int descriptor() const { return file_.get(); }

  // Replaces `bytes` with exactly `length` bytes of the file.
  absl::Status Read(int64_t offset, int64_t length, std::string& bytes) const;

  // Whether it has been written to since it was opened. A signal handler may ask.
  bool HasChanged() const;
  // INVALID_ARGUMENT if so.
  absl::Status CheckUnchanged() const;

 private:
  InputFile(Descriptor file, std::string name, int64_t size);

  Descriptor file_;
  std::string name_;
  int64_t size_;
  int64_t written_at_;
};

// The files of a TensorFlow SavedModel that freezing reads, each named by its path within `folder`.
absl::StatusOr<std::vector<InputFile>> OpenSavedModel(const std::string& folder);

// Takes a result, piece by piece. Its contents mean nothing unless the call succeeds.
class Sink {
 public:
  virtual ~Sink() = default;

  // Forgets everything. Called before each attempt.
  virtual absl::Status Clear() = 0;
  virtual absl::Status Append(absl::string_view bytes) = 0;
  // Appends part of `input`.
  virtual absl::Status AppendRange(const InputFile& input, int64_t offset, int64_t length);
};

class StringSink final : public Sink {
 public:
  absl::Status Clear() override {
    bytes_.clear();
    return absl::OkStatus();
  }
  absl::Status Append(absl::string_view bytes) override {
    bytes_.append(bytes.data(), bytes.size());
    return absl::OkStatus();
  }

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

// A file that appears whole or not at all: until Commit(), whatever is at its path stays as it was.
class OutputFile final : public Sink {
 public:
  // "-" is standard output. That, a pipe or a device is written on Commit(). A symbolic link is
  // followed, and a file that is replaced keeps its permissions.
  static absl::StatusOr<std::unique_ptr<OutputFile>> Create(const std::string& path);

  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() override;

  absl::Status Clear() override;
  absl::Status Append(absl::string_view bytes) override;

  // Within the kernel, where the file systems allow.
  absl::Status AppendRange(const InputFile& input, int64_t offset, int64_t length) override;

  // Call once, last.
  absl::Status Commit();

 private:
  explicit OutputFile(std::string path) : path_(std::move(path)) {}

  absl::Status OpenDraft();
  absl::Status Flush();
  absl::Status CopyToStream();

  std::string path_;
  // What `path_` leads to. Empty for a stream, which cannot be replaced by a rename.
  std::string destination_;
  Descriptor draft_;
  // Empty while the draft has no name, so that not even a kill leaves it behind.
  std::string draft_path_;
  std::string pending_;
};

}  // namespace litefit::client
