#include "commands/common/net/server.h"

#include <fmt/core.h>

#include "commands/common/log/log.h"
#include "commands/common/text/format.h"
#include "reactor/handlers/idle_timeout_handler.h"

namespace commands {
namespace {

using reactor::Channel;

// Logs a line when a connection opens or a datagram arrives from a different sender, and one when it closes.
class ConnectionLogHandler final : public reactor::Handler {
  reactor::ReadMode get_read_mode() const override { return reactor::ReadMode::discard; }

  void on_added() override { peer_name_ = channel().peer_address().to_string(); }

  void on_active() override {
    log_new_peer();
    Handler::on_active();
  }

  void on_read(reactor::Payload payload) override {
    if (payload.as<reactor::Datagram>() && channel().peer_address().to_string() != peer_name_) log_new_peer();
    Handler::on_read(std::move(payload));
  }

  void log_new_peer() {
    peer_name_ = channel().peer_address().to_string();
    log_info("Connection received on " + peer_name_);
  }

  void on_inactive(const reactor::Error* error) override {
    const reactor::ChannelStats stats = channel().get_stats();
    log_info(fmt::format(
        "Connection from {} closed after {}, {} in, {} out{}{}", peer_name_,
        format_duration(loop().now() - channel().open_time()), format_bytes(static_cast<double>(stats.bytes_in)),
        format_bytes(static_cast<double>(stats.bytes_out)), error ? ": " : "", error ? error->what() : ""));
  }

  std::string peer_name_;
};

}  // namespace

Server::Server(Runtime& runtime, const ServerConfig& config, reactor::ChannelInitializer add_handlers)
    : runtime_(runtime),
      config_(config),
      add_handlers_(std::move(add_handlers)),
      workers_(config.thread_count > 1 ? &runtime.start_workers(config.thread_count) : nullptr),
      listener_(runtime, config.listen, workers_, [this](Channel& channel) { build_pipeline(channel); }) {
  runtime.set_stop_signal_listener([this] { drain(); });
}

void Server::build_pipeline(Channel& channel) const {
  if (const auto timeout = config_.idle_timeout; timeout > reactor::Duration::zero()) {
    channel.add_first<reactor::IdleTimeoutHandler>(timeout, [&channel, timeout] {
      channel.fail(reactor::Error("idle for " + format_duration(timeout), ETIMEDOUT));
    });
  }
  if (config_.verbose) channel.add_last<ConnectionLogHandler>();
  add_handlers_(channel);
}

void Server::drain() {
  listener_.close();
  reactor::EventLoop& boss = runtime_.loop();
  if (!workers_) {
    boss.shutdown_gracefully(config_.drain_timeout);
    return;
  }
  // The boss keeps running during the drain, to receive a second signal.
  workers_->shutdown_gracefully(config_.drain_timeout, boss).add_listener([this](const auto& /*result*/) {
    runtime_.finish(CommandResult::make_success());
  });
}

}  // namespace commands
