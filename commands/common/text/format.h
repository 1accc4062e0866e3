#pragma once

#include <ctime>
#include <string>
#include <string_view>

#include "reactor/base/clock.h"

namespace commands {

// Replaces each byte of a control character (except tab) or of invalid UTF-8 with \xNN.
std::string escape_control_characters(std::string_view text);

// Examples: "250 ms", "1.5 s", "3m05s".
std::string format_duration(reactor::Duration duration);
// Examples: "512 B", "12.0 MiB".
std::string format_bytes(double bytes);
// Examples: "1 loop", "2 loops".
std::string format_count(double count, std::string_view noun);

// `pattern` is that of strftime().
std::string format_time(const char* pattern, const std::tm& time);

}  // namespace commands
