#pragma once

#include <memory>
#include <vector>

#include "reactor/base/socket_address.h"
#include "reactor/base/unique_fd.h"

namespace reactor {

// The resources that a server has reserved for one connection.
struct ConnectionPermit {
  // Counts against ServerSettings::max_connections until it is destroyed.
  std::shared_ptr<void> slot;
  // Placeholder descriptors. Closing one frees a descriptor for serving the connection.
  std::vector<UniqueFd> reserved_fds;
};

// An accepted connection in a server channel's pipeline. It is reset unless a handler takes ownership of `socket`.
struct AcceptedSocket {
  UniqueFd socket;
  SocketAddress peer;
  ConnectionPermit permit;
};

}  // namespace reactor
