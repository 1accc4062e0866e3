#include "reactor/base/socket_address.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netdb.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>

#include "reactor/base/error.h"

namespace reactor {
namespace {

constexpr std::size_t kPathOffset = offsetof(sockaddr_un, sun_path);

template <class T>
SocketAddress make_address(const T& address, std::size_t size = sizeof(T)) {
  return {reinterpret_cast<const sockaddr*>(&address), static_cast<socklen_t>(size)};
}

}  // namespace

SocketAddress::SocketAddress(const sockaddr* address, socklen_t size)
    : size_(std::min<socklen_t>(size, sizeof storage_)) {
  std::memcpy(&storage_, address, size_);
}

std::optional<SocketAddress> SocketAddress::parse_ip(const std::string& host, std::uint16_t port) {
  sockaddr_in ipv4{};
  ipv4.sin_family = AF_INET;
  if (inet_pton(AF_INET, host.c_str(), &ipv4.sin_addr) == 1) return make_address(ipv4).with_port(port);
  sockaddr_in6 ipv6{};
  ipv6.sin6_family = AF_INET6;
  if (inet_pton(AF_INET6, host.c_str(), &ipv6.sin6_addr) != 1) return std::nullopt;
  if (!IN6_IS_ADDR_V4MAPPED(&ipv6.sin6_addr)) return make_address(ipv6).with_port(port);
  std::memcpy(&ipv4.sin_addr, &ipv6.sin6_addr.s6_addr[12], sizeof ipv4.sin_addr);
  return make_address(ipv4).with_port(port);
}

SocketAddress SocketAddress::any(Family family, std::uint16_t port) {
  return parse_ip(family == Family::ipv6 ? "::" : "0.0.0.0", port).value();
}

SocketAddress SocketAddress::loopback(Family family, std::uint16_t port) {
  return parse_ip(family == Family::ipv6 ? "::1" : "127.0.0.1", port).value();
}

SocketAddress SocketAddress::from_path(std::string_view path) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  // A file system path needs one byte for its terminating NUL; an abstract name does not.
  const std::size_t max_path_bytes = sizeof address.sun_path - (path.starts_with('@') ? 0 : 1);
  if (path.size() > max_path_bytes) {
    throw Error(fmt::format("the path is too long for a Unix socket: {} bytes, expected at most {}; "
                            "use a shorter or a relative path",
                            path.size(), max_path_bytes),
                ENAMETOOLONG);
  }
  std::ranges::copy(path, address.sun_path);
  if (path.starts_with('@')) address.sun_path[0] = '\0';
  return make_address(address, kPathOffset + path.size());
}

Family SocketAddress::family() const {
  switch (storage_.ss_family) {
    case AF_INET: return Family::ipv4;
    case AF_INET6: return Family::ipv6;
    case AF_UNIX: return Family::local;
    default: return Family::none;
  }
}

std::string SocketAddress::host() const {
  if (family() == Family::local) {
    const std::string_view path = raw_bytes().substr(kPathOffset);
    if (path.starts_with('\0')) return "@" + std::string(path.substr(1));
    return std::string(path.substr(0, path.find('\0')));
  }
  if (family() == Family::none) return "";
  std::array<char, NI_MAXHOST> text{};
  getnameinfo(data(), size_, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

// sin_port and sin6_port have the same offset.
std::uint16_t SocketAddress::port() const { return ip_bytes().empty() ? 0 : ntohs(as<sockaddr_in>().sin_port); }

SocketAddress SocketAddress::with_port(std::uint16_t port) const {
  SocketAddress result = *this;
  const std::uint16_t network_port = htons(port);
  char* port_field = reinterpret_cast<char*>(&result.storage_) + offsetof(sockaddr_in, sin_port);
  if (!ip_bytes().empty()) std::memcpy(port_field, &network_port, sizeof network_port);
  return result;
}

std::string SocketAddress::to_string() const {
  if (!ip_bytes().empty()) return fmt::format("{} {}", host(), port());
  const std::string path = host();
  return path.empty() ? "(unnamed)" : path;
}

std::string_view SocketAddress::ip_bytes() const {
  if (family() == Family::ipv4) return raw_bytes().substr(offsetof(sockaddr_in, sin_addr), sizeof(in_addr));
  if (family() == Family::ipv6) return raw_bytes().substr(offsetof(sockaddr_in6, sin6_addr), sizeof(in6_addr));
  return {};
}

bool SocketAddress::is_multicast() const {
  if (ip_bytes().empty()) return false;
  const auto first_byte = static_cast<unsigned char>(ip_bytes().front());
  return family() == Family::ipv4 ? first_byte >> 4 == 0xe : first_byte == 0xff;
}

bool SocketAddress::lacks_scope_id() const {
  if (family() != Family::ipv6 || as<sockaddr_in6>().sin6_scope_id != 0) return false;
  const in6_addr* address = &as<sockaddr_in6>().sin6_addr;
  return IN6_IS_ADDR_LINKLOCAL(address) || IN6_IS_ADDR_MC_LINKLOCAL(address);
}

std::string format_host_and_port(std::string_view host, std::uint16_t port) {
  return host.contains(':') ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

}  // namespace reactor
