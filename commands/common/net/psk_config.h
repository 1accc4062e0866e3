#pragma once

#include <string>
#include <string_view>

#include "reactor/handlers/tls/tls_context.h"

namespace commands {

// Whether a link uses a pre-shared key, and where the key comes from.
struct PskConfig {
  bool is_enabled() const { return use_psk || !file.empty(); }
  // If so, a server generates a key.
  bool is_key_missing() const { return is_enabled() && file.empty() && variable_value.empty(); }
  // Returns the raw key, and removes kPskVariable from the environment, so that no child inherits it. Throws UsageError
  // if the key is malformed or a client has none, and reactor::Error if `file` cannot be read.
  std::string load_key(reactor::TlsSettings::Role role) const;

  bool use_psk = false;
  std::string file;
  // A copy of kPskVariable, because a relay loads a key for each of its links.
  std::string variable_value;
  // The name of the option that sets `file`, for error messages.
  std::string file_option = "--psk-file";
};

}  // namespace commands
