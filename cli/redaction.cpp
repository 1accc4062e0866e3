#include "cli/redaction.h"

#include <fmt/format.h>

#include "commands/common/net/psk_text.h"
#include "commands/common/text/strings.h"

namespace cli {
namespace {

// `end` is the index just past USER:PASS.
void redact_credentials(std::string& argument, std::size_t end) {
  std::size_t colon = argument.find(':');
  if (colon < end && argument.compare(colon, 3, "://") == 0 && argument.find(':', colon + 3) < end) {
    colon = argument.find(':', colon + 3);
  }
  if (colon < end) argument.replace(colon + 1, end - colon - 1, "***");
}

}  // namespace

Arguments redact_passwords(Arguments arguments) {
  bool is_credentials = false;
  bool is_psk = false;
  for (std::string& argument : arguments) {
    if (is_credentials || argument.starts_with("--proxy-auth=")) {
      redact_credentials(argument, argument.size());
    } else if (const std::size_t at = argument.rfind('@'); at != std::string::npos) {
      redact_credentials(argument, at);
    }
    if (argument.contains(commands::kPskVariable) || is_psk || argument.contains("-psk=")) {
      argument = commands::redact_psks(argument);
    }
    is_psk = argument.ends_with("-psk");
    is_credentials = argument == "--proxy-auth";
  }
  return arguments;
}

std::string redact_message(std::string_view message) {
  if (!message.contains('@') && !message.contains(commands::kPskVariable)) return std::string(message);
  return fmt::to_string(fmt::join(redact_passwords(commands::split(message, ' ')), " "));
}

}  // namespace cli
