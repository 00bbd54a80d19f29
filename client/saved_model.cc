#include <algorithm>
#include <filesystem>

#include "client/posix.h"
#include "core/base/status.h"
#include "litefit/files.h"

namespace litefit::client {

namespace fs = std::filesystem;

absl::StatusOr<std::vector<InputFile>> OpenSavedModel(const std::string& folder) {
  const fs::path root = folder;
  std::error_code error;
  if (!fs::is_directory(root, error)) {
    if (error) return FileError("read", folder, error.value());
    return BadInput("'", folder, "' is a file; name the folder that holds saved_model.pb");
  }
  std::vector<std::string> names = {"saved_model.pb"};
  if (!fs::exists(root / names.front(), error)) {
    if (error) return FileError("read", folder, error.value());
    return BadInput(
        "'", folder, "' is not a SavedModel: it has no saved_model.pb",
        fs::exists(root / "saved_model.pbtxt", error) ? ", and the text form is not read" : "");
  }
  // A model without variables may lack their folder.
  fs::directory_iterator entry(root / "variables", error);
  for (; !error && entry != fs::directory_iterator(); entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name == "variables.index" || name.starts_with("variables.data-")) {
      names.push_back("variables/" + name);
    }
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    return FileError("read", (root / "variables").string(), error.value());
  }
  std::ranges::sort(names);

  std::vector<InputFile> files;
  for (std::string& name : names) {
    const std::string path = root / name;
    // Opening a pipe could wait for ever.
    if (fs::is_other(path, error)) return BadInput("'", path, "' is not a regular file");
    ASSIGN_OR_RETURN(InputFile file, InputFile::Open(path));
    file.set_name(std::move(name));
    files.push_back(std::move(file));
  }
  return files;
}

}  // namespace litefit::client
