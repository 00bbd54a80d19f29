#pragma once

// Turns flags into what the libraries take.

#include "absl/status/statusor.h"
#include "client/cli/flags.h"
#include "litefit/client.h"
#include "litefit/v1/options.pb.h"

namespace litefit::cli {

absl::StatusOr<v1::Options> MakeOptions(const FitFlags& flags);

// Reads the files that the flags name.
absl::StatusOr<client::Config> MakeConfig(const ServerFlags& flags);

absl::Duration Timeout(const ServerFlags& flags);

}  // namespace litefit::cli
