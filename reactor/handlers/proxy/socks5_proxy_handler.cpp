#include "reactor/handlers/proxy/socks5_proxy_handler.h"

#include <fmt/format.h>

#include <cassert>
#include <string>
#include <string_view>
#include <utility>

namespace reactor {
namespace {

constexpr char kSocksVersion = 5;
constexpr char kMethodNoAuth = 0;
constexpr char kMethodPassword = 2;
constexpr char kPasswordAuthVersion = 1;
constexpr char kCommandConnect = 1;
constexpr char kAddressIpv4 = 1;
constexpr char kAddressDomainName = 3;
constexpr char kAddressIpv6 = 4;

std::uint8_t get_byte(std::string_view bytes, std::size_t index) { return static_cast<std::uint8_t>(bytes[index]); }

std::string add_length_prefix(const std::string& field) {
  // The error omits the actual length, because the field may be a password.
  if (field.size() > UINT8_MAX) throw Error("a SOCKS5 field has at most 255 bytes");
  return static_cast<char>(field.size()) + field;
}

}  // namespace

// VER, NMETHODS, METHODS.
void Socks5ProxyHandler::start_handshake() {
  send_request(request_.credentials ? std::string{kSocksVersion, 2, kMethodNoAuth, kMethodPassword}
                                    : std::string{kSocksVersion, 1, kMethodNoAuth});
}

bool Socks5ProxyHandler::decode_reply() {
  switch (phase_) {
    case Phase::method_selection: return read_method_selection();
    case Phase::auth_response: return read_auth_response();
    case Phase::connect_reply: return read_connect_reply();
  }
  std::unreachable();
}

// VER, METHOD.
bool Socks5ProxyHandler::read_method_selection() {
  const auto reply = read_bytes(2);
  if (!reply) return false;
  check_version(get_byte(*reply, 0));
  const char method = (*reply)[1];
  if (method == kMethodNoAuth) {
    send_connect_request();
  } else if (!request_.credentials) {
    throw make_protocol_error("requires authentication", kProxyAuthFailed);
  } else if (method == kMethodPassword) {
    send_auth_request();
  } else {
    throw make_protocol_error("accepts none of the offered authentication methods");
  }
  return true;
}

// VER, ULEN, UNAME, PLEN, PASSWD.
void Socks5ProxyHandler::send_auth_request() {
  const auto& [user, password] = *request_.credentials;
  send_request(kPasswordAuthVersion + add_length_prefix(user) + add_length_prefix(password));
  advance_state(phase_, Phase::auth_response);
}

// VER, STATUS.
bool Socks5ProxyHandler::read_auth_response() {
  const auto reply = read_bytes(2);
  if (!reply) return false;
  if ((*reply)[1] != 0) throw make_protocol_error("rejected the authentication credentials", kProxyAuthFailed);
  send_connect_request();
  return true;
}

// VER, CMD, RSV, ATYP, DST.ADDR, DST.PORT.
void Socks5ProxyHandler::send_connect_request() {
  std::string message{kSocksVersion, kCommandConnect, 0};
  if (const auto address = SocketAddress::parse_ip(request_.host, 0)) {
    message += address->family() == Family::ipv4 ? kAddressIpv4 : kAddressIpv6;
    message += address->ip_bytes();
  } else {
    message += kAddressDomainName + add_length_prefix(request_.host);
  }
  send_request(message + static_cast<char>(request_.port >> 8) + static_cast<char>(request_.port));
  advance_state(phase_, Phase::connect_reply);
}

// VER, REP, RSV, ATYP, BND.ADDR, BND.PORT.
bool Socks5ProxyHandler::read_connect_reply() {
  constexpr std::size_t kHeaderBytes = 4;
  constexpr std::size_t kPortBytes = 2;
  const std::string_view reply = unread_bytes();
  if (reply.size() < 2) return false;
  check_version(get_byte(reply, 0));
  if (reply[1] != 0) throw make_connect_error(get_byte(reply, 1));
  if (reply.size() <= kHeaderBytes) return false;
  std::size_t address_bytes = 0;
  switch (const std::uint8_t address_type = get_byte(reply, 3)) {
    case kAddressIpv4: address_bytes = 4; break;
    case kAddressIpv6: address_bytes = 16; break;
    case kAddressDomainName: address_bytes = 1U + get_byte(reply, kHeaderBytes); break;
    default: throw make_protocol_error(fmt::format("sent address type {}; expected 1, 3 or 4", address_type));
  }
  if (!read_bytes(kHeaderBytes + address_bytes + kPortBytes)) return false;
  finish_handshake();
  return true;
}

void Socks5ProxyHandler::check_version(std::uint8_t version) const {
  if (version != kSocksVersion) {
    throw make_protocol_error(fmt::format("sent protocol version {}; expected 5", version));
  }
}

// Maps REP to the errno of the same failure on a direct connection, so that callers can decide whether to retry.
Error Socks5ProxyHandler::make_connect_error(std::uint8_t reply_code) const {
  static constexpr std::pair<const char*, int> kFailures[] = {
      {"general failure", EPROTO},        {"not allowed by its rules", EPROTO},  {"network unreachable", ENETUNREACH},
      {"host unreachable", EHOSTUNREACH}, {"connection refused", ECONNREFUSED},  {"TTL expired", ETIMEDOUT},
      {"command not supported", EPROTO},  {"address type not supported", EPROTO}};
  assert(reply_code != 0);
  if (reply_code > std::size(kFailures)) {
    return make_protocol_error(fmt::format("could not connect: error {}", reply_code));
  }
  const auto [description, code] = kFailures[reply_code - 1];
  return make_protocol_error(fmt::format("could not connect: {}", description), code);
}

}  // namespace reactor
