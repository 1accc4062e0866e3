#include "reactor/base/subnet.h"

#include <algorithm>
#include <charconv>

namespace reactor {

std::optional<Subnet> Subnet::parse(std::string_view text) {
  const std::size_t slash_index = text.find('/');
  const auto address = SocketAddress::parse_ip(std::string(text.substr(0, slash_index)), 0);
  if (!address) return std::nullopt;
  Subnet subnet;
  subnet.address_bytes_ = address->ip_bytes();
  subnet.prefix_length_ = 8 * subnet.address_bytes_.size();
  if (slash_index == std::string_view::npos) return subnet;
  const auto [end, error] = std::from_chars(text.begin() + slash_index + 1, text.end(), subnet.prefix_length_);
  if (error != std::errc{} || end != text.end() || subnet.prefix_length_ > 8 * subnet.address_bytes_.size())
    return std::nullopt;
  return subnet;
}

bool Subnet::contains(const SocketAddress& address) const {
  const std::string_view bytes = address.ip_bytes();
  const std::size_t whole_byte_count = prefix_length_ / 8;
  if (bytes.size() != address_bytes_.size() ||
      bytes.compare(0, whole_byte_count, address_bytes_, 0, whole_byte_count) != 0)
    return false;
  const std::size_t extra_bit_count = prefix_length_ % 8;
  if (extra_bit_count == 0) return true;
  const auto differing_bits = static_cast<unsigned char>(bytes[whole_byte_count] ^ address_bytes_[whole_byte_count]);
  return differing_bits >> (8 - extra_bit_count) == 0;
}

bool Subnet::any_contains(const std::vector<Subnet>& subnets, const SocketAddress& address) {
  return std::ranges::any_of(subnets, [&](const Subnet& subnet) { return subnet.contains(address); });
}

}  // namespace reactor
