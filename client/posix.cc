#include "client/posix.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <system_error>

#include "core/base/status.h"
#include "proto/wire.h"

namespace litefit::client {

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

absl::Status FileError(absl::string_view verb, absl::string_view path, int error) {
  return BadInput("cannot ", verb, " '", path, "': ", std::generic_category().message(error));
}

bool WriteAll(int fd, absl::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (written < 0) return false;
    bytes.remove_prefix(written);
  }
  return true;
}

int64_t CopyAll(int from, int to, int64_t limit) {
  std::string buffer(wire::kChunkBytes, '\0');
  int64_t total = 0;
  while (total <= limit) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(from, buffer.data(), buffer.size()));
    if (count == 0) break;
    if (count < 0 || !WriteAll(to, absl::string_view(buffer.data(), count))) return -1;
    total += count;
  }
  return total;
}

absl::StatusOr<Descriptor> ScratchFile() {
  const char* variable = std::getenv("TMPDIR");
  const std::string folder = variable != nullptr && *variable != '\0' ? variable : "/tmp";
  std::string path = folder + "/litefit-XXXXXX";
  Descriptor file(mkostemp(path.data(), O_CLOEXEC));
  if (!file.valid()) return FileError("make a temporary file in", folder);
  unlink(path.c_str());
  return file;
}

}  // namespace litefit::client
