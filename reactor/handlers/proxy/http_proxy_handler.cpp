#include "reactor/handlers/proxy/http_proxy_handler.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <charconv>
#include <string>

#include "reactor/base/socket_address.h"

namespace reactor {
namespace {

constexpr std::string_view kHttpVersionPrefix = "HTTP/1.";
constexpr std::string_view kInvalidStatusLine = "sent an invalid status line; expected HTTP/1.x and a status code";

std::string encode_base64(const std::string& bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return text;
}

}  // namespace

void HttpProxyHandler::start_handshake() {
  const std::string target = format_host_and_port(request_.host, request_.port);
  std::string message = fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n", target);
  if (request_.credentials) {
    const auto& [user, password] = *request_.credentials;
    message += fmt::format("Proxy-Authorization: Basic {}\r\n", encode_base64(user + ":" + password));
  }
  send_request(message + "\r\n");
}

bool HttpProxyHandler::decode_reply() {
  // Checked before the line is complete, because another protocol may never send a newline.
  if (!status_code_ && !kHttpVersionPrefix.starts_with(unread_bytes().substr(0, kHttpVersionPrefix.size()))) {
    throw make_protocol_error(kInvalidStatusLine);
  }
  const auto line = read_line();
  if (!line) return false;
  if (!status_code_) {
    status_code_ = parse_status_line(*line);
  } else if (line->empty()) {
    // A 1xx response is informational, and the final response follows it.
    if (*status_code_ >= 200) finish_handshake();
    status_code_.reset();
  }
  return true;
}

// Returns a 1xx or 2xx status code, or throws. Errors omit the reason phrase, in which a proxy could echo the password.
int HttpProxyHandler::parse_status_line(std::string_view line) const {
  const std::string_view digits = line.substr(std::min(line.find_first_not_of(' ', line.find(' ')), line.size()));
  int status_code = 0;
  std::from_chars(digits.begin(), digits.end(), status_code);
  if (status_code < 100 || status_code > 999) throw make_protocol_error(kInvalidStatusLine);
  const auto make_status_error = [&](std::string_view description, int code) {
    return make_protocol_error(fmt::format("returned status {}: {}", status_code, description), code);
  };
  if (status_code == 407) throw make_status_error("authentication is required", kProxyAuthFailed);
  if (status_code == 501) throw make_status_error("CONNECT is not supported", EPROTO);
  if (status_code >= 500) throw make_status_error("could not connect to the target", EHOSTUNREACH);
  if (status_code >= 300) throw make_status_error("the target is not allowed", EPROTO);
  return status_code;
}

}  // namespace reactor
