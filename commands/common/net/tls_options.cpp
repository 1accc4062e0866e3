#include "commands/common/net/tls_options.h"

#include <fmt/core.h>

#include <utility>

#include "commands/common/net/psk_text.h"
#include "commands/common/options/environment.h"
#include "commands/common/text/strings.h"
#include "reactor/handlers/tls/start_tls_handler.h"
#include "reactor/process/signals.h"

namespace commands {
namespace {

// Accepts loopcat's format of the digest, and openssl's, which is uppercase with colons.
std::string parse_pin(std::string_view text) {
  constexpr std::string_view kPrefix = "sha256:";
  std::string digest = to_lower(trim_whitespace(text));
  if (digest.starts_with(kPrefix)) digest.erase(0, kPrefix.size());
  std::erase(digest, ':');
  if (digest.size() != 64 || digest.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw UsageError(fmt::format("invalid digest '{}'; expected sha256: followed by 64 hex digits", text));
  }
  return digest;
}

std::vector<std::string> parse_alpn(std::string_view text) {
  std::vector<std::string> protocols = split(text, ',');
  for (std::string& protocol : protocols) {
    protocol = std::string(trim_whitespace(protocol));
    if (protocol.empty() || protocol.size() > UINT8_MAX) {
      throw UsageError(
          fmt::format("protocol name has {} bytes; expected 1 to 255, as in h2,http/1.1", protocol.size()));
    }
  }
  return protocols;
}

// The help of the options whose meaning depends on the side of the handshake.
struct TlsHelp {
  const char* enable;
  const char* certificate;
  const char* ca;
  const char* alpn;
};

TlsHelp get_tls_help(Role role, TlsOptions::Link link) {
  switch (role) {
    case Role::client:
      return {link == TlsOptions::Link::target ? "Connect to the target with TLS 1.2 or 1.3"
                                               : "Connect with TLS 1.2 or 1.3",
              "Present this client certificate and its chain (PEM)",
              "Verify the server's certificate with these CAs (PEM) instead of the system's",
              "Offer these application protocols, such as h2,http/1.1"};
    case Role::server:
      return {"Require TLS 1.2 or 1.3 from clients",
              "Present this server certificate and its chain (PEM) instead of a generated, self-signed one",
              "Require a client certificate that one of these CAs (PEM) has signed",
              "Accept these application protocols, such as h2,http/1.1"};
    case Role::client_or_server:
      return {"Use TLS 1.2 or 1.3",
              "Present this certificate and its chain (PEM); with -l, the default is a generated, self-signed one",
              "Trust only these CAs (PEM); with -l, require a client certificate that one of them has signed",
              "Offer, or with -l accept, these application protocols, such as h2,http/1.1"};
  }
  std::unreachable();
}

}  // namespace

std::shared_ptr<const reactor::TlsContext> TlsConfig::make_context(reactor::TlsSettings::Role role) const {
  if (!is_enabled()) return nullptr;
  reactor::TlsSettings role_settings = settings;
  role_settings.role = role;
  // A certificate or key file may be a FIFO that blocks, and SIGINT must still work meanwhile.
  const reactor::ScopedSignalUnblock signal_unblock;
  if (psk.is_enabled()) role_settings.psk = psk.load_key(role);
  return std::make_shared<reactor::TlsContext>(std::move(role_settings));
}

TlsOptions::TlsOptions(OptionSet& options, TlsConfig& config, Role role, Link link) {
  const bool is_target = link == Link::target;
  const std::string prefix(is_target ? kTargetPrefix : "--");
  const TlsHelp help = get_tls_help(role, link);
  reactor::TlsSettings& settings = config.settings;

  options.begin_group(is_target ? kTargetTlsGroup : kTlsGroup);
  enable = options.add_flag(is_target ? prefix + "tls" : "--tls,--ssl", config.use_tls, help.enable);
  const OptionHandle certificate = options.add_file(prefix + "cert", settings.certificate_file, help.certificate);
  const OptionHandle key = options.add_file(
      prefix + "key", settings.key_file, fmt::format("The private key (PEM), if it is not in the {}cert file", prefix));
  const OptionHandle ca = options.add_file(prefix + "ca", settings.ca_file, help.ca);
  const OptionHandle alpn =
      options.add_option(prefix + "alpn", ValueKind::text, "LIST", help.alpn,
                         [&settings](const std::string& value) { settings.alpn = parse_alpn(value); });
  if (role != Role::server) add_client_options(options, config, prefix, ca);
  add_psk_options(options, config.psk, role, prefix);
  if (role != Role::server && !is_target) {
    starttls =
        options.add_choice("--starttls", "PROTOCOL", config.starttls, reactor::StartTlsHandler::get_protocol_names(),
                           "Connect in plain text, and upgrade to TLS with the STARTTLS command of PROTOCOL");
  }
  if (!is_target) {
    allow_eof =
        options.add_flag("--tls-allow-eof", settings.allow_eof, "Treat EOF without close_notify as a normal close");
  }

  options.add_conflict({certificate, key, ca, pin, insecure}, psk);
  options.add_conflict({certificate, key, ca, pin, insecure}, psk_file);
  options.add_requirement({certificate, key, ca, pin, insecure}, {enable, starttls});
  options.add_requirement({alpn, server_name}, get_enabling_options());
  options.add_requirement({key}, {certificate});
}

TlsOptions TlsOptions::add_psk_only(OptionSet& options, TlsConfig& config, Role role) {
  config.psk.use_psk = true;
  config.settings.omits_hints = true;
  options.begin_group(kTlsGroup);
  TlsOptions tls;
  tls.add_psk_file_option(
      options, config.psk, "--",
      fmt::format("Read the pre-shared key (32 to 128 hex digits) from FILE instead of LOOPCAT_PSK{}",
                  role == Role::server ? "; without either, generate and print one" : ""));
  return tls;
}

void TlsOptions::add_psk_options(OptionSet& options, PskConfig& config, Role role, const std::string& prefix) {
  std::string help =
      "Use TLS 1.3 with the pre-shared key in LOOPCAT_PSK (32 to 128 hex digits) instead of certificates";
  if (role == Role::server) help += "; without a key, generate and print one";
  if (role == Role::client_or_server) help += "; with -l and no key, generate and print one";
  psk = options.add_flag(prefix + "psk", config.use_psk, std::move(help));
  add_psk_file_option(options, config, prefix, fmt::format("Like {}psk, but read the key from FILE", prefix));
}

void TlsOptions::add_psk_file_option(OptionSet& options, PskConfig& config, const std::string& prefix,
                                     std::string help) {
  config.variable_value = trim_whitespace(get_environment_variable(kPskVariable));
  config.file_option = prefix + "psk-file";
  psk_file = options.add_file(config.file_option, config.file, std::move(help));
}

void TlsOptions::add_client_options(OptionSet& options, TlsConfig& config, const std::string& prefix, OptionHandle ca) {
  server_name = options.add_host(prefix + "sni", "NAME", config.server_name,
                                 "Send and verify this server name instead of the target's host");
  pin = options.add_option(
      prefix + "pin", ValueKind::text, "sha256:HEX", "Trust only the server certificate with this digest",
      [&config](const std::string& value) { config.settings.pin = std::string_view(parse_pin(value)); });
  insecure = options.add_flag(prefix + "insecure", config.settings.insecure, "Do not verify the server's certificate");
  options.add_conflict({ca, pin}, insecure);
  options.add_conflict({ca}, pin);
}

}  // namespace commands
