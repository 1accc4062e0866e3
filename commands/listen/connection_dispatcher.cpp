#include "commands/listen/connection_dispatcher.h"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>
#include <string>
#include <utility>

#include "commands/common/log/log.h"
#include "commands/common/text/format.h"
#include "reactor/base/lifecycle.h"

namespace commands {

using reactor::ActivationBarrier;
using reactor::Error;

ConnectionDispatcher::ConnectionDispatcher(Runtime& runtime, const ListenerConfig& listener_config,
                                           const ServiceConfig& service_config, Timeouts timeouts)
    : runtime_(runtime),
      listener_config_(listener_config),
      service_config_(service_config),
      timeouts_(timeouts),
      service_(Service::make(runtime, service_config)),
      listener_(runtime, listener_config, nullptr, [this](reactor::Channel& peer) {
        peer.add_last<ActivationBarrier>([this](ActivationBarrier& barrier, const Error* error) {
          if (error) {
            on_client_failed(barrier, *error);
          } else {
            on_client_active(barrier);
          }
        });
      }) {
  if (timeouts.drain) runtime.set_stop_signal_listener([this] { begin_drain(); });
  serve_waiting_clients();
}

void ConnectionDispatcher::on_client_active(ActivationBarrier& barrier) {
  // The client's handshake completed after the listener had closed.
  if (!can_serve()) return barrier.channel().close(reactor::CloseMode::reset);
  barrier.set_failure_listener([this] { update_accepting(); });
  waiting_clients_.push_back(&barrier);
  serve_waiting_clients();
}

bool ConnectionDispatcher::can_serve() const {
  const bool is_draining = state_ == State::accepting_backlog || state_ == State::draining;
  return is_accepting() || (is_draining && serves_during_drain() && !runtime_.is_finished());
}

void ConnectionDispatcher::on_client_failed(ActivationBarrier& barrier, const Error& error) {
  const bool was_waiting = std::erase(waiting_clients_, &barrier) > 0;
  if (!is_accepting()) return;
  std::string message =
      fmt::format("the connection from {} failed: {}", barrier.channel().peer_address().to_string(), error.what());
  // Without -k, a failed client terminates the command, unless it sent nothing, as in a port scan.
  const bool is_fatal = !serves_many_peers() && barrier.channel().get_stats().bytes_in > 0;
  if (is_fatal) {
    finish(CommandResult::make_start_error(std::move(message)));
  } else {
    log_warning(message);
  }
  if (was_waiting) serve_waiting_clients();
}

void ConnectionDispatcher::serve_waiting_clients() {
  while (can_serve() && !waiting_clients_.empty() && has_capacity()) {
    ActivationBarrier& barrier = *waiting_clients_.front();
    waiting_clients_.pop_front();
    if (barrier.channel().is_open()) serve_client(barrier);
  }
  const bool is_draining = state_ == State::draining || state_ == State::drain_timed_out;
  if (is_draining && active_peer_count_ == 0) return finish(CommandResult::make_success());
  update_accepting();
}

void ConnectionDispatcher::update_accepting() {
  // A client that has reset stays queued for the data that it sent, but does not count as waiting below this limit.
  constexpr std::size_t kMaxFailedClientCount = 64;
  if (!is_accepting()) return;
  const bool is_client_waiting =
      waiting_clients_.size() >= kMaxFailedClientCount ||
      std::ranges::any_of(waiting_clients_, [](ActivationBarrier* barrier) { return barrier->channel().can_send(); });
  service_->set_client_waiting(is_client_waiting);
  // Clients wait in the listen backlog, unless --max-connections must count them. When peers are served sequentially,
  // the next client is accepted early, so that the current session can be notified of it.
  const bool accepts_next_early = service_->get_capacity() == 1 && !is_client_waiting;
  listener_.set_accepting(has_capacity() || accepts_next_early || listener_config_.max_connections > 0);
  if (active_peer_count_ > 0 || timeouts_.accept == reactor::Duration::zero()) return timeout_timer_.cancel();
  timeout_timer_ = runtime_.loop().schedule(timeouts_.accept, [this] {
    finish(CommandResult::make_start_error(fmt::format("timed out: no connection accepted on {} within {} (-w)",
                                                       listener_config_.endpoint_spec.endpoint.to_string(),
                                                       format_duration(timeouts_.accept))));
  });
}

void ConnectionDispatcher::serve_client(ActivationBarrier& barrier) {
  ++active_peer_count_;
  if (!serves_many_peers()) stop_accepting(State::serving_only_peer);
  const reactor::SocketAddress peer = barrier.channel().peer_address();
  if (service_config_.verbose) log_info("Connection received on " + peer.to_string());
  try {
    service_->serve({barrier.channel(), "connection from " + peer.to_string(), peer.host(), peer.port()},
                    [this](CommandResult result) { on_client_complete(std::move(result)); });
  } catch (const Error& error) {
    return finish(CommandResult::make_start_error(error.what()));
  } catch (...) {
    --active_peer_count_;
    barrier.channel().run_guarded([] { throw; });
  }
  barrier.open();
}

void ConnectionDispatcher::on_client_complete(CommandResult result) {
  assert(active_peer_count_ > 0);
  --active_peer_count_;
  if (!serves_many_peers()) return finish(std::move(result));
  if (runtime_.is_finished()) return;
  if (!result.message.empty()) log_warning(result.message);
  serve_waiting_clients();
}

void ConnectionDispatcher::begin_drain() {
  if (state_ < State::draining) {
    timeout_timer_.cancel();
    reactor::advance_state(state_, State::accepting_backlog);
    service_->begin_drain();
    if (serves_during_drain()) listener_.accept_backlog();
    if (state_ == State::finished) return;
    stop_accepting(State::draining);
    serve_waiting_clients();
  }
  timeout_timer_ = runtime_.loop().schedule(*timeouts_.drain, [this] {
    if (state_ == State::draining) stop_accepting(State::drain_timed_out);
    service_->on_drain_timeout();
  });
}

void ConnectionDispatcher::stop_accepting(State next_state) {
  if (state_ == State::accepting) timeout_timer_.cancel();
  reactor::advance_state(state_, next_state);
  listener_.close();
  if (!can_serve()) reset_waiting_clients();
}

void ConnectionDispatcher::reset_waiting_clients() {
  for (ActivationBarrier* barrier : std::exchange(waiting_clients_, {})) {
    log_warning(fmt::format("the connection from {} was reset: it was still queued at shutdown",
                            barrier->channel().peer_address().to_string()));
    barrier->channel().close(reactor::CloseMode::reset);
  }
}

void ConnectionDispatcher::finish(CommandResult result) {
  if (state_ != State::finished) stop_accepting(State::finished);
  service_->finish(std::move(result));
}

}  // namespace commands
