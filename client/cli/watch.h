#pragma once

#include "litefit/files.h"

namespace litefit::cli {

// Core reads a mapped file, so one that is overwritten meanwhile can crash it. While a watch lives,
// such a crash ends the program with a message and the status for bad input.
class Watch {
 public:
  explicit Watch(const client::InputFile& file);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

 private:
  const client::InputFile* file_;
};

}  // namespace litefit::cli
