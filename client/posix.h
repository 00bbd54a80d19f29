#pragma once

#include <cerrno>
#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "litefit/files.h"

namespace litefit::client {

// "cannot VERB 'PATH': what `error` means".
absl::Status FileError(absl::string_view verb, absl::string_view path, int error = errno);

// False, with errno set, unless every byte was written.
bool WriteAll(int fd, absl::string_view bytes);

// Copies from the position of `from` to its end, or until more than `limit` bytes were copied.
// Returns their number, or -1 with errno set.
int64_t CopyAll(int from, int to, int64_t limit);

// An empty file without a name, in $TMPDIR.
absl::StatusOr<Descriptor> ScratchFile();

}  // namespace litefit::client
