#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "reactor/transport/socket/connect.h"

namespace reactor {

// Filters out the TCP ports of one host that refuse a connect immediately, for a port scan. Opening and closing a
// socket costs as much as a refused connect on loopback, so one socket per address is reused until a port does not
// refuse.
class RefusedPortFilter {
 public:
  RefusedPortFilter(const std::vector<SocketAddress>& addresses, const SocketOptions& options);

  // Returns null if every address refused `port`. Otherwise the hint starts with the first address that did not.
  std::optional<ConnectHint> try_port(std::uint16_t port);

 private:
  // The reusable socket for one of the host's addresses.
  struct ProbeSocket {
    SocketAddress address;
    UniqueFd socket = {};
    bool is_bound = false;
  };

  int connect_probe(ProbeSocket& probe, const SocketAddress& peer) const;

  std::vector<ProbeSocket> probes_;
  SocketOptions options_;
};

}  // namespace reactor
