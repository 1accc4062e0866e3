#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <string>
#include <string_view>

#include "reactor/base/error.h"

namespace reactor {

// Owns an OpenSSL object, and releases it with `kFree`.
template <class T, auto kFree>
using OpenSslPtr = std::unique_ptr<T, std::integral_constant<decltype(kFree), kFree>>;

// The record header, and the type of the first message.
inline constexpr std::size_t kTlsPrefixBytes = SSL3_RT_HEADER_LENGTH + 1;
// Whether a peer's first bytes can be the start of a TLS stream. OpenSSL's errors for other protocols vary by version.
bool can_start_tls_stream(std::string_view bytes, bool is_from_client);

// Empties the thread's error queue, and returns its most specific entry.
Error take_openssl_error();
// Empties the thread's error queue, and describes the call on `ssl` that has just failed.
Error take_tls_error(const SSL* ssl, const std::string& expected_name, bool is_before_data);
// Empties the thread's error queue, and describes a failed handshake that required a pre-shared key.
Error take_psk_handshake_error();

// Returns the SHA-256 digest of `certificate` in lowercase hex.
std::string get_sha256_fingerprint(const X509* certificate);
// Formats the TLS version, cipher and ALPN protocol, and the subject, expiry time and pin of the peer's certificate
// if there is one.
std::string describe_tls_session(const SSL* ssl);

}  // namespace reactor
