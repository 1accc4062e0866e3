#include "commands/common/net/client_options.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "tests/support/command_line.h"

namespace commands {
namespace {

using support::split_arguments;

std::string describe_endpoint(const TransportConfig& transport, std::string_view operands) {
  const auto [endpoint, ports] = transport.parse_endpoint(split_arguments(operands));
  if (endpoint.family == reactor::Family::local) return "path " + endpoint.host;
  return fmt::format("{}|{}", endpoint.host, fmt::join(ports, ","));
}

std::string describe_proxy(const Proxy& proxy) {
  const reactor::Credentials credentials = proxy.credentials.value_or(reactor::Credentials{});
  return fmt::format("{} {} {} {}/{}", proxy.type == Proxy::Type::http ? "http" : "socks5", proxy.host, proxy.port,
                     credentials.user, credentials.password);
}

TEST(ParseEndpoint, AcceptsEachAddressForm) {
  EXPECT_EQ(describe_endpoint({}, "db 5432"), "db|5432");
  EXPECT_EQ(describe_endpoint({}, "[::1]:1-3"), "::1|1,2,3");
  EXPECT_EQ(describe_endpoint({}, "::1 7"), "::1|7");
  EXPECT_EQ(describe_endpoint({}, "7000"), "|7000");
  EXPECT_EQ(describe_endpoint({.unix_socket = true}, "7000"), "path 7000");
  EXPECT_EQ(describe_endpoint({.detects_paths = true}, "run/socket"), "path run/socket");
  EXPECT_EQ(describe_endpoint({.detects_paths = true}, "@name"), "path @name");
}

TEST(ParseEndpoint, RejectsInvalidAddresses) {
  for (const char* operands : {"", "localhost", "10.0.0.1", "./socket", "db 1 2", "http://db:80"}) {
    EXPECT_THROW(describe_endpoint({}, operands), UsageError) << operands;
  }
  EXPECT_THROW(describe_endpoint({.unix_socket = true}, "socket 1"), UsageError);
  EXPECT_THROW(describe_endpoint({.unix_socket = true}, std::string(200, 'a')), UsageError);
}

TEST(ParseTarget, RequiresHostAndOneNonzeroPort) {
  const ConnectorConfig config;
  EXPECT_EQ(config.parse_target({"db:80"}).port, 80);
  EXPECT_EQ(config.parse_targets({"db", "1,2"}).ports.size(), 2);
  for (const char* operands : {"db", "80", ":80", "db 0", "db 1,2"}) {
    EXPECT_THROW(config.parse_target(split_arguments(operands)), UsageError) << operands;
  }
}

TEST(IsLocalEndpoint, RecognizesLoopbackAndPaths) {
  for (const char* host : {"LocalHost", "127.0.0.2", "::1", "0.0.0.0", "::"})
    EXPECT_TRUE(is_local_endpoint({host})) << host;
  for (const char* host : {"db", "192.0.2.1", "127.example.org"}) EXPECT_FALSE(is_local_endpoint({host})) << host;
  EXPECT_TRUE(is_local_endpoint({"socket", 0, reactor::Family::local}));
}

TEST(ParseProxy, AcceptsEachUrlForm) {
  EXPECT_EQ(describe_proxy(parse_proxy("proxy", "")), "socks5 proxy 1080 /");
  EXPECT_EQ(describe_proxy(parse_proxy("[::1]", "connect")), "http ::1 3128 /");
  EXPECT_EQ(describe_proxy(parse_proxy("SOCKS5H://proxy:9/", "5")), "socks5 proxy 9 /");
  EXPECT_EQ(describe_proxy(parse_proxy("http://m%65:p:a@s%s@proxy:9", "")), "http proxy 9 me/p:a@s%s");
}

TEST(ParseProxy, OmitsPasswordFromErrors) {
  for (const char* url : {"ftp://me:secret@proxy", "http://me:secret@proxy", "me:secret@proxy:0", "me:secret"}) {
    try {
      parse_proxy(url, "5");
      ADD_FAILURE() << url;
    } catch (const UsageError& error) {
      EXPECT_FALSE(std::string_view(error.what()).contains("secret")) << error.what();
    }
  }
}

TEST(MakeProxyConfig, TakesMissingCredentialsFromEnvironment) {
  setenv("LOOPCAT_PROXY_AUTH", "env:a%20b\r\n", 1);
  EXPECT_EQ(describe_proxy(*make_proxy_config("proxy:1", "").server), "socks5 proxy 1 env/a%20b");
  EXPECT_EQ(describe_proxy(*make_proxy_config("me:x@proxy:1", "").server), "socks5 proxy 1 me/x");
  unsetenv("LOOPCAT_PROXY_AUTH");
}

TEST(MakeProxyConfig, RejectsCredentialsThatProtocolCannotEncode) {
  EXPECT_THROW(make_proxy_config("me:" + std::string(256, 'x') + "@proxy", ""), UsageError);
  EXPECT_THROW(make_proxy_config("http://a%3Ab:x@proxy", ""), UsageError);
}

}  // namespace
}  // namespace commands
