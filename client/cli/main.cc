#include <malloc.h>

#include <csignal>
#include <cstdlib>

#include "client/cli/flags.h"
#include "client/cli/run.h"
#include "grpc/support/log.h"

int main(int argc, char** argv) {
  const auto parsed = litefit::cli::ParseFlags(argc, argv);
  if (const auto* code = std::get_if<litefit::cli::ExitCode>(&parsed)) return *code;

  // The search frees and takes the same memory again and again, so it stays with the process.
  constexpr int kKeptBytes = 16 << 20;
  mallopt(M_MMAP_THRESHOLD, kKeptBytes);
  mallopt(M_TRIM_THRESHOLD, kKeptBytes);
  // A file above `ulimit -f` is then a failed write, with a message.
  std::signal(SIGXFSZ, SIG_IGN);
  // A call's status says what went wrong; gRPC's log would say it again for each retry.
  if (std::getenv("GRPC_VERBOSITY") == nullptr) gpr_set_log_function([](gpr_log_func_args*) {});
  return litefit::cli::Run(std::get<litefit::cli::Flags>(parsed));
}
