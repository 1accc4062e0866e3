#include "commands/common/net/error_hints.h"

#include <fmt/core.h>

namespace commands {
namespace {

// Returns a format string in which {0} is the TLS option prefix, or "" if there is no hint for `code`.
std::string_view get_hint_format(int code) {
  switch (code) {
    case reactor::kLookupForbidden: return "-n forbids name resolution";
    case reactor::kBroadcastForbidden: return "use -b to allow broadcasts";
    case EPROTOTYPE: return "a datagram socket needs -u, and a stream socket must not have it";
    case reactor::kProxyAuthFailed: return "check USER:PASS in the proxy's URL or in LOOPCAT_PROXY_AUTH";
    case reactor::kPskRejected: return "both sides need the same key, from LOOPCAT_PSK or {0}psk-file";
    case reactor::kTlsHandshakeEof:
    case reactor::kPeerNotTls: return "check the port, and whether it expects {0}tls, StartTLS or plain text";
    case reactor::kCertificateDateInvalid:
      return "renew the certificate or check the system clock; {0}insecure skips verification";
    case reactor::kCertificateNameMismatch:
      return "use {0}sni NAME to verify another name, or {0}insecure to skip verification";
    case reactor::kCertificatePinMismatch:
      return "{0}pin identifies a different peer, or the peer has a new certificate";
    case reactor::kCertificateIssuerUnknown: return "trust it with {0}ca FILE or {0}pin sha256:HEX, or use {0}insecure";
    case reactor::kClientCertificateRequired: return "provide one with {0}cert and {0}key";
    case reactor::kTlsTruncated: return "--tls-allow-eof accepts EOF without close_notify";
    default: return "";
  }
}

}  // namespace

std::string append_hint(const reactor::Error& error, std::string_view tls_prefix) {
  const std::string_view hint = get_hint_format(error.code());
  if (hint.empty() || !error.allows_hint()) return error.what();
  return fmt::format("{}; {}", error.what(), fmt::format(fmt::runtime(hint), tls_prefix));
}

}  // namespace commands
