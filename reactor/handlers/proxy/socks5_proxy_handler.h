#pragma once

#include <cstdint>

#include "reactor/handlers/handshake_handler.h"
#include "reactor/handlers/proxy/proxy_request.h"

namespace reactor {

// The client side of SOCKS5 CONNECT (RFC 1928), with username/password authentication (RFC 1929).
class Socks5ProxyHandler final : public HandshakeHandler {
 public:
  explicit Socks5ProxyHandler(ProxyRequest request)
      : HandshakeHandler("the SOCKS5 proxy"), request_(std::move(request)) {}

 private:
  // The reply that is expected next.
  enum class Phase : std::uint8_t { method_selection, auth_response, connect_reply };

  void start_handshake() override;
  bool decode_reply() override;
  bool read_method_selection();
  bool read_auth_response();
  bool read_connect_reply();
  void send_auth_request();
  void send_connect_request();
  void check_version(std::uint8_t version) const;
  Error make_connect_error(std::uint8_t reply_code) const;

  ProxyRequest request_;
  Phase phase_ = Phase::method_selection;
};

}  // namespace reactor
