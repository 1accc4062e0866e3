#include "reactor/handlers/tls/openssl.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/err.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <ctime>
#include <vector>

namespace reactor {
namespace {

std::string format_subject(const X509* certificate) {
  const OpenSslPtr<BIO, BIO_free> text(BIO_new(BIO_s_mem()));
  X509_NAME_print_ex(text.get(), X509_get_subject_name(certificate), 0, XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB);
  char* bytes = nullptr;
  const long size = BIO_get_mem_data(text.get(), &bytes);
  return size > 0 ? std::string(bytes, static_cast<std::size_t>(size)) : "(none)";
}

std::string format_expiry_time(const X509* certificate) {
  std::tm time{};
  std::array<char, 32> text{};
  ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &time);
  return {text.data(), std::strftime(text.data(), text.size(), "%F %T UTC", &time)};
}

Error make_verification_error(long result, const std::string& expected_name) {
  switch (result) {
    case X509_V_ERR_CERT_HAS_EXPIRED: return Error("the peer's certificate has expired", kCertificateDateInvalid);
    case X509_V_ERR_CERT_NOT_YET_VALID:
      return Error("the peer's certificate is not yet valid", kCertificateDateInvalid);
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
      return Error("name mismatch: the peer's certificate does not match " + expected_name, kCertificateNameMismatch);
    case X509_V_ERR_APPLICATION_VERIFICATION:
      return Error("the peer's certificate does not match the pin", kCertificatePinMismatch);
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
      return Error("unknown issuer: the peer's certificate is self-signed", kCertificateIssuerUnknown);
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
      return Error("unknown issuer: no trusted authority signed the peer's certificate", kCertificateIssuerUnknown);
    default:
      return Error(X509_verify_cert_error_string(result), EPROTO)
          .with_context("the peer's certificate fails verification");
  }
}

// The thread's OpenSSL error queue, which the constructor drains. The position of the root cause varies by version
// (since 3.2, a generic "record layer failure" follows it), so each query searches all entries.
class ErrorQueue {
 public:
  ErrorQueue() {
    while (const unsigned long code = ERR_get_error()) codes_.push_back(code);
  }

  template <class Predicate>
  bool has_ssl_reason_where(Predicate predicate) const {
    return std::ranges::any_of(codes_, [&](unsigned long code) {
      return ERR_GET_LIB(code) == ERR_LIB_SSL && predicate(ERR_GET_REASON(code));
    });
  }
  bool has_ssl_reason(std::initializer_list<int> reasons) const {
    return has_ssl_reason_where([&](int reason) { return std::ranges::contains(reasons, reason); });
  }

  // Returns the system error if there is one, or else the first entry, which is the most specific.
  Error to_error() const {
    const auto system_error = std::ranges::find_if(codes_, [](unsigned long code) { return ERR_SYSTEM_ERROR(code); });
    if (system_error != codes_.end()) return Error::from_errno(ERR_GET_REASON(*system_error));
    const char* reason = codes_.empty() ? nullptr : ERR_reason_error_string(codes_.front());
    return Error(reason ? reason : "unknown TLS error", EPROTO);
  }

 private:
  std::vector<unsigned long> codes_;
};

constexpr int get_alert_reason(int alert) { return SSL_AD_REASON_OFFSET + alert; }
bool is_alert(int reason) { return reason > get_alert_reason(0) && reason <= get_alert_reason(UINT8_MAX); }

// TLS 1.2 has no certificate_required alert. There, it is inferred from a handshake_failure alert that follows a
// CertificateRequest.
bool is_client_certificate_required(const ErrorQueue& errors, const SSL* ssl) {
  if (errors.has_ssl_reason({get_alert_reason(SSL_AD_CERTIFICATE_REQUIRED)})) return true;
  const unsigned char* certificate_types = nullptr;
  return errors.has_ssl_reason({get_alert_reason(SSL_AD_HANDSHAKE_FAILURE)}) && SSL_is_server(ssl) == 0 &&
         !SSL_get_certificate(ssl) &&
         SSL_ctrl(const_cast<SSL*>(ssl), SSL_CTRL_GET_CLIENT_CERT_TYPES, 0, static_cast<void*>(&certificate_types)) > 0;
}

Error make_protocol_failure(const ErrorQueue& errors, bool is_before_data) {
  if (is_before_data && errors.has_ssl_reason_where(is_alert)) {
    return Error(errors.to_error().what(), kTlsAlertReceived).with_context("the peer rejected the TLS handshake");
  }
  return errors.to_error().with_context("TLS failed");
}

}  // namespace

bool can_start_tls_stream(std::string_view bytes, bool is_from_client) {
  constexpr std::size_t kMessageTypeIndex = SSL3_RT_HEADER_LENGTH;
  if (bytes.empty() || bytes[0] == SSL3_RT_ALERT) return bytes.size() < 2 || bytes[1] == SSL3_VERSION_MAJOR;
  if (bytes[0] != SSL3_RT_HANDSHAKE || (bytes.size() > 1 && bytes[1] != SSL3_VERSION_MAJOR)) return false;
  // The message type detects an echo server, which returns the ClientHello to the client.
  return bytes.size() <= kMessageTypeIndex || (bytes[kMessageTypeIndex] == SSL3_MT_CLIENT_HELLO) == is_from_client;
}

Error take_openssl_error() { return ErrorQueue().to_error(); }

Error take_tls_error(const SSL* ssl, const std::string& expected_name, bool is_before_data) {
  const ErrorQueue errors;
  const long verification = SSL_get_verify_result(ssl);
  if (verification != X509_V_OK && errors.has_ssl_reason({SSL_R_CERTIFICATE_VERIFY_FAILED})) {
    return make_verification_error(verification, expected_name);
  }
  if (is_client_certificate_required(errors, ssl)) {
    return Error("the server requires a client certificate", kClientCertificateRequired);
  }
  if (errors.has_ssl_reason({SSL_R_UNSUPPORTED_PROTOCOL, get_alert_reason(SSL_AD_PROTOCOL_VERSION)})) {
    const bool allows_tls12 = SSL_get_min_proto_version(const_cast<SSL*>(ssl)) <= TLS1_2_VERSION;
    return Error(allows_tls12 ? "the peer supports neither TLS 1.2 nor 1.3"
                              : "the peer does not support TLS 1.3, which the system's OpenSSL policy requires",
                 EPROTO);
  }
  return make_protocol_failure(errors, is_before_data);
}

Error take_psk_handshake_error() {
  const ErrorQueue errors;
  // RFC 8446 specifies decrypt_error for an invalid binder, and OpenSSL 3.0 sends illegal_parameter.
  if (errors.has_ssl_reason({SSL_R_BINDER_DOES_NOT_VERIFY, get_alert_reason(SSL_AD_DECRYPT_ERROR),
                             get_alert_reason(SSL_AD_ILLEGAL_PARAMETER)})) {
    return Error("the peer has a different pre-shared key", kPskRejected);
  }
  if (errors.has_ssl_reason({SSL_R_CERTIFICATE_VERIFY_FAILED})) {
    return Error("the peer presented a certificate instead of using the pre-shared key", kPskRejected);
  }
  if (errors.has_ssl_reason({SSL_R_UNSUPPORTED_PROTOCOL, get_alert_reason(SSL_AD_PROTOCOL_VERSION)})) {
    return Error("the peer does not support TLS 1.3, which a pre-shared key requires", kPskRejected);
  }
  // A server that finds no key for the client's identity and cipher suites looks for a certificate, and has none.
  if (errors.has_ssl_reason({SSL_R_NO_SUITABLE_SIGNATURE_ALGORITHM, SSL_R_NO_SHARED_SIGNATURE_ALGORITHMS,
                             SSL_R_MISSING_SIGALGS_EXTENSION, SSL_R_NO_SHARED_CIPHER,
                             get_alert_reason(SSL_AD_HANDSHAKE_FAILURE),
                             get_alert_reason(SSL_AD_UNKNOWN_PSK_IDENTITY)})) {
    return Error("the peer does not use the pre-shared key", kPskRejected);
  }
  return make_protocol_failure(errors, true);
}

std::string get_sha256_fingerprint(const X509* certificate) {
  std::array<unsigned char, 32> digest{};
  X509_digest(certificate, EVP_sha256(), digest.data(), nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string describe_tls_session(const SSL* ssl) {
  std::string text = fmt::format("{}, cipher {}", SSL_get_version(ssl), SSL_get_cipher_name(ssl));
  // Sessions are never resumed, so only an external key counts as reuse.
  if (SSL_session_reused(ssl) == 1) text += ", pre-shared key";
  const unsigned char* protocol = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(ssl, &protocol, &size);
  if (size > 0) text += ", ALPN " + std::string(protocol, protocol + size);
  if (const X509* peer = SSL_get0_peer_certificate(ssl)) {
    text += fmt::format(", subject {}, expires {}, pin sha256:{}", format_subject(peer), format_expiry_time(peer),
                        get_sha256_fingerprint(peer));
  }
  return text;
}

}  // namespace reactor
