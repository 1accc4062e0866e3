#pragma once

#include <memory>
#include <string>
#include <vector>

#include "reactor/base/non_copyable.h"

struct ssl_ctx_st;
struct x509_store_ctx_st;

namespace reactor {

// The configuration of a TlsContext.
struct TlsSettings {
  enum class Role { client, server };

  Role role = Role::client;
  // If empty, a server generates a self-signed certificate. The file may also contain the key.
  std::string certificate_file;
  std::string key_file;
  // On a client, replaces the system trust store. On a server, makes a client certificate mandatory.
  std::string ca_file;
  // The SHA-256 digest, in lowercase hex, of the only certificate that a client trusts.
  std::string pin;
  bool insecure = false;
  std::vector<std::string> alpn;
  // Treats EOF without close_notify as a normal EOF.
  bool allow_eof = false;
  // Sends close_notify for a half-close in TLS 1.2 too, where it closes both directions.
  bool half_close_tls12 = false;
  // The raw bytes of a pre-shared key. If set, it authenticates both sides, and the certificate settings are ignored.
  std::string psk;
  // Applies Error::without_hint() to the errors that only other settings could resolve.
  bool omits_hints = false;
};

// The certificates and settings that the TLS connections of one client or server share. Constructing the first context
// initializes OpenSSL.
class TlsContext : NonCopyable {
 public:
  // Throws if a file cannot be used.
  explicit TlsContext(TlsSettings settings);

  const TlsSettings& settings() const { return settings_; }
  // The pin of the generated certificate. Empty if none was generated.
  const std::string& generated_pin() const { return generated_pin_; }
  ssl_ctx_st* native_handle() const { return context_.get(); }

 private:
  void load_certificate();
  void generate_certificate();
  void configure_verification();
  void configure_alpn();
  static int verify_pin(x509_store_ctx_st* store, void* self);

  TlsSettings settings_;
  std::unique_ptr<ssl_ctx_st, void (*)(ssl_ctx_st*)> context_;
  std::string generated_pin_;
  std::basic_string<unsigned char> alpn_wire_format_;
};

}  // namespace reactor
