#pragma once

#include "client/cli/flags.h"

namespace litefit::cli {

// Does what the command line says. With several models it does them all, and returns the highest
// of their exit codes.
ExitCode Run(const Flags& flags);

}  // namespace litefit::cli
