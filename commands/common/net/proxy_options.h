#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "commands/common/options/option_set.h"
#include "reactor/base/non_copyable.h"
#include "reactor/handlers/proxy/proxy_request.h"

namespace commands {

// A SOCKS5 or HTTP CONNECT proxy.
struct Proxy {
  enum class Type { socks5, http };

  Type type = Type::socks5;
  std::string host;
  std::uint16_t port = 0;
  std::optional<reactor::Credentials> credentials;
};

// The proxy of a client, if it has one.
struct ProxyConfig {
  std::optional<Proxy> server;
};

// Returns the values of -X.
std::vector<std::string> get_proxy_types();

// Parses [SCHEME://][USER:PASS@]HOST[:PORT]. `type` is one of get_proxy_types(), or empty. A UsageError never quotes
// `url`, which may contain a password.
Proxy parse_proxy(std::string_view url, const std::string& type);
// Like parse_proxy(), but takes missing credentials from LOOPCAT_PROXY_AUTH, and validates the credentials.
ProxyConfig make_proxy_config(std::string_view url, const std::string& type);

// The options -x and -X.
class ProxyOptions : reactor::NonCopyable {
 public:
  explicit ProxyOptions(OptionSet& options);

  // Call it after the values have been stored. Throws UsageError.
  ProxyConfig make_config() const;

  OptionHandle url;
  OptionHandle type;

 private:
  std::string url_;
  std::string type_;
};

}  // namespace commands
