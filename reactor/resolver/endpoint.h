#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>

#include "reactor/base/socket_address.h"

namespace reactor {

// An unresolved address, as the user specifies it.
struct Endpoint {
  // A host name, an IP address or, with Family::local, a path. Empty means the wildcard addresses.
  std::string host;
  std::uint16_t port = 0;
  // Family::none allows both IPv4 and IPv6.
  Family family = Family::none;
  // Rejects a `host` that is not a numeric address.
  bool numeric_only = false;
  // Makes an empty `host` mean the loopback addresses.
  bool loopback_by_default = false;

  // "HOST PORT", "port PORT" if `host` is empty, or the path.
  std::string to_string() const {
    if (family == Family::local) return host;
    return fmt::format("{} {}", host.empty() ? "port" : host, port);
  }
};

}  // namespace reactor
