#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "reactor/handlers/handshake_handler.h"

namespace reactor {

// Negotiates the upgrade of a plaintext connection to TLS, then replaces itself with `tls_handler`.
class StartTlsHandler final : public HandshakeHandler {
 public:
  // "smtp" (RFC 3207), "imap" (RFC 9051), "pop3" (RFC 2595) and "postgres".
  static std::vector<std::string> get_protocol_names();

  StartTlsHandler(std::string_view protocol, std::unique_ptr<Handler> tls_handler);

  // One request, and the prefix of the reply that accepts it. The request is empty for the server's greeting.
  struct Exchange {
    std::string_view request;
    std::string_view success_prefix;
    // Lines with this prefix precede the final reply, and are skipped.
    std::string_view continuation_prefix = {};
  };

 private:
  void start_handshake() override { send_next_request(); }
  bool decode_reply() override;
  void send_next_request();

  std::span<const Exchange> remaining_exchanges_;
  bool is_line_based_;
  std::unique_ptr<Handler> tls_handler_;
};

}  // namespace reactor
