#include "reactor/handlers/tls/psk.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/rand.h>

#include <vector>

#include "reactor/handlers/tls/openssl.h"

namespace reactor {
namespace {

// A key is bound to one hash function, so no other suite can use it.
bool is_psk_cipher_suite(const SSL_CIPHER* cipher) {
  if (SSL_CIPHER_get_kx_nid(cipher) != NID_kx_any) return false;
  const EVP_MD* digest = SSL_CIPHER_get_handshake_digest(cipher);
  return digest != nullptr && EVP_MD_get_type(digest) == NID_sha256;
}

// Keeps the order of the enabled suites.
std::vector<const SSL_CIPHER*> get_psk_cipher_suites(const SSL_CTX* context) {
  std::vector<const SSL_CIPHER*> suites;
  const STACK_OF(SSL_CIPHER)* enabled = SSL_CTX_get_ciphers(context);
  for (int index = 0; index < sk_SSL_CIPHER_num(enabled); ++index) {
    const SSL_CIPHER* cipher = sk_SSL_CIPHER_value(enabled, index);
    if (is_psk_cipher_suite(cipher)) suites.push_back(cipher);
  }
  return suites;
}

void restrict_to_psk_cipher_suites(SSL_CTX* context) {
  std::vector<std::string_view> names;
  for (const SSL_CIPHER* cipher : get_psk_cipher_suites(context)) names.emplace_back(SSL_CIPHER_standard_name(cipher));
  const long max_version = SSL_CTX_get_max_proto_version(context);
  if (names.empty() || (max_version != 0 && max_version < TLS1_3_VERSION) ||
      (SSL_CTX_get_options(context) & SSL_OP_NO_TLSv1_3) != 0) {
    throw Error(
        "a pre-shared key needs TLS 1.3 with a SHA-256 cipher suite, which the system's OpenSSL policy disables");
  }
  if (SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) != 1 ||
      SSL_CTX_set_ciphersuites(context, fmt::to_string(fmt::join(names, ":")).c_str()) != 1) {
    throw take_openssl_error().with_context("cannot select the cipher suites for a pre-shared key");
  }
}

// OpenSSL takes an external key in the form of a session. Returns null on failure.
SSL_SESSION* create_psk_session(const SSL* ssl) {
  const SSL_CTX* context = SSL_get_SSL_CTX(ssl);
  const auto& key = *static_cast<const std::string*>(SSL_CTX_get_app_data(context));
  OpenSslPtr<SSL_SESSION, SSL_SESSION_free> session(SSL_SESSION_new());
  const bool is_complete =
      session &&
      SSL_SESSION_set1_master_key(session.get(), reinterpret_cast<const unsigned char*>(key.data()), key.size()) == 1 &&
      SSL_SESSION_set_cipher(session.get(), get_psk_cipher_suites(context).front()) == 1 &&
      SSL_SESSION_set_protocol_version(session.get(), TLS1_3_VERSION) == 1;
  return is_complete ? session.release() : nullptr;
}

int offer_psk_session(SSL* ssl, const EVP_MD* /*digest*/, const unsigned char** identity, std::size_t* identity_size,
                      SSL_SESSION** session) {
  *identity = reinterpret_cast<const unsigned char*>(kPskIdentity.data());
  *identity_size = kPskIdentity.size();
  *session = create_psk_session(ssl);
  return *session ? 1 : 0;
}

// Without a session the handshake needs a certificate, and fails because the server has none.
int find_psk_session(SSL* ssl, const unsigned char* identity, std::size_t identity_size, SSL_SESSION** session) {
  *session = nullptr;
  if (std::string_view(reinterpret_cast<const char*>(identity), identity_size) != kPskIdentity) return 1;
  *session = create_psk_session(ssl);
  return *session ? 1 : 0;
}

// A server presents a certificate only if it has ignored the key.
int reject_certificate(X509_STORE_CTX* store, void* /*argument*/) {
  X509_STORE_CTX_set_error(store, X509_V_ERR_APPLICATION_VERIFICATION);
  return 0;
}

}  // namespace

std::string generate_psk() {
  std::string key(kMinPskBytes, '\0');
  if (RAND_priv_bytes(reinterpret_cast<unsigned char*>(key.data()), static_cast<int>(key.size())) != 1) {
    throw take_openssl_error().with_context("cannot generate a pre-shared key");
  }
  return key;
}

void configure_psk(SSL_CTX* context, const TlsSettings& settings) {
  const std::string& key = settings.psk;
  if (key.size() < kMinPskBytes || key.size() > kMaxPskBytes) {
    throw Error(
        fmt::format("the pre-shared key has {} bytes; expected {} to {}", key.size(), kMinPskBytes, kMaxPskBytes));
  }
  restrict_to_psk_cipher_suites(context);
  // The system's configuration can allow psk_ke, which has no forward secrecy.
  SSL_CTX_clear_options(context, SSL_OP_ALLOW_NO_DHE_KEX);
  SSL_CTX_set_max_early_data(context, 0);
  SSL_CTX_set_app_data(context, const_cast<std::string*>(&key));
  if (settings.role == TlsSettings::Role::server) {
    SSL_CTX_set_options(context, SSL_OP_CIPHER_SERVER_PREFERENCE);
    // With SSL_VERIFY_PEER, which the system's configuration can set, OpenSSL would require a session ID context.
    SSL_CTX_set_verify(context, SSL_VERIFY_NONE, nullptr);
    return SSL_CTX_set_psk_find_session_callback(context, find_psk_session);
  }
  SSL_CTX_set_psk_use_session_callback(context, offer_psk_session);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_cert_verify_callback(context, reject_certificate, nullptr);
}

}  // namespace reactor
