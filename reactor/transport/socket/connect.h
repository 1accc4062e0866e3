#pragma once

#include <optional>
#include <vector>

#include "reactor/base/socket_address.h"
#include "reactor/base/unique_fd.h"
#include "reactor/transport/socket/socket_options.h"

namespace reactor {

// A socket on which a non-blocking connect has been started.
struct PendingConnect {
  UniqueFd socket;
  // If false, the socket becomes writable when the connect finishes.
  bool is_connected = false;
  // The errno if the peer accepted and has already reset, or 0. The data that it sent first can still be read.
  int reset_error = 0;
};

// Opens a socket and starts a non-blocking connect. If `sources` is not empty, it first binds the entry with the family
// of `peer`. Throws if the connect fails immediately. A broadcast or multicast socket stays unconnected, because
// replies come from other addresses.
PendingConnect start_connect(const SocketAddress& peer, const SocketOptions& options,
                             const std::vector<SocketAddress>& sources);

// The steps of a connect that the caller has already performed.
struct ConnectHint {
  // Empty if the name has not been resolved.
  std::vector<SocketAddress> addresses;
  // A connect to the first of `addresses`.
  std::optional<PendingConnect> pending_connect = std::nullopt;
};

}  // namespace reactor
