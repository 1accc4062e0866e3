#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "reactor/handlers/tls/tls_context.h"

namespace reactor {

inline constexpr std::string_view kPskIdentity = "loopcat";
inline constexpr std::size_t kMinPskBytes = 16;
inline constexpr std::size_t kMaxPskBytes = 64;

// Returns a random key of kMinPskBytes. Throws on failure.
std::string generate_psk();

// Restricts `context` to TLS 1.3 handshakes that use ECDHE and the external key `settings.psk`. `settings` must outlive
// it. Throws if the size of the key is out of range, or if the system's policy allows no such handshake.
void configure_psk(ssl_ctx_st* context, const TlsSettings& settings);

}  // namespace reactor
