#pragma once

#include <cstdlib>
#include <string_view>

namespace commands {

// Returns an empty string if the variable is not set.
inline std::string_view get_environment_variable(const char* name) {
  const char* value = secure_getenv(name);
  return value ? value : "";
}

inline bool is_terminal_dumb() { return get_environment_variable("TERM") == "dumb"; }
inline bool is_color_allowed() { return !is_terminal_dumb() && get_environment_variable("NO_COLOR").empty(); }

}  // namespace commands
