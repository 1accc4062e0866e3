#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "commands/common/net/client_options.h"
#include "reactor/bootstrap/client_bootstrap.h"
#include "reactor/resolver/dns_cache.h"

namespace commands {

// Opens connections as a ConnectorConfig specifies: direct or through a proxy, with or without TLS. Thread-safe.
class Connector {
 public:
  // A pending connect. Destroying it cancels the connect.
  using ConnectOperation = std::unique_ptr<reactor::ClientBootstrap>;
  using ResultCallback = reactor::Future<reactor::Channel*>::Listener;

  // `config` must outlive the connector. Throws if a TLS file cannot be loaded.
  explicit Connector(const ConnectorConfig& config);

  // `listener` runs on `loop` when the connection is ready for data, and never before this returns.
  [[nodiscard]] ConnectOperation connect(reactor::EventLoop& loop, const reactor::Endpoint& target,
                                         ResultCallback listener, reactor::ConnectHint hint = {}) const;
  // Resolves `target`, or the proxy if there is one, and caches the addresses for later connects.
  [[nodiscard]] std::unique_ptr<reactor::ResolveRequest> resolve(reactor::EventLoop& loop,
                                                                 const reactor::Endpoint& target,
                                                                 reactor::ResolveRequest::Listener listener) const;

  // Returns one line with the target and the error. The names of the command's TLS client options start with
  // `tls_prefix`.
  static std::string describe_failure(const reactor::Endpoint& target, const reactor::Error& error,
                                      std::string_view tls_prefix = "--");
  std::string describe_success(const reactor::Endpoint& target) const;
  reactor::SocketOptions get_socket_options() const;
  bool uses_proxy() const { return config_.proxy.server.has_value(); }
  bool uses_datagrams() const { return config_.transport.udp; }

 private:
  // Returns the proxy if there is one, and otherwise `target`.
  reactor::Endpoint get_first_hop(const reactor::Endpoint& target) const;
  void add_handshakes(reactor::Channel& channel, const reactor::Endpoint& target) const;

  const ConnectorConfig& config_;
  std::shared_ptr<const reactor::TlsContext> tls_;
  mutable reactor::DnsCache dns_cache_;
};

}  // namespace commands
