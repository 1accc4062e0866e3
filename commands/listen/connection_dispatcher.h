#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "commands/common/net/listener.h"
#include "commands/common/session/service.h"
#include "reactor/handlers/activation_barrier.h"

namespace commands {

// Passes the connections that `listen` accepts to a Service: only the first, or with -k all of them, concurrently or
// sequentially according to Service::get_capacity().
class ConnectionDispatcher : reactor::NonCopyable {
 public:
  struct Timeouts {
    // -w: applies whenever no peer is being served. Zero disables the timeout.
    reactor::Duration accept{};
    // --drain: starts at SIGINT or SIGTERM. If unset, the signal terminates the command immediately.
    std::optional<reactor::Duration> drain;
  };

  ConnectionDispatcher(Runtime& runtime, const ListenerConfig& listener_config, const ServiceConfig& service_config,
                       Timeouts timeouts);

 private:
  enum class State { accepting, serving_only_peer, accepting_backlog, draining, drain_timed_out, finished };

  void on_client_active(reactor::ActivationBarrier& barrier);
  void on_client_failed(reactor::ActivationBarrier& barrier, const reactor::Error& error);
  void serve_waiting_clients();
  void update_accepting();
  void serve_client(reactor::ActivationBarrier& barrier);
  void on_client_complete(CommandResult result);
  void begin_drain();
  void stop_accepting(State next_state);
  void reset_waiting_clients();
  void finish(CommandResult result);
  bool is_accepting() const { return state_ == State::accepting && !runtime_.is_finished(); }
  // A client that connected before the drain may already have sent its data and exited, so it is still served, except
  // with --exec, which starts no command during a drain.
  bool serves_during_drain() const { return serves_many_peers() && service_config_.exec_command.empty(); }
  bool can_serve() const;
  bool has_capacity() const { return active_peer_count_ < service_->get_capacity(); }
  // All datagram senders count as one peer.
  bool serves_many_peers() const { return service_config_.keep_open && !service_config_.uses_datagrams; }

  Runtime& runtime_;
  const ListenerConfig& listener_config_;
  const ServiceConfig& service_config_;
  Timeouts timeouts_;
  std::unique_ptr<Service> service_;
  Listener listener_;
  State state_ = State::accepting;
  // Accepted clients in arrival order. on_client_failed() removes one whose channel has closed.
  std::deque<reactor::ActivationBarrier*> waiting_clients_;
  std::size_t active_peer_count_ = 0;
  // The accept timeout, or the drain timeout once the drain has begun.
  reactor::Timer timeout_timer_;
};

}  // namespace commands
