#include "commands/common/net/proxy_options.h"

#include <algorithm>
#include <charconv>

#include "commands/common/options/environment.h"
#include "commands/common/text/strings.h"

namespace commands {
namespace {

// Keeps a % that does not start an escape, because users paste passwords without encoding them.
std::string decode_percent_escapes(std::string_view text) {
  std::string decoded;
  for (; !text.empty(); text.remove_prefix(1)) {
    unsigned char byte = 0;
    const bool is_escape = text[0] == '%' && text.size() >= 3 &&
                           std::from_chars(text.data() + 1, text.data() + 3, byte, 16).ptr == text.data() + 3;
    decoded += is_escape ? static_cast<char>(byte) : text[0];
    if (is_escape) text.remove_prefix(2);
  }
  return decoded;
}

reactor::Credentials split_credentials(std::string_view text) {
  const std::size_t colon = std::min(text.find(':'), text.size());
  return {std::string(text.substr(0, colon)), std::string(text.substr(std::min(colon + 1, text.size())))};
}

Proxy::Type parse_proxy_type(const std::string& name) {
  if (name == "socks5" || name == "socks5h" || name == "5") return Proxy::Type::socks5;
  if (name == "http" || name == "connect") return Proxy::Type::http;
  throw UsageError("-x/--proxy: unsupported scheme; expected socks5:// or http://");
}

void check_credentials(const reactor::Credentials& credentials, Proxy::Type type) {
  if (type == Proxy::Type::socks5 && std::max(credentials.user.size(), credentials.password.size()) > UINT8_MAX) {
    throw UsageError("SOCKS5 user name or password is too long; expected at most 255 bytes each");
  }
  if (type == Proxy::Type::http && credentials.user.contains(':')) {
    throw UsageError("an HTTP proxy user name cannot contain a colon");
  }
}

}  // namespace

Proxy parse_proxy(std::string_view url, const std::string& type) {
  Proxy proxy;
  if (!type.empty()) proxy.type = parse_proxy_type(type);
  url = trim_whitespace(url);
  if (const std::size_t end = url.find("://"); end != std::string_view::npos) {
    const Proxy::Type scheme_type = parse_proxy_type(to_lower(url.substr(0, end)));
    if (!type.empty() && scheme_type != proxy.type)
      throw UsageError("-X/--proxy-type does not match the scheme of -x/--proxy");
    proxy.type = scheme_type;
    url.remove_prefix(end + 3);
  }
  if (const std::size_t at = url.rfind('@'); at != std::string_view::npos) {
    const reactor::Credentials encoded = split_credentials(url.substr(0, at));
    proxy.credentials = {decode_percent_escapes(encoded.user), decode_percent_escapes(encoded.password)};
    url.remove_prefix(at + 1);
  }
  if (url.ends_with('/')) url.remove_suffix(1);
  try {
    const bool has_port = url.contains(':') && !url.ends_with(']');
    const HostAndPort address =
        has_port ? split_address(url) : HostAndPort{parse_host(url), proxy.type == Proxy::Type::http ? "3128" : "1080"};
    proxy.host = parse_host(address.host);
    proxy.port = static_cast<std::uint16_t>(parse_number(address.port, 1, UINT16_MAX));
  } catch (const UsageError&) {
    throw UsageError(
        "-x/--proxy: invalid URL; expected socks5://[USER:PASS@]HOST:PORT or http://[USER:PASS@]HOST:PORT");
  }
  return proxy;
}

ProxyConfig make_proxy_config(std::string_view url, const std::string& type) {
  Proxy proxy = parse_proxy(url, type);
  std::string_view credentials = get_environment_variable("LOOPCAT_PROXY_AUTH");
  credentials = credentials.substr(0, credentials.find_last_not_of("\r\n") + 1);
  if (!proxy.credentials && !credentials.empty()) proxy.credentials = split_credentials(credentials);
  if (proxy.credentials) check_credentials(*proxy.credentials, proxy.type);
  return {std::move(proxy)};
}

std::vector<std::string> get_proxy_types() { return {"5", "socks5", "connect", "http"}; }

ProxyOptions::ProxyOptions(OptionSet& options) {
  options.begin_group(kConnectingGroup);
  url = options.add_text("-x,--proxy", "URL", url_,
                         "Connect through socks5://[USER:PASS@]HOST:PORT or http://[USER:PASS@]HOST:PORT");
  type = options.add_choice("-X,--proxy-type", "TYPE", type_, get_proxy_types(),
                            "The protocol of a proxy that is given as HOST:PORT");
  type.set_default_text("socks5");
  options.add_requirement({type}, {url});
}

ProxyConfig ProxyOptions::make_config() const { return url.is_set() ? make_proxy_config(url_, type_) : ProxyConfig{}; }

}  // namespace commands
