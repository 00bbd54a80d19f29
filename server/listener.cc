#include "server/listener.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <system_error>

#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "core/base/status.h"
#include "server/log.h"

namespace litefit::server {
namespace {

// Meanwhile, new connections wait in the kernel's queue.
constexpr absl::Duration kPauseWhenShort = absl::Milliseconds(50);
constexpr absl::Duration kLogInterval = absl::Seconds(10);

void Set(int socket, int level, int option, int value) {
  setsockopt(socket, level, option, &value, sizeof value);
}

// It lies at the same place for both versions of IP.
in_port_t& PortOf(sockaddr* address) { return reinterpret_cast<sockaddr_in*>(address)->sin_port; }

// -1 on failure. Port 0 becomes the one that was picked.
int Open(addrinfo& place, int& port) {
  const int fd = socket(place.ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (fd < 0) return -1;
  Set(fd, SOL_SOCKET, SO_REUSEADDR, 1);
  Set(fd, IPPROTO_TCP, TCP_NODELAY, 1);
  if (place.ai_family == AF_INET6) Set(fd, IPPROTO_IPV6, IPV6_V6ONLY, 1);
  PortOf(place.ai_addr) = htons(port);
  if (bind(fd, place.ai_addr, place.ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0 ||
      getsockname(fd, place.ai_addr, &place.ai_addrlen) != 0) {
    const int error = errno;
    close(fd);
    errno = error;
    return -1;
  }
  port = ntohs(PortOf(place.ai_addr));
  return fd;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Bind(
    const Address& address, std::shared_ptr<grpc::ServerCredentials> credentials,
    grpc::ServerBuilder& builder) {
  const auto cannot = [&](absl::string_view why) {
    return absl::UnavailableError(
        absl::StrCat("cannot listen on ", address.host, ":", address.port, ": ", why));
  };
  const std::string host(absl::StripSuffix(absl::StripPrefix(address.host, "["), "]"));
  const bool is_any = host == "0.0.0.0" || host == "::";
  const addrinfo hints = {.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(is_any ? nullptr : host.c_str(), "0", &hints, &first);
      error != 0)
    return cannot(gai_strerror(error));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> places(first, freeaddrinfo);

  std::unique_ptr<Listener> listener(new Listener());
  listener->port_ = address.port;
  // A host may lack a version of IP, or list an address twice.
  int error = 0;
  for (addrinfo* place = first; place != nullptr; place = place->ai_next) {
    const int fd = Open(*place, listener->port_);
    if (fd >= 0) listener->sockets_.push_back(fd);
    if (fd < 0) error = errno;
    if (error == EADDRINUSE && listener->sockets_.empty()) return cannot("the port is taken");
  }
  if (listener->sockets_.empty()) return cannot(std::generic_category().message(error));
  listener->acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
      grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
      std::move(credentials));
  return listener;
}

Listener::~Listener() {
  for (std::jthread& thread : threads_) thread.request_stop();
  for (const int socket : sockets_) shutdown(socket, SHUT_RDWR);
  threads_.clear();
  for (const int socket : sockets_) close(socket);
}

void Listener::Start() {
  for (const int socket : sockets_)
    threads_.emplace_back([this, socket](const std::stop_token& stop) { Accept(socket, stop); });
}

void Listener::Accept(int socket, const std::stop_token& stop) {
  absl::Time next_log = absl::InfinitePast();
  while (!stop.stop_requested()) {
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
    connection.listener_fd = socket;
    connection.fd = accept4(socket, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    const int error = errno;
    if (connection.fd >= 0) {
      acceptor_->HandleNewConnection(&connection);
    } else if (error != ECONNABORTED && error != EINTR && !stop.stop_requested()) {
      if (absl::Now() >= next_log) {
        next_log = absl::Now() + kLogInterval;
        Log(Event("warning", "cannot_accept").Add("error", std::generic_category().message(error)));
      }
      absl::SleepFor(kPauseWhenShort);
    }
  }
}

}  // namespace litefit::server
