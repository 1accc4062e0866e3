#include "reactor/transport/socket/refused_port_filter.h"

#include "reactor/transport/socket/socket.h"

namespace reactor {

RefusedPortFilter::RefusedPortFilter(const std::vector<SocketAddress>& addresses, const SocketOptions& options)
    : options_(options) {
  for (const SocketAddress& address : addresses) probes_.push_back({address});
}

std::optional<ConnectHint> RefusedPortFilter::try_port(std::uint16_t port) {
  for (ProbeSocket& probe : probes_) {
    const SocketAddress peer = probe.address.with_port(port);
    const int error = connect_probe(probe, peer);
    if (error == ECONNREFUSED) continue;

    ConnectHint hint{{peer}};
    for (const ProbeSocket& other : probes_) {
      if (&other != &probe) hint.addresses.push_back(other.address.with_port(port));
    }
    // After any other error, the caller's own connect reproduces and reports it.
    if (error == 0 || error == EALREADY || is_connection_reset(error)) {
      hint.pending_connect = {std::move(probe.socket), error == 0, is_connection_reset(error) ? error : 0};
    }
    probe = {probe.address};
    return hint;
  }
  return std::nullopt;
}

// Returns 0 if connected, EALREADY if the connect is in progress, or another errno.
int RefusedPortFilter::connect_probe(ProbeSocket& probe, const SocketAddress& peer) const {
  try {
    if (!probe.socket) probe = {probe.address, open_socket(peer.family(), options_)};
  } catch (const Error& error) {
    return error.code();
  }
  if (try_connect(probe.socket, peer) != EINPROGRESS) return EINVAL;
  const SocketAddress source = probe.is_bound ? SocketAddress() : get_local_address(probe.socket);
  // A second connect() returns the result of the first. After ECONNREFUSED, it also makes the socket reusable.
  const int error = try_connect(probe.socket, peer);
  if (error != ECONNREFUSED) return close_if_self_connected(probe.socket, peer) ? ECONNREFUSED : error;
  // Binding the source address saves the kernel a route lookup and an ephemeral port search in each later connect.
  if (!probe.is_bound) probe.is_bound = bind(probe.socket.get(), source.data(), source.size()) == 0;
  return ECONNREFUSED;
}

}  // namespace reactor
