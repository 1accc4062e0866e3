#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "reactor/handlers/tls/psk.h"

// Pre-shared keys as hex text.
namespace commands {

inline constexpr const char* kPskVariable = "LOOPCAT_PSK";
inline constexpr std::size_t kMinPskDigitCount = 2 * reactor::kMinPskBytes;
inline constexpr std::size_t kMaxPskDigitCount = 2 * reactor::kMaxPskBytes;

// Returns the raw key. Ignores letter case, surrounding whitespace and a UTF-8 BOM. Throws a UsageError that quotes no
// part of `text`.
std::string parse_psk(std::string_view text);
// Returns lowercase hex digits.
std::string format_psk(std::string_view key);

// Whether a command-line argument is more likely a key, even a truncated one, than a host or a path.
bool is_probable_psk(std::string_view argument);
// Replaces each run of hex digits that could be a large part of a key with "***".
std::string redact_psks(std::string_view text);
// Returns the hint for a key that is missing or misplaced. `file_option` is a name such as "--psk-file".
std::string describe_psk_sources(std::string_view file_option);

}  // namespace commands
