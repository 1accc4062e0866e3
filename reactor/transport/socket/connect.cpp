#include "reactor/transport/socket/connect.h"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>

#include "reactor/transport/socket/socket.h"

namespace reactor {
namespace {

void bind_source(const UniqueFd& socket, Family family, Protocol protocol, const std::vector<SocketAddress>& sources) {
  const auto source = std::ranges::find(sources, family, &SocketAddress::family);
  if (source == sources.end()) {
    throw Error("the source and target addresses are in different IP families", EAFNOSUPPORT);
  }
  if (protocol == Protocol::stream) set_socket_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  if (bind(socket.get(), source->data(), source->size()) < 0) {
    const Error cause = Error::from_errno();
    throw Error(cause.what(), kInvalidSource).with_context("cannot bind the source " + source->to_string());
  }
}

// Two UDP probes on one host can each be assigned the port that the other targets, and each would mistake the other for
// a server. Of the two directions between any two ports, this allows exactly one.
bool is_source_port_allowed(const SocketAddress& local, const SocketAddress& peer) {
  const bool is_same_host = local.ip_bytes() == peer.ip_bytes();
  return !is_same_host || (local.port() > peer.port()) == (local.port() % 2 == peer.port() % 2);
}

PendingConnect open_and_connect(const SocketAddress& peer, const SocketOptions& options,
                                const std::vector<SocketAddress>& sources) {
  UniqueFd socket = open_socket(peer.family(), options);
  if (!sources.empty()) bind_source(socket, peer.family(), options.protocol, sources);
  if (peer.family() == Family::local && options.protocol == Protocol::datagram) {
    // Replies need a return address. Given only the family, bind() generates an abstract name (autobind).
    check_syscall(bind(socket.get(), peer.data(), sizeof(sa_family_t)));
  }
  if (options.protocol == Protocol::datagram && peer.is_multicast()) return {std::move(socket), true};
  if (const int error = try_connect(socket, peer); error != 0 && error != EINPROGRESS) {
    // Only the kernel knows the subnets' broadcast addresses, and it reports one as EACCES.
    const bool is_broadcast =
        error == EACCES && options.protocol == Protocol::datagram && peer.family() == Family::ipv4;
    if (!is_broadcast) throw Error::from_errno(error);
    if (!options.broadcast) throw Error("the target is a broadcast address", kBroadcastForbidden);
    check_syscall(set_socket_option(socket, SOL_SOCKET, SO_BROADCAST, 1));
    return {std::move(socket), true};
  }
  // On loopback the TCP handshake has already completed, so polling here saves one turn of the loop.
  pollfd poll_request{.fd = socket.get(), .events = POLLOUT, .revents = 0};
  const bool is_finished = poll(&poll_request, 1, 0) > 0;
  const int error = poll_request.revents & POLLERR ? take_socket_error(socket) : 0;
  if (error != 0 && !is_connection_reset(error)) throw Error::from_errno(error);
  if (close_if_self_connected(socket, peer)) throw Error::from_errno(ECONNREFUSED);
  return {std::move(socket), is_finished && error == 0, error};
}

}  // namespace

PendingConnect start_connect(const SocketAddress& peer, const SocketOptions& options,
                             const std::vector<SocketAddress>& sources) {
  constexpr int kMaxPortAttempts = 64;
  if (!options.avoid_probe_cross_connect || peer.family() == Family::local) {
    return open_and_connect(peer, options, sources);
  }
  // The kernel picks the ephemeral port at random, and half of all ports are allowed.
  for (int attempt_count = 0; attempt_count < kMaxPortAttempts; ++attempt_count) {
    PendingConnect pending = open_and_connect(peer, options, sources);
    if (is_source_port_allowed(get_local_address(pending.socket), get_peer_address(pending.socket))) return pending;
  }
  throw Error(fmt::format("no usable source port after {} attempts", kMaxPortAttempts), EAGAIN);
}

}  // namespace reactor
