#pragma once

#include <string>
#include <string_view>

#include "reactor/base/error.h"

namespace commands {

// Returns the message of `error`, followed by "; HINT" if an option can resolve it. `tls_prefix` is the prefix of the
// client's TLS option names, such as "--" or "--target-".
std::string append_hint(const reactor::Error& error, std::string_view tls_prefix = "--");

}  // namespace commands
