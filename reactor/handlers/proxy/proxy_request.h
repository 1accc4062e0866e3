#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

#include "reactor/base/error.h"

namespace reactor {

// The user name and password for a proxy.
struct Credentials {
  std::string user;
  std::string password;
};

// The target that a proxy is to connect to. The proxy resolves `host`.
struct ProxyRequest {
  static constexpr std::size_t kMaxHostBytes = 255;

  // Throws if `target_host` is empty or too long, or contains a space or a control character, which could inject a
  // second request.
  ProxyRequest(std::string target_host, std::uint16_t target_port, std::optional<Credentials> proxy_credentials)
      : host(std::move(target_host)), port(target_port), credentials(std::move(proxy_credentials)) {
    const auto is_forbidden = [](unsigned char byte) { return byte <= ' ' || byte == 0x7f; };
    if (host.empty() || host.size() > kMaxHostBytes || std::ranges::any_of(host, is_forbidden)) {
      throw Error(
          fmt::format("invalid host name for a proxy request; expected 1-{} bytes without spaces or control characters",
                      kMaxHostBytes));
    }
  }

  std::string host;
  std::uint16_t port;
  std::optional<Credentials> credentials;
};

}  // namespace reactor
