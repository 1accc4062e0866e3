#include "commands/common/net/listener.h"

#include <fmt/core.h>
#include <netinet/in.h>

#include "commands/common/log/log.h"
#include "commands/common/net/psk_text.h"
#include "reactor/handlers/tls/tls_handler.h"

namespace commands {
namespace {

// A sender on a privileged port or on the local port is probably a server. Replying to it could start an endless loop.
bool is_datagram_client(const reactor::SocketAddress& sender, const reactor::SocketAddress& local) {
  if (local.family() == reactor::Family::local) return sender.host() != local.host();
  return sender.port() >= IPPORT_RESERVED && sender.port() != local.port();
}

}  // namespace

Listener::Listener(Runtime& runtime, const ListenerConfig& config, reactor::EventLoopGroup* workers,
                   reactor::ChannelInitializer initializer)
    : runtime_(runtime),
      config_(config),
      tls_(config.transport.tls.make_context(reactor::TlsSettings::Role::server)),
      bootstrap_(runtime.loop(), make_settings(workers, std::move(initializer))) {
  bootstrap_.bind(config.endpoint_spec.endpoint, config.endpoint_spec.ports).add_listener([this](const auto& bound) {
    on_bound(bound);
  });
}

reactor::ServerSettings Listener::make_settings(reactor::EventLoopGroup* workers,
                                                reactor::ChannelInitializer initializer) {
  auto build_pipeline = [this, add_handlers = std::move(initializer)](reactor::Channel& channel) {
    if (tls_) {
      auto& tls = channel.add_last<reactor::TlsHandler>(tls_);
      if (config_.verbose) tls.set_established_listener([](const std::string& description) { log_info(description); });
    }
    add_handlers(channel);
  };
  return {.socket = config_.transport.get_socket_options(),
          .backlog = config_.backlog,
          .allowed_subnets = config_.allow,
          .datagram_filter = config_.replies_to_datagrams ? is_datagram_client : nullptr,
          .max_connections = config_.max_connections,
          .reserved_fd_count = config_.reserved_fd_count,
          .workers = workers,
          .initializer = std::move(build_pipeline),
          .on_accept_failed = [this](const reactor::Error& error) { on_accept_failed(error); }};
}

void Listener::on_bound(const reactor::Result<reactor::AddressList>& bound) {
  if (!bound) {
    const reactor::Error& error = bound.error();
    const bool is_privileged_port =
        error.code() == EACCES && config_.endpoint_spec.endpoint.family != reactor::Family::local;
    return runtime_.finish(CommandResult::make_start_error(fmt::format(
        "{}{}", error.what(), is_privileged_port ? "; ports below 1024 need root or CAP_NET_BIND_SERVICE" : "")));
  }
  std::vector<std::string> lines;
  if (tls_ && !tls_->generated_pin().empty()) {
    lines.push_back("Generated a certificate; clients can trust it with --pin sha256:" + tls_->generated_pin());
  }
  if (config_.transport.tls.psk.is_key_missing()) {
    lines.push_back(fmt::format("{}={}{}", kPskVariable, format_psk(tls_->settings().psk),
                                config_.format_psk_suffix ? config_.format_psk_suffix(*bound) : ""));
  }
  for (const reactor::SocketAddress& address : *bound) {
    if (!config_.quiet) lines.push_back("Listening on " + address.to_string());
  }
  runtime_.on_listening(*bound, [lines] { log_info(lines); });
}

void Listener::on_accept_failed(const reactor::Error& error) {
  error_log_.log_warning(fmt::format("cannot accept a connection: {}{}", error.what(),
                                     error.code() == EMFILE ? "; clients wait until some close (see ulimit -Hn)" : ""));
}

}  // namespace commands
