#include "commands/common/net/port_probe.h"

#include <algorithm>
#include <utility>

#include "reactor/handlers/tls/tls_handler.h"

namespace commands {

using reactor::Error;

constexpr std::size_t kMaxQuotedReplyBytes = 60;

// Passes the events of the probe's channel to the probe.
class PortProbe::ReplyHandler final : public reactor::Handler {
 public:
  explicit ReplyHandler(PortProbe& probe) : probe_(probe) {}

 private:
  void on_read(reactor::Payload payload) override { probe_.on_reply(payload.view()); }
  void on_failover() override { probe_.await_datagram_reply(); }
  void on_input_closed() override { probe_.on_peer_closed(nullptr); }
  void on_inactive(const Error* error) override { probe_.on_peer_closed(error); }

  PortProbe& probe_;
};

PortProbe::PortProbe(const Connector& connector, reactor::EventLoop& loop, const reactor::Endpoint& target,
                     const ProbeSettings& options, ResultCallback listener, reactor::ConnectHint hint)
    : options_(options), listener_(std::move(listener)) {
  auto on_connect_result = [this, is_datagram = connector.uses_datagrams()](const auto& peer) {
    if (peer) {
      on_connected(**peer, is_datagram);
    } else {
      complete_probe(&peer.error());
    }
  };
  connect_operation_ = connector.connect(loop, target, on_connect_result, std::move(hint));
}

PortProbe::Stage PortProbe::get_stage() const {
  if (stage_ != Stage::connecting) return stage_;
  switch (connect_operation_->get_stage()) {
    case reactor::ClientBootstrap::Stage::resolving: return Stage::resolving;
    case reactor::ClientBootstrap::Stage::connecting: return Stage::connecting;
    case reactor::ClientBootstrap::Stage::handshaking: return Stage::handshaking;
  }
  std::unreachable();
}

bool PortProbe::is_permanent_error(const Error& error) {
  const int code = error.code();
  return code == EAFNOSUPPORT || code == reactor::kLookupForbidden || code == reactor::kBroadcastForbidden ||
         code == reactor::kProxyAuthFailed;
}

bool PortProbe::is_inconclusive(const Error& error) {
  const int code = error.code();
  return is_permanent_error(error) || reactor::is_resource_exhausted(code) || code == ECANCELED ||
         code == EADDRNOTAVAIL || code == reactor::kInvalidSource || code == reactor::kProxyUnreachable;
}

void PortProbe::on_connected(reactor::Channel& channel, bool is_datagram) {
  if (!is_datagram && options_.expect.empty()) {
    const auto* tls = channel.pipeline().find<reactor::TlsHandler>();
    if (tls && tls->is_client_auth_pending()) return await_client_auth_result(channel);
    if (!tls && options_.min_open_time > reactor::Duration::zero()) return await_early_close(channel);
    channel.close(reactor::CloseMode::flush);
    return complete_probe(nullptr);
  }
  stage_ = Stage::awaiting_reply;
  reply_handler_ = &channel.add_last<ReplyHandler>(*this);
  channel.write(std::string_view(options_.send));
  if (is_datagram) await_datagram_reply();
}

void PortProbe::await_datagram_reply() {
  static const Error no_reply_error("no reply", ETIMEDOUT);
  schedule_result(options_.reply_timeout, options_.is_no_reply_open ? nullptr : &no_reply_error);
}

// A TLS 1.3 server does not confirm a client certificate, so any response except an alert means that it was accepted.
// The half-close triggers a response.
void PortProbe::await_client_auth_result(reactor::Channel& channel) {
  is_client_auth_pending_ = true;
  reply_handler_ = &channel.add_last<ReplyHandler>(*this);
  channel.shutdown_output();
  schedule_result(options_.reply_timeout, nullptr);
}

void PortProbe::await_early_close(reactor::Channel& channel) {
  stage_ = Stage::awaiting_reply;
  reply_handler_ = &channel.add_last<ReplyHandler>(*this);
  schedule_result(options_.min_open_time, nullptr);
}

// Completes the probe with `error` unless the peer responds within `timeout`.
void PortProbe::schedule_result(reactor::Duration timeout, const Error* error) {
  timeout_timer_ = reply_handler_->loop().schedule(timeout, [this, error] {
    // If the channel closed in this turn, on_inactive() is about to deliver the actual result.
    if (reply_handler_->channel().is_open()) complete_probe(error);
  });
}

void PortProbe::on_peer_closed(const Error* error) {
  if (is_client_auth_pending_)
    return complete_probe(error && reactor::is_tls_rejection(error->code()) ? error : nullptr);
  const Error closed_error(options_.expect.empty() ? "the connection was accepted and closed immediately"
                                                   : describe_reply());
  complete_probe(error ? error : &closed_error);
}

void PortProbe::on_reply(std::string_view bytes) {
  reply_prefix_ += bytes.substr(0, kMaxQuotedReplyBytes - reply_prefix_.size());
  search_window_ += bytes;
  if (search_window_.contains(options_.expect)) return complete_probe(nullptr);
  stage_ = Stage::reply_mismatched;
  search_window_.erase(0, search_window_.size() - std::min(search_window_.size(), options_.expect.size()));
}

std::string PortProbe::describe_reply() const {
  const std::string first_line = reply_prefix_.substr(0, reply_prefix_.find_first_of(std::string_view("\r\n\0", 3)));
  return "the expected text was not received" + (first_line.empty() ? "" : "; the reply began '" + first_line + "'");
}

void PortProbe::complete_probe(const Error* error) {
  close_channel();
  std::exchange(listener_, nullptr)(error);
}

void PortProbe::close_channel() {
  timeout_timer_.cancel();
  if (!reply_handler_) return;
  reply_handler_->remove();
  std::exchange(reply_handler_, nullptr)->channel().close(reactor::CloseMode::flush);
}

void finish_after_probes(Runtime& runtime, CommandResult result) {
  runtime.loop()
      .shutdown_gracefully(std::chrono::seconds(1))
      .add_listener([&runtime, result](const auto& /*shutdown_result*/) { runtime.finish(result); });
}

}  // namespace commands
