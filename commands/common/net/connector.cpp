#include "commands/common/net/connector.h"

#include <fmt/core.h>

#include "commands/common/log/log.h"
#include "commands/common/net/error_hints.h"
#include "reactor/handlers/proxy/http_proxy_handler.h"
#include "reactor/handlers/proxy/socks5_proxy_handler.h"
#include "reactor/handlers/tls/start_tls_handler.h"
#include "reactor/handlers/tls/tls_handler.h"

namespace commands {

using reactor::AddressList;
using reactor::Channel;
using reactor::Endpoint;

Connector::Connector(const ConnectorConfig& config)
    : config_(config), tls_(config.transport.tls.make_context(reactor::TlsSettings::Role::client)) {}

Connector::ConnectOperation Connector::connect(reactor::EventLoop& loop, const Endpoint& target,
                                               ResultCallback listener, reactor::ConnectHint hint) const {
  const Endpoint hop = get_first_hop(target);
  AddressList addresses =
      hint.addresses.empty() ? dns_cache_.find_addresses(hop.host, hop.port) : std::move(hint.addresses);

  reactor::ClientSettings settings;
  settings.socket = get_socket_options();
  settings.timeout = config_.timeout;
  settings.handshake_timeout = config_.handshake_timeout;
  if (config_.has_source()) {
    settings.source = {config_.source_host, config_.source_port, target.family, target.numeric_only};
  }
  if (addresses.empty()) {
    settings.on_resolved = [this, host = hop.host](const AddressList& resolved) {
      dns_cache_.store_addresses(host, resolved);
    };
  }
  if (tls_ || config_.proxy.server) {
    settings.initializer = [this, target](Channel& channel) { add_handshakes(channel, target); };
  }
  if (config_.proxy.server) settings.proxy_description = "the proxy " + hop.to_string();

  auto bootstrap = std::make_unique<reactor::ClientBootstrap>(loop, std::move(settings));
  reactor::Future<Channel*> future = addresses.empty()
                                         ? bootstrap->connect(hop)
                                         : bootstrap->connect(std::move(addresses), std::move(hint.pending_connect));
  future.add_listener(std::move(listener));
  return bootstrap;
}

std::unique_ptr<reactor::ResolveRequest> Connector::resolve(reactor::EventLoop& loop, const Endpoint& target,
                                                            reactor::ResolveRequest::Listener listener) const {
  const Endpoint hop = get_first_hop(target);
  auto on_resolved = [this, host = hop.host, listener = std::move(listener)](const auto& addresses) mutable {
    if (addresses) dns_cache_.store_addresses(host, *addresses);
    listener(addresses);
  };
  return std::make_unique<reactor::ResolveRequest>(loop, hop, std::move(on_resolved));
}

reactor::SocketOptions Connector::get_socket_options() const {
  reactor::SocketOptions socket = config_.transport.get_socket_options();
  if (config_.is_probe) socket.keepalive = socket.no_delay = socket.reset_on_close = false;
  socket.avoid_probe_cross_connect = config_.is_probe && uses_datagrams() && config_.source_port == 0;
  return socket;
}

Endpoint Connector::get_first_hop(const Endpoint& target) const {
  const std::optional<Proxy>& proxy = config_.proxy.server;
  return proxy ? Endpoint{proxy->host, proxy->port, target.family, target.numeric_only} : target;
}

void Connector::add_handshakes(Channel& channel, const Endpoint& target) const {
  if (const std::optional<Proxy>& proxy = config_.proxy.server) {
    reactor::ProxyRequest request(target.host, target.port, proxy->credentials);
    if (proxy->type == Proxy::Type::socks5) {
      channel.add_last<reactor::Socks5ProxyHandler>(std::move(request));
    } else {
      channel.add_last<reactor::HttpProxyHandler>(std::move(request));
    }
  }
  if (!tls_) return;
  const TlsConfig& tls = config_.transport.tls;
  const std::string host = target.family == reactor::Family::local ? "localhost" : target.host;
  auto handler = std::make_unique<reactor::TlsHandler>(tls_, tls.server_name.empty() ? host : tls.server_name);
  if (config_.verbose) {
    handler->set_established_listener([](const std::string& description) { log_info(description); });
  }
  if (tls.starttls.empty()) return channel.pipeline().append(channel, std::move(handler));
  channel.add_last<reactor::StartTlsHandler>(tls.starttls, std::move(handler));
}

std::string Connector::describe_failure(const Endpoint& target, const reactor::Error& error,
                                        std::string_view tls_prefix) {
  return fmt::format("cannot connect to {}: {}", target.to_string(), append_hint(error, tls_prefix));
}

std::string Connector::describe_success(const Endpoint& target) const {
  if (target.family == reactor::Family::local) return fmt::format("Connection to {} succeeded!", target.host);
  return fmt::format("Connection to {} port [{}/*] succeeded!", target.to_string(), uses_datagrams() ? "udp" : "tcp");
}

}  // namespace commands
