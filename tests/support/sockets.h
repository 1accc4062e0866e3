#pragma once

#include <poll.h>

#include <string>

#include "reactor/transport/socket/socket.h"

namespace support {

inline constexpr int kTimeoutMilliseconds = 20'000;

inline bool wait_for_input(const reactor::UniqueFd& fd, int timeout_ms = 0) {
  pollfd request{.fd = fd.get(), .events = POLLIN, .revents = 0};
  return poll(&request, 1, timeout_ms) > 0;
}

inline reactor::UniqueFd open_blocking_socket() {
  return reactor::UniqueFd(reactor::check_syscall(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)));
}

// Returns a socket bound to a free loopback port. It refuses connections until listen() is called.
inline reactor::UniqueFd open_bound_socket() {
  reactor::UniqueFd socket = open_blocking_socket();
  const auto address = reactor::SocketAddress::loopback(reactor::Family::ipv4, 0);
  reactor::check_syscall(bind(socket.get(), address.data(), address.size()));
  return socket;
}

inline reactor::UniqueFd connect_to(const reactor::SocketAddress& address) {
  reactor::UniqueFd socket = open_blocking_socket();
  reactor::check_syscall(connect(socket.get(), address.data(), address.size()));
  return socket;
}

inline void send_text(const reactor::UniqueFd& socket, std::string_view text) {
  reactor::check_syscall(send(socket.get(), text.data(), text.size(), MSG_NOSIGNAL));
}

// Reads until EOF or `max_bytes`. Throws on a reset, or after kTimeoutMilliseconds without input.
inline std::string receive_text(const reactor::UniqueFd& socket, std::size_t max_bytes = SIZE_MAX) {
  std::string text;
  for (char byte = 0; text.size() < max_bytes; text += byte) {
    if (!wait_for_input(socket, kTimeoutMilliseconds)) throw reactor::Error::from_errno(ETIMEDOUT);
    if (reactor::check_syscall(recv(socket.get(), &byte, 1, 0)) == 0) break;
  }
  return text;
}

}  // namespace support
