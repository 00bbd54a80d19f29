#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <string_view>

#include "client/cli/flags.h"
#include "client/cli/run.h"
#include "grpc/support/log.h"

namespace {

// Reading a mapped file past its end raises SIGBUS.
void OnModelShrank(int /*signal*/) {
  constexpr std::string_view kMessage = "litefit: the model shrank while it was being read\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(litefit::cli::kBadInput);
}

}  // namespace

int main(int argc, char** argv) {
  const auto parsed = litefit::cli::ParseFlags(argc, argv);
  if (const auto* code = std::get_if<litefit::cli::ExitCode>(&parsed)) return *code;

  struct sigaction on_bus_error{};
  on_bus_error.sa_handler = OnModelShrank;
  sigaction(SIGBUS, &on_bus_error, nullptr);
  // A file above `ulimit -f` is then a failed write, with a message.
  std::signal(SIGXFSZ, SIG_IGN);
  // A call's status says what went wrong; gRPC's log would say it again for each retry.
  if (std::getenv("GRPC_VERBOSITY") == nullptr) gpr_set_log_function([](gpr_log_func_args*) {});
  return litefit::cli::Run(std::get<litefit::cli::Flags>(parsed));
}
