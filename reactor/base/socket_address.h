#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace reactor {

enum class Family { none, ipv4, ipv6, local };

// An IPv4 or IPv6 address with a port, or the path of a Unix socket.
class SocketAddress {
 public:
  SocketAddress() = default;
  SocketAddress(const sockaddr* address, socklen_t size);

  // Returns null unless `host` is a numeric IPv4 or IPv6 address. An IPv4-mapped IPv6 address becomes IPv4.
  static std::optional<SocketAddress> parse_ip(const std::string& host, std::uint16_t port);
  static SocketAddress any(Family family, std::uint16_t port);
  static SocketAddress loopback(Family family, std::uint16_t port);
  // A leading @ selects the abstract namespace. Throws ENAMETOOLONG if `path` does not fit in sun_path.
  static SocketAddress from_path(std::string_view path);

  Family family() const;
  // The numeric IP address, or the path.
  std::string host() const;
  std::uint16_t port() const;
  SocketAddress with_port(std::uint16_t port) const;
  // "HOST PORT", as netcat prints it, or the path.
  std::string to_string() const;
  // The IP address in network byte order: 4 or 16 bytes. Empty for a Unix socket.
  std::string_view ip_bytes() const;
  bool is_multicast() const;
  // True for a link-local IPv6 address without a scope ID, which does not identify an interface.
  bool lacks_scope_id() const;

  const sockaddr* data() const { return reinterpret_cast<const sockaddr*>(&storage_); }
  socklen_t size() const { return size_; }
  bool operator==(const SocketAddress& other) const { return raw_bytes() == other.raw_bytes(); }

 private:
  template <class T>
  const T& as() const {
    return reinterpret_cast<const T&>(storage_);
  }
  std::string_view raw_bytes() const { return {reinterpret_cast<const char*>(&storage_), size_}; }

  sockaddr_storage storage_{};
  socklen_t size_ = 0;
};

// Returns HOST:PORT, or [HOST]:PORT if `host` is an IPv6 address.
std::string format_host_and_port(std::string_view host, std::uint16_t port);

}  // namespace reactor
