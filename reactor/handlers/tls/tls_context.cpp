#include "reactor/handlers/tls/tls_context.h"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include <ranges>

#include "reactor/handlers/tls/openssl.h"
#include "reactor/handlers/tls/psk.h"

namespace reactor {
namespace {

constexpr long kSecondsPerDay = 24L * 60 * 60;

void check_openssl(bool succeeded, const std::string& context) {
  if (!succeeded) throw take_openssl_error().with_context(context);
}

void check_file_loaded(int result, const std::string& file_description, const std::string& path) {
  if (result == 1) return;
  const Error cause = take_openssl_error();
  const bool is_parse_error = cause.code() == EPROTO;
  throw cause.with_context(is_parse_error ? "no valid PEM certificate found" : "")
      .with_context(fmt::format("cannot use the {} {}", file_description, path));
}

// Rejects an encrypted key. By default OpenSSL prompts for the passphrase, and without a terminal it would consume data
// from stdin.
OpenSslPtr<EVP_PKEY, EVP_PKEY_free> read_private_key(const std::string& path) {
  const auto reject_passphrase_prompt = [](char*, int, int, void* was_prompted) {
    *static_cast<bool*>(was_prompted) = true;
    return -1;
  };
  bool is_encrypted = false;
  const OpenSslPtr<BIO, BIO_free> file(BIO_new_file(path.c_str(), "r"));
  check_openssl(file != nullptr, "cannot use the key " + path);
  OpenSslPtr<EVP_PKEY, EVP_PKEY_free> key(
      PEM_read_bio_PrivateKey(file.get(), nullptr, reject_passphrase_prompt, &is_encrypted));
  if (key) return key;
  throw Error(is_encrypted ? "the key is encrypted; decrypt it with 'openssl pkey'" : "no PEM private key found")
      .with_context("cannot use the key " + path);
}

// SSL_CERT_FILE and SSL_CERT_DIR replace the whole system store. By itself, OpenSSL would keep the default for the one
// that is not set, and ignore a path that it cannot read. Returns false if neither is set.
bool load_trust_store_from_environment(SSL_CTX* context) {
  const auto get_variable = [](const char* name) {
    const char* value = secure_getenv(name);
    return std::string(value ? value : "");
  };
  const std::string file = get_variable(X509_get_default_cert_file_env());
  const std::string directories = get_variable(X509_get_default_cert_dir_env());
  if (!file.empty()) check_file_loaded(SSL_CTX_load_verify_file(context, file.c_str()), "SSL_CERT_FILE", file);
  for (const auto range : std::views::split(directories, ':')) {
    const std::string directory(std::from_range, range);
    if (directory.empty()) continue;
    const std::string error_context = "cannot use the SSL_CERT_DIR " + directory;
    check_syscall(access((directory + "/.").c_str(), R_OK), error_context);
    check_openssl(SSL_CTX_load_verify_dir(context, directory.c_str()) == 1, error_context);
  }
  return !file.empty() || !directories.empty();
}

// A statically linked binary has Debian's trust store path compiled in, so fall back to the paths of other
// distributions.
void load_system_trust_store(SSL_CTX* context) {
  if (load_trust_store_from_environment(context)) return;
  check_openssl(SSL_CTX_set_default_verify_paths(context) == 1, "cannot load the system's trust store");
  if (access(X509_get_default_cert_file(), R_OK) == 0) return;
  for (const char* bundle : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                             "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (SSL_CTX_load_verify_file(context, bundle) == 1) break;
  }
  ERR_clear_error();
}

// AES-128 is the fastest TLS 1.3 suite, and browsers put it first. No suite that the system's policy disables is added.
void prefer_fastest_cipher_suite(SSL_CTX* context) {
  std::string suites;
  const STACK_OF(SSL_CIPHER)* enabled = SSL_CTX_get_ciphers(context);
  for (int index = 0; index < sk_SSL_CIPHER_num(enabled); ++index) {
    const SSL_CIPHER* cipher = sk_SSL_CIPHER_value(enabled, index);
    if (SSL_CIPHER_get_kx_nid(cipher) != NID_kx_any) continue;
    const bool is_fastest = SSL_CIPHER_get_id(cipher) == TLS1_3_CK_AES_128_GCM_SHA256;
    suites.insert(is_fastest ? 0 : suites.size(), std::string(SSL_CIPHER_standard_name(cipher)) + ":");
  }
  if (!suites.empty()) suites.pop_back();
  check_openssl(SSL_CTX_set_ciphersuites(context, suites.c_str()) == 1, "cannot order the TLS 1.3 cipher suites");
}

int select_alpn_protocol(SSL* /*ssl*/, const unsigned char** selected, unsigned char* selected_size,
                         const unsigned char* offered, unsigned offered_size, void* server_protocols) {
  const auto& supported = *static_cast<std::basic_string<unsigned char>*>(server_protocols);
  const int result = SSL_select_next_proto(const_cast<unsigned char**>(selected), selected_size, supported.data(),
                                           static_cast<unsigned>(supported.size()), offered, offered_size);
  return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

}  // namespace

TlsContext::TlsContext(TlsSettings settings)
    : settings_(std::move(settings)), context_(SSL_CTX_new(TLS_method()), SSL_CTX_free) {
  check_openssl(context_ != nullptr, "cannot initialize OpenSSL");
  // SSL_CTX_new() has applied the system's policy, which may be stricter.
  if (SSL_CTX_get_min_proto_version(native_handle()) < TLS1_2_VERSION) {
    SSL_CTX_set_min_proto_version(native_handle(), TLS1_2_VERSION);
  }
  SSL_CTX_set_options(native_handle(), SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  // A send-only client never reads session tickets. Closing with unread input sends RST, which discards its unsent
  // data.
  SSL_CTX_set_num_tickets(native_handle(), 0);
  SSL_CTX_set_session_cache_mode(native_handle(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_mode(native_handle(), SSL_MODE_RELEASE_BUFFERS);
  prefer_fastest_cipher_suite(native_handle());
  configure_alpn();
  if (!settings_.psk.empty()) {
    configure_psk(native_handle(), settings_);
    return;
  }
  if (!settings_.certificate_file.empty()) {
    load_certificate();
  } else if (settings_.role == TlsSettings::Role::server) {
    generate_certificate();
  }
  configure_verification();
}

void TlsContext::load_certificate() {
  const std::string& chain_file = settings_.certificate_file;
  const std::string& key_file = settings_.key_file.empty() ? chain_file : settings_.key_file;
  check_file_loaded(SSL_CTX_use_certificate_chain_file(native_handle(), chain_file.c_str()), "certificate", chain_file);
  if (SSL_CTX_use_PrivateKey(native_handle(), read_private_key(key_file).get()) != 1 ||
      SSL_CTX_check_private_key(native_handle()) != 1) {
    throw Error(fmt::format("the key {} does not match the certificate {}", key_file, chain_file));
  }
}

// Generates a self-signed P-256 certificate for localhost, valid for one year.
void TlsContext::generate_certificate() {
  const OpenSslPtr<EVP_PKEY, EVP_PKEY_free> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  const OpenSslPtr<X509, X509_free> certificate_owner(X509_new());
  const OpenSslPtr<X509_EXTENSION, X509_EXTENSION_free> alt_names(
      X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, "DNS:localhost,IP:127.0.0.1,IP:::1"));
  const OpenSslPtr<BIGNUM, BN_free> serial(BN_new());
  const OpenSslPtr<X509_NAME, X509_NAME_free> subject(X509_NAME_new());
  check_openssl(key && certificate_owner && alt_names && serial && subject, "cannot generate a certificate");
  X509* certificate = certificate_owner.get();
  X509_set_version(certificate, X509_VERSION_3);
  BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY);
  BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate));
  X509_gmtime_adj(X509_getm_notBefore(certificate), -kSecondsPerDay);
  X509_gmtime_adj(X509_getm_notAfter(certificate), 365 * kSecondsPerDay);
  X509_NAME_add_entry_by_txt(subject.get(), "CN", MBSTRING_ASC, reinterpret_cast<const unsigned char*>("loopcat"), -1,
                             -1, 0);
  X509_set_subject_name(certificate, subject.get());
  X509_set_issuer_name(certificate, subject.get());
  X509_add_ext(certificate, alt_names.get(), -1);
  X509_set_pubkey(certificate, key.get());
  check_openssl(X509_sign(certificate, key.get(), EVP_sha256()) > 0 &&
                    SSL_CTX_use_cert_and_key(native_handle(), certificate, key.get(), nullptr, 1) == 1,
                "cannot generate a certificate");
  generated_pin_ = get_sha256_fingerprint(certificate);
}

void TlsContext::configure_verification() {
  const bool is_server = settings_.role == TlsSettings::Role::server;
  if (is_server ? settings_.ca_file.empty() : settings_.insecure) return;
  SSL_CTX_set_verify(native_handle(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  if (!settings_.pin.empty()) return SSL_CTX_set_cert_verify_callback(native_handle(), verify_pin, this);
  if (settings_.ca_file.empty()) return load_system_trust_store(native_handle());
  check_file_loaded(SSL_CTX_load_verify_file(native_handle(), settings_.ca_file.c_str()), "CA file", settings_.ca_file);
  // Every certificate in `ca_file` is a trust anchor, even if it is not a root.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(native_handle()), X509_V_FLAG_PARTIAL_CHAIN);
}

int TlsContext::verify_pin(X509_STORE_CTX* store, void* self) {
  if (get_sha256_fingerprint(X509_STORE_CTX_get0_cert(store)) == static_cast<TlsContext*>(self)->settings_.pin) {
    return 1;
  }
  X509_STORE_CTX_set_error(store, X509_V_ERR_APPLICATION_VERIFICATION);
  return 0;
}

void TlsContext::configure_alpn() {
  if (settings_.alpn.empty()) return;
  for (const std::string& protocol : settings_.alpn) {
    alpn_wire_format_.push_back(static_cast<unsigned char>(protocol.size()));
    alpn_wire_format_.append_range(protocol);
  }
  if (settings_.role == TlsSettings::Role::server) {
    return SSL_CTX_set_alpn_select_cb(native_handle(), select_alpn_protocol, &alpn_wire_format_);
  }
  check_openssl(SSL_CTX_set_alpn_protos(native_handle(), alpn_wire_format_.data(),
                                        static_cast<unsigned>(alpn_wire_format_.size())) == 0,
                "cannot set the ALPN protocols");
}

}  // namespace reactor
