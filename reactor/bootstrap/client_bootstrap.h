#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "reactor/channel/channel.h"
#include "reactor/resolver/resolve_request.h"
#include "reactor/transport/socket/connect.h"

namespace reactor {

// The configuration of a ClientBootstrap.
struct ClientSettings {
  SocketOptions socket;
  // The local address to bind. With an empty host, the kernel chooses the IP address.
  std::optional<Endpoint> source;
  // Covers name resolution, the connect and the handshakes. Zero disables it.
  Duration timeout{};
  // Covers only the handshakes. Zero disables it.
  Duration handshake_timeout{};
  // Set if the endpoint is a proxy. It prefixes resolution and connect errors.
  std::string proxy_description;
  // Receives the endpoint's addresses before the first attempt.
  std::function<void(const AddressList&)> on_resolved;
  // Adds the handshake handlers, if any. It runs once, for the attempt that connects first.
  ChannelInitializer initializer;
};

// Opens one outbound connection. Attempts to a name's addresses start kAttemptDelay apart, and the first to connect
// wins (Happy Eyeballs, RFC 8305). The destructor cancels a pending connect, but leaves an established channel open.
class ClientBootstrap : NonCopyable {
 public:
  static constexpr Duration kAttemptDelay = std::chrono::milliseconds(250);

  // In the order in which they occur. The stage no longer changes once the future has completed.
  enum class Stage : std::uint8_t { resolving, connecting, handshaking };

  ClientBootstrap(EventLoop& loop, ClientSettings settings) : loop_(loop), settings_(std::move(settings)) {}
  ~ClientBootstrap() { cancel_attempts(); }

  // Call one of these, once. The future never completes before the call returns. Handlers that its listener adds
  // receive on_active() and all data. The listener may destroy this object.
  Future<Channel*> connect(const Endpoint& endpoint);
  // `pending_connect` is a connect to the first address that the caller has already started.
  Future<Channel*> connect(AddressList addresses, std::optional<PendingConnect> pending_connect = std::nullopt);

  // Closes `placeholder` just before the socket is opened. If EMFILE or ENFILE still occurs, the connect is retried
  // instead of failing.
  void use_reserved_fd(UniqueFd placeholder);

  Stage get_stage() const { return stage_; }

 private:
  class AttemptHandler;
  using AddressListener = Callback<void(const AddressList&)>;

  Future<Channel*> start(Task on_source_resolved);
  void resolve(const Endpoint& endpoint, AddressListener on_resolved);
  void start_attempts(AddressList addresses);
  void try_next_address();
  std::unique_ptr<Channel> make_channel(const SocketAddress& address);
  void on_attempt_active(AttemptHandler& attempt);
  void start_handshakes(Channel& channel);
  void on_attempt_failed(const Error& error);
  void on_timeout();
  Error wrap_proxy_error(const Error& error) const;
  void complete(const Result<Channel*>& result);
  void fail(const Error& error);
  void cancel_attempts();

  EventLoop& loop_;
  ClientSettings settings_;
  Promise<Channel*> promise_{loop_};
  Stage stage_ = Stage::resolving;
  std::unique_ptr<ResolveRequest> resolve_request_;
  AddressList source_addresses_;
  // In reverse order: back() is the next to try.
  AddressList untried_addresses_;
  std::optional<PendingConnect> pending_connect_;
  // Not ChannelHandles: an attempt whose channel has closed still counts until its on_inactive() delivers the error.
  std::vector<AttemptHandler*> attempts_;
  // The most relevant error of the attempts that have failed.
  std::optional<Error> best_error_;
  UniqueFd reserved_fd_;
  bool retries_when_out_of_fds_ = false;
  Timer next_attempt_timer_;
  Timer timeout_timer_;
  Timer handshake_timer_;
};

}  // namespace reactor
