#include "reactor/transport/socket/socket.h"

#include <netinet/tcp.h>

namespace reactor {
namespace {

constexpr int kKeepaliveIdleSeconds = 60;
constexpr int kKeepaliveIntervalSeconds = 10;
constexpr int kKeepaliveProbeCount = 6;
// The kernel caps this at net.core.rmem_max.
constexpr int kDatagramReceiveBufferBytes = 4 << 20;

void set_tcp_options(const UniqueFd& socket, const SocketOptions& options) {
  if (options.reset_on_close) check_syscall(set_socket_option(socket, SOL_SOCKET, SO_LINGER, linger{1, 0}));
  if (options.no_delay) set_socket_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  if (options.max_unsent_bytes > 0) set_socket_option(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, options.max_unsent_bytes);
  if (!options.keepalive) return;
  set_socket_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, kKeepaliveIdleSeconds);
  set_socket_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, kKeepaliveIntervalSeconds);
  set_socket_option(socket, IPPROTO_TCP, TCP_KEEPCNT, kKeepaliveProbeCount);
  set_socket_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
}

SocketAddress query_address(int (*query)(int, sockaddr*, socklen_t*), const UniqueFd& socket) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  return query(socket.get(), address, &size) == 0 ? SocketAddress(address, size) : SocketAddress();
}

}  // namespace

UniqueFd open_socket(Family family, const SocketOptions& options) {
  const int domain = family == Family::local ? AF_UNIX : family == Family::ipv6 ? AF_INET6 : AF_INET;
  const int type = options.protocol == Protocol::stream ? SOCK_STREAM : SOCK_DGRAM;
  UniqueFd socket(check_syscall(::socket(domain, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)));
  if (type == SOCK_DGRAM) {
    set_socket_option(socket, SOL_SOCKET, SO_RCVBUF, kDatagramReceiveBufferBytes);
    return socket;
  }
  // Without SO_OOBINLINE, the kernel removes an urgent byte from the stream, and it is lost.
  set_socket_option(socket, SOL_SOCKET, SO_OOBINLINE, 1);
  if (family != Family::local) set_tcp_options(socket, options);
  return socket;
}

SocketAddress get_local_address(const UniqueFd& socket) { return query_address(getsockname, socket); }
SocketAddress get_peer_address(const UniqueFd& socket) { return query_address(getpeername, socket); }

std::optional<uid_t> get_peer_uid(const UniqueFd& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0) return std::nullopt;
  return peer.uid;
}

int take_socket_error(const UniqueFd& socket) {
  int error = 0;
  socklen_t size = sizeof error;
  return getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? error : errno;
}

int try_connect(const UniqueFd& socket, const SocketAddress& peer) {
  return connect(socket.get(), peer.data(), peer.size()) == 0 ? 0 : errno;
}

bool close_if_self_connected(UniqueFd& socket, const SocketAddress& peer) {
  if (peer.family() == Family::local) return false;
  const SocketAddress local = get_local_address(socket);
  // After a connect to 0.0.0.0, the actual peer address differs from `peer`.
  if (local.port() != peer.port() || (local != peer && local != get_peer_address(socket))) return false;
  set_socket_option(socket, SOL_SOCKET, SO_LINGER, linger{1, 0});
  socket = {};
  return true;
}

}  // namespace reactor
