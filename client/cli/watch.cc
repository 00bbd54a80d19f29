#include "client/cli/watch.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <mutex>
#include <string_view>

#include "client/cli/flags.h"

namespace litefit::cli {
namespace {

// More than --jobs allows, or a SavedModel has.
std::array<std::atomic<const client::InputFile*>, 4096> watched;

void OnCrash(int signal) {
  constexpr std::string_view kMessage = "litefit: the model changed while it was being read\n";
  for (const auto& slot : watched) {
    const client::InputFile* file = slot.load();
    if (file == nullptr || !file->HasChanged()) continue;
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
    _exit(kBadInput);
  }
  raise(signal);
}

void Install() {
  struct sigaction action{};
  action.sa_handler = OnCrash;
  action.sa_flags = SA_RESETHAND;
  for (const int signal : {SIGABRT, SIGBUS, SIGFPE, SIGSEGV}) sigaction(signal, &action, nullptr);
}

void Exchange(const client::InputFile* from, const client::InputFile* to) {
  static_cast<void>(std::ranges::any_of(watched, [&](auto& slot) {
    const client::InputFile* expected = from;
    return slot.compare_exchange_strong(expected, to);
  }));
}

}  // namespace

Watch::Watch(const client::InputFile& file) : file_(&file) {
  static std::once_flag once;
  std::call_once(once, Install);
  Exchange(nullptr, file_);
}

Watch::~Watch() { Exchange(file_, nullptr); }

}  // namespace litefit::cli
