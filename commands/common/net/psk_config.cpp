#include "commands/common/net/psk_config.h"

#include <fmt/core.h>

#include <cstdlib>

#include "commands/common/net/psk_text.h"
#include "commands/common/options/usage_error.h"
#include "reactor/base/read_file.h"
#include "reactor/handlers/tls/psk.h"

namespace commands {
namespace {

constexpr std::size_t kMaxPskFileBytes = 4096;

std::string parse_psk_from_source(std::string_view text, std::string_view source) {
  try {
    return parse_psk(text);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{}: {}", source, error.what()));
  }
}

std::string read_psk_file(const std::string& path, std::string_view option) {
  const std::string source = fmt::format("{} {}", option, redact_psks(path));
  const reactor::Result<std::string> text = reactor::read_file_prefix(path, kMaxPskFileBytes + 1);
  if (!text && text.error().code() == ENOENT && is_probable_psk(path)) {
    throw UsageError(fmt::format("{} takes a file name, not a key; {}", option, describe_psk_sources(option)));
  }
  if (!text) throw text.error().with_context("cannot read " + source);
  if (text->size() > kMaxPskFileBytes) {
    throw UsageError(fmt::format("{}: the file has more than {} bytes; expected a key of {} to {} hex digits", source,
                                 kMaxPskFileBytes, kMinPskDigitCount, kMaxPskDigitCount));
  }
  return parse_psk_from_source(*text, source);
}

}  // namespace

std::string PskConfig::load_key(reactor::TlsSettings::Role role) const {
  unsetenv(kPskVariable);
  if (!file.empty()) return read_psk_file(file, file_option);
  if (!variable_value.empty()) return parse_psk_from_source(variable_value, kPskVariable);
  if (role == reactor::TlsSettings::Role::server) return reactor::generate_psk();
  throw UsageError("the pre-shared key is missing; " + describe_psk_sources(file_option));
}

}  // namespace commands
