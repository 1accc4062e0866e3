#pragma once

#include <optional>
#include <string_view>

#include "reactor/handlers/handshake_handler.h"
#include "reactor/handlers/proxy/proxy_request.h"

namespace reactor {

// The client side of HTTP CONNECT (RFC 9110, section 9.3.6), with Basic authentication.
class HttpProxyHandler final : public HandshakeHandler {
 public:
  explicit HttpProxyHandler(ProxyRequest request) : HandshakeHandler("the HTTP proxy"), request_(std::move(request)) {}

 private:
  void start_handshake() override;
  bool decode_reply() override;
  int parse_status_line(std::string_view line) const;

  ProxyRequest request_;
  // Of the response whose header fields are being skipped. Null while a status line is expected.
  std::optional<int> status_code_;
};

}  // namespace reactor
