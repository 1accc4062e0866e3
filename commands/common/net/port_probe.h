#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "commands/common/net/connector.h"
#include "commands/common/runtime/runtime.h"

namespace commands {

// The conditions for a port to count as open, in addition to accepting the connection.
struct ProbeSettings {
  // The request to send, and the text that the reply must contain. Either may be empty.
  std::string send;
  std::string expect;
  // The timeout for each address's reply to a datagram, and for a TLS server's rejection of the client certificate.
  reactor::Duration reply_timeout = std::chrono::seconds(1);
  // Whether a datagram that gets neither a reply nor a refusal counts as open.
  bool is_no_reply_open = false;
  // How long a plain TCP connection must stay open, unless data arrives. A port forwarder accepts first, and closes
  // when it fails to connect to its backend.
  reactor::Duration min_open_time{};
};

// Tests once whether a port is open, then closes the connection normally. The destructor cancels the probe.
class PortProbe : reactor::NonCopyable {
 public:
  // In `reply_mismatched`, data has arrived that does not yet contain ProbeSettings::expect.
  enum class Stage { resolving, connecting, handshaking, awaiting_reply, reply_mismatched };
  // Called once, with null for an open port. It may destroy the probe.
  using ResultCallback = reactor::Callback<void(const reactor::Error*)>;

  PortProbe(const Connector& connector, reactor::EventLoop& loop, const reactor::Endpoint& target,
            const ProbeSettings& options, ResultCallback listener, reactor::ConnectHint hint = {});
  ~PortProbe() { close_channel(); }

  Stage get_stage() const;
  // Returns an error message that quotes the start of the reply received instead of the expected text.
  std::string describe_reply() const;

  // Whether `error` is caused by the options, so that a retry cannot succeed.
  static bool is_permanent_error(const reactor::Error& error);
  // Whether `error` occurred before the port was contacted, so that the port's state is unknown.
  static bool is_inconclusive(const reactor::Error& error);

 private:
  class ReplyHandler;

  void on_connected(reactor::Channel& channel, bool is_datagram);
  void await_datagram_reply();
  void await_client_auth_result(reactor::Channel& channel);
  void await_early_close(reactor::Channel& channel);
  void schedule_result(reactor::Duration timeout, const reactor::Error* error);
  void on_reply(std::string_view bytes);
  void on_peer_closed(const reactor::Error* error);
  void complete_probe(const reactor::Error* error);
  void close_channel();

  const ProbeSettings& options_;
  ResultCallback listener_;
  Connector::ConnectOperation connect_operation_;
  // Not a ChannelHandle: the handler refers to this probe, so it must be removed even from a channel that has closed
  // and has yet to fire on_inactive().
  ReplyHandler* reply_handler_ = nullptr;
  Stage stage_ = Stage::connecting;
  bool is_client_auth_pending_ = false;
  // The start of the reply, for messages.
  std::string reply_prefix_;
  // The suffix of the reply in which a match of the expected text could still start.
  std::string search_window_;
  reactor::Timer timeout_timer_;
};

// Terminates the command with `result` once the probes' connections have closed, or after 1 s.
void finish_after_probes(Runtime& runtime, CommandResult result);

}  // namespace commands
