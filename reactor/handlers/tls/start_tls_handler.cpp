#include "reactor/handlers/tls/start_tls_handler.h"

#include <fmt/format.h>
#include <strings.h>

#include <ranges>
#include <stdexcept>
#include <utility>

namespace reactor {
namespace {

using namespace std::string_view_literals;
using Exchange = StartTlsHandler::Exchange;

constexpr std::size_t kMaxQuotedBytes = 120;

constexpr std::string_view kEhlo = "EHLO ";
constexpr Exchange kSmtp[] = {{"", "220", "220-"}, {kEhlo, "250", "250-"}, {"STARTTLS\r\n", "220", "220-"}};
constexpr Exchange kImap[] = {{"", "* OK"}, {"a STARTTLS\r\n", "a OK", "* "}};
constexpr Exchange kPop3[] = {{"", "+OK"}, {"STLS\r\n", "+OK"}};
// An SSLRequest is its length, 8, and the code 80877103, as 32-bit big-endian integers.
constexpr Exchange kPostgres[] = {{"\0\0\0\x08\x04\xd2\x16\x2f"sv, "S"}};

constexpr std::pair<std::string_view, std::span<const Exchange>> kProtocols[] = {
    {"smtp", kSmtp}, {"imap", kImap}, {"pop3", kPop3}, {"postgres", kPostgres}};

bool has_prefix_ignoring_case(std::string_view line, std::string_view prefix) {
  return !prefix.empty() && line.size() >= prefix.size() && strncasecmp(line.data(), prefix.data(), prefix.size()) == 0;
}

// RFC 5321, section 4.1.3. A Unix socket has no IP address, so it uses 127.0.0.1.
std::string format_address_literal(const SocketAddress& address) {
  const std::string host = address.host();
  if (address.family() == Family::ipv6) return fmt::format("[IPv6:{}]", host.substr(0, host.find('%')));
  return fmt::format("[{}]", address.family() == Family::ipv4 ? host : "127.0.0.1");
}

}  // namespace

std::vector<std::string> StartTlsHandler::get_protocol_names() {
  return kProtocols | std::views::keys | std::ranges::to<std::vector<std::string>>();
}

StartTlsHandler::StartTlsHandler(std::string_view protocol, std::unique_ptr<Handler> tls_handler)
    : HandshakeHandler("the server"), is_line_based_(protocol != "postgres"), tls_handler_(std::move(tls_handler)) {
  for (const auto& [name, exchanges] : kProtocols) {
    if (name == protocol) remaining_exchanges_ = exchanges;
  }
  if (remaining_exchanges_.empty()) {
    throw std::invalid_argument(fmt::format("unknown StartTLS protocol '{}'", protocol));
  }
}

void StartTlsHandler::send_next_request() {
  std::string request(remaining_exchanges_.front().request);
  if (request == kEhlo) request += format_address_literal(channel().local_address()) + "\r\n";
  send_request(request);
}

bool StartTlsHandler::decode_reply() {
  const auto reply = is_line_based_ ? read_line() : read_bytes(1);
  if (!reply) return false;
  if (has_prefix_ignoring_case(*reply, remaining_exchanges_.front().continuation_prefix)) return true;
  if (!has_prefix_ignoring_case(*reply, remaining_exchanges_.front().success_prefix)) {
    throw make_protocol_error(fmt::format("declined StartTLS: '{}'", reply->substr(0, kMaxQuotedBytes)));
  }
  remaining_exchanges_ = remaining_exchanges_.subspan(1);
  if (!remaining_exchanges_.empty()) {
    send_next_request();
    return true;
  }
  // Prevents plaintext injection: these bytes are unauthenticated, but would appear to be part of the TLS stream.
  if (!unread_bytes().empty()) {
    throw make_protocol_error("sent plaintext between its StartTLS response and the TLS handshake");
  }
  channel().pipeline().insert(channel(), std::move(tls_handler_), this);
  finish_handshake();
  return true;
}

}  // namespace reactor
