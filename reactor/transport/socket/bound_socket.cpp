#include "reactor/transport/socket/bound_socket.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstdint>

#include "reactor/transport/socket/socket.h"

namespace reactor {
namespace {

constexpr int kMaxBindAttempts = 32;

struct stat get_file_status(const std::string& path) {
  struct stat status{};
  lstat(path.c_str(), &status);
  return status;
}

void join_multicast_group(const UniqueFd& socket, const SocketAddress& group) {
  group_req request{};
  std::copy_n(reinterpret_cast<const char*>(group.data()), group.size(), reinterpret_cast<char*>(&request.gr_group));
  const bool is_ipv6 = group.family() == Family::ipv6;
  if (is_ipv6) request.gr_interface = reinterpret_cast<const sockaddr_in6*>(group.data())->sin6_scope_id;
  if (set_socket_option(socket, is_ipv6 ? IPPROTO_IPV6 : IPPROTO_IP, MCAST_JOIN_GROUP, request) == 0) return;
  const Error cause = errno == ENODEV ? Error("no route to the group; add one with 'ip route'") : Error::from_errno();
  throw cause.with_context("cannot join the multicast group");
}

void bind_path(BoundSocket& bound, const SocketAddress& address) {
  const std::string path = address.host();
  const bool is_file = !path.starts_with('@');
  if (is_file && SocketFile::is_stale(path)) unlink(path.c_str());
  if (bind(bound.socket.get(), address.data(), address.size()) < 0) {
    const Error error = Error::from_errno();
    const bool is_other_file_type = error.code() == EADDRINUSE && is_file && !S_ISSOCK(get_file_status(path).st_mode);
    throw is_other_file_type ? Error("the path exists and is not a socket", EEXIST) : Error(error);
  }
  if (is_file) bound.file = std::make_unique<SocketFile>(path);
}

void bind_port(const UniqueFd& socket, const SocketAddress& address, Protocol protocol) {
  // The kernel allows this bind, but no client could connect.
  if (protocol == Protocol::stream && address.is_multicast()) throw Error("a multicast group requires UDP");
  // For TCP, SO_REUSEADDR only allows rebinding during TIME_WAIT. For UDP it shares the port, which is correct only for
  // multicast.
  if (protocol == Protocol::stream || address.is_multicast()) set_socket_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  if (address.family() == Family::ipv6) set_socket_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 1);
  check_syscall(bind(socket.get(), address.data(), address.size()));
  if (address.is_multicast()) join_multicast_group(socket, address);
}

BoundSocket bind_socket(const SocketAddress& address, const SocketOptions& options, int backlog) {
  BoundSocket bound{open_socket(address.family(), options), address, nullptr};
  if (address.family() == Family::local) {
    bind_path(bound, address);
  } else {
    bind_port(bound.socket, address, options.protocol);
    bound.address = get_local_address(bound.socket);
  }
  if (options.protocol == Protocol::stream) check_syscall(listen(bound.socket.get(), backlog));
  return bound;
}

std::vector<BoundSocket> try_bind_all(const std::vector<SocketAddress>& addresses, const SocketOptions& options,
                                      int backlog) {
  std::vector<BoundSocket> sockets;
  for (const SocketAddress& address : addresses) {
    try {
      const std::uint16_t port = sockets.empty() ? address.port() : sockets.front().address.port();
      sockets.push_back(bind_socket(address.with_port(port), options, backlog));
    } catch (const Error& error) {
      const bool is_unavailable = error.code() == EAFNOSUPPORT || error.code() == EADDRNOTAVAIL;
      if (!is_unavailable || (sockets.empty() && &address == &addresses.back())) throw;
    }
  }
  return sockets;
}

}  // namespace

SocketFile::SocketFile(std::string path) : path_(std::move(path)), inode_(get_file_status(path_).st_ino) {}

SocketFile::~SocketFile() {
  if (get_file_status(path_).st_ino == inode_) unlink(path_.c_str());
}

bool SocketFile::is_stale(const std::string& path) {
  if (!S_ISSOCK(get_file_status(path).st_mode)) return false;
  // A listening stream socket rejects a datagram socket with EPROTOTYPE, so no connection is made.
  const UniqueFd probe = open_socket(Family::local, {.protocol = Protocol::datagram});
  const SocketAddress address = SocketAddress::from_path(path);
  return connect(probe.get(), address.data(), address.size()) < 0 && errno == ECONNREFUSED;
}

std::vector<BoundSocket> bind_all(const std::vector<SocketAddress>& addresses, const SocketOptions& options,
                                  int backlog) {
  // The ephemeral port that the kernel assigns for the first address may be in use on another.
  const bool can_retry = addresses.size() > 1 && addresses.front().port() == 0;
  for (int attempt_count = 1;; ++attempt_count) {
    try {
      return try_bind_all(addresses, options, backlog);
    } catch (const Error& error) {
      if (!can_retry || error.code() != EADDRINUSE || attempt_count == kMaxBindAttempts) throw;
    }
  }
}

}  // namespace reactor
