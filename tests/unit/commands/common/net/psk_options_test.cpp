// The text of a pre-shared key, and the options that select it.

#include <gtest/gtest.h>

#include "commands/common/net/listener_options.h"
#include "commands/common/net/psk_text.h"
#include "commands/connect/connect.h"
#include "commands/relay/relay.h"
#include "tests/support/command_line.h"

namespace commands {
namespace {

constexpr std::string_view kSampleKeyHex = "000102030405060708090a0b0c0dfeff";

std::string get_psk_error(std::string_view text) {
  try {
    parse_psk(text);
  } catch (const UsageError& error) {
    return error.what();
  }
  return "";
}

TEST(PskText, IgnoresCaseWhitespaceAndByteOrderMark) {
  EXPECT_EQ(format_psk(parse_psk("\xEF\xBB\xBF\r\n 000102030405060708090A0b0C0dFeFf\t\r\n\r\n")), kSampleKeyHex);
  EXPECT_EQ(parse_psk(std::string(128, '4')), std::string(64, 'D'));
}

TEST(PskText, ErrorsNameLengthOrPosition) {
  for (const std::size_t size : {0U, 30U, 33U, 130U}) {
    EXPECT_EQ(get_psk_error(std::string(size, 'a')),
              "the key has " + std::to_string(size) + " hex digits; expected an even number from 32 to 128");
  }
  EXPECT_EQ(get_psk_error(" 0xab"), "character 2 of the key is invalid; expected only hex digits");
}

TEST(PskText, DistinguishesKeysFromAddresses) {
  const std::string key(kSampleKeyHex);
  for (const std::string& text : {key, key.substr(1), "LOOPCAT_PSK=" + key}) EXPECT_TRUE(is_probable_psk(text)) << text;
  for (const std::string& text : {key + ".example.org", key + ":80", "./" + key, "@" + key, key.substr(0, 12)}) {
    EXPECT_FALSE(is_probable_psk(text)) << text;
  }
  EXPECT_EQ(redact_psks("port '" + key + "' of 65535"), "port '***' of 65535");
}

TEST(PskOptions, ConflictWithCertificatesAndDatagrams) {
  for (const std::string psk : {"--psk ", "--psk-file f "}) {
    for (const std::string& other : std::vector<std::string>{"--cert c", "--key k", "--ca c", "--insecure", "-u",
                                                             "--pin " + std::string(64, 'a')}) {
      EXPECT_TRUE(support::get_usage_error<ConnectParser>(psk + other + " host 1").contains("cannot be used")) << other;
    }
    for (const char* other : {"--tls", "--starttls smtp", "--alpn h2", "--tls-allow-eof", "--sni name"}) {
      EXPECT_EQ(support::get_usage_error<ConnectParser>(psk + other + " host 1"), "") << other;
    }
  }
}

TEST(PskOptions, RelayLinksAreIndependent) {
  const RelayConfig config = support::parse_config<RelayParser>("--target-psk-file f --tls-allow-eof 1 host:2");
  EXPECT_FALSE(config.server.listen.transport.tls.is_enabled());
  EXPECT_TRUE(config.connector.transport.tls.is_enabled());
  EXPECT_EQ(support::get_usage_error<RelayParser>("--psk --target-tls --target-insecure 1 host:2"), "");
}

TEST(PskOptions, PskOnlyCommandHasOneTlsOptionAndNeedsKey) {
  using Side = reactor::TlsSettings::Role;
  unsetenv(kPskVariable);
  OptionSet options;
  ListenerConfig config;
  const TransportOptions transport(options, config.transport, {.role = Role::server, .is_psk_only = true});
  const ListenerOptions listener(options, config, transport);
  options.store_values({});
  for (const Option& option : options.options()) EXPECT_EQ(option.group == kTlsGroup, option.has_name("--psk-file"));
  const TlsConfig& tls = config.transport.tls;
  EXPECT_THROW(tls.make_context(Side::client), UsageError);
  const reactor::TlsSettings settings = tls.make_context(Side::server)->settings();
  EXPECT_TRUE(settings.psk.size() == reactor::kMinPskBytes && settings.omits_hints);
}

}  // namespace
}  // namespace commands
