#include "commands/common/net/psk_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "commands/common/options/usage_error.h"
#include "commands/common/text/strings.h"

namespace commands {
namespace {

constexpr std::string_view kHexDigits = "0123456789abcdefABCDEF";
constexpr std::string_view kUtf8ByteOrderMark = "\xEF\xBB\xBF";
// Longer than a container's short ID, which is also a host name.
constexpr std::size_t kMinRedactedDigitCount = 16;

}  // namespace

std::string parse_psk(std::string_view text) {
  if (text.starts_with(kUtf8ByteOrderMark)) text.remove_prefix(kUtf8ByteOrderMark.size());
  text = trim_whitespace(text);
  if (const std::size_t index = text.find_first_not_of(kHexDigits); index != std::string_view::npos) {
    throw UsageError(fmt::format("character {} of the key is invalid; expected only hex digits", index + 1));
  }
  if (text.size() % 2 != 0 || text.size() < kMinPskDigitCount || text.size() > kMaxPskDigitCount) {
    throw UsageError(fmt::format("the key has {} hex digits; expected an even number from {} to {}", text.size(),
                                 kMinPskDigitCount, kMaxPskDigitCount));
  }
  std::string key;
  for (; !text.empty(); text.remove_prefix(2)) {
    unsigned char byte = 0;
    std::from_chars(text.data(), text.data() + 2, byte, 16);
    key.push_back(static_cast<char>(byte));
  }
  return key;
}

std::string format_psk(std::string_view key) {
  std::string text;
  for (const char byte : key) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

bool is_probable_psk(std::string_view argument) {
  return argument.find_first_of("./:@") == std::string_view::npos && redact_psks(argument) != argument;
}

std::string redact_psks(std::string_view text) {
  std::string redacted;
  while (!text.empty()) {
    const std::size_t digit_count = std::min(text.find_first_not_of(kHexDigits), text.size());
    const std::string_view part = text.substr(0, std::max<std::size_t>(digit_count, 1));
    redacted += digit_count >= kMinRedactedDigitCount ? "***" : part;
    text.remove_prefix(part.size());
  }
  return redacted;
}

std::string describe_psk_sources(std::string_view file_option) {
  return fmt::format("put the key in the environment variable {}, or in a file for {} FILE", kPskVariable, file_option);
}

}  // namespace commands
