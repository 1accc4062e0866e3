#pragma once

#include <string>
#include <string_view>

#include "cli/common/text.h"

namespace cli {

// Replaces the password in each USER:PASS@HOST, and in the value of ncat's --proxy-auth. Replaces the key in
// LOOPCAT_PSK=HEX and after --psk.
Arguments redact_passwords(Arguments arguments);
// Applies redact_passwords() to the space-separated parts of `message`.
std::string redact_message(std::string_view message);

}  // namespace cli
