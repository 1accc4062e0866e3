#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reactor/base/socket_address.h"

namespace reactor {

// A range of IP addresses in CIDR notation, such as 10.0.0.0/8.
class Subnet {
 public:
  // Parses ADDRESS/PREFIX_LENGTH, or ADDRESS for a single host. Returns null if `text` is invalid.
  static std::optional<Subnet> parse(std::string_view text);
  // False for an address of another family.
  bool contains(const SocketAddress& address) const;
  static bool any_contains(const std::vector<Subnet>& subnets, const SocketAddress& address);

 private:
  std::string address_bytes_;
  std::size_t prefix_length_ = 0;
};

}  // namespace reactor
