#include "reactor/bootstrap/server_bootstrap.h"

#include <algorithm>
#include <cassert>
#include <iterator>

#include "reactor/channel/stream_channel.h"
#include "reactor/handlers/connection_permit_holder.h"
#include "reactor/transport/datagram/datagram_channel.h"
#include "reactor/transport/socket/socket_stream.h"

namespace reactor {

// The last handler of a listener's pipeline. It dispatches the connections that passed the accept filters.
class ServerBootstrap::Acceptor final : public Handler {
 public:
  explicit Acceptor(ServerBootstrap& server) : server_(server) {}

  void on_accept(AcceptedSocket& connection) override {
    try {
      server_.dispatch_to_worker(std::move(connection));
    } catch (...) {
      // The worker's task queue is full, or an allocation failed. This connection is reset, and the listener stays
      // open.
      loop().stats().accept_failures.add();
      on_accept_failed(Error::from_current_exception());
    }
  }

  void on_accept_failed(const Error& error) override {
    if (server_.settings_.on_accept_failed) server_.settings_.on_accept_failed(error);
  }

 private:
  // ~ServerBootstrap() closes this channel, so the reference stays valid.
  ServerBootstrap& server_;
};

Future<AddressList> ServerBootstrap::bind(const Endpoint& endpoint, std::vector<std::uint16_t> ports) {
  assert(boss_.in_event_loop());
  if (ports.empty()) ports.push_back(endpoint.port);
  const Promise<AddressList> promise(boss_);
  resolve_requests_.emplace_back(boss_, endpoint, [=, this](const Result<AddressList>& resolved) {
    try {
      promise.complete(bind_resolved(endpoint, resolved, ports));
    } catch (const Error& error) {
      promise.complete(std::unexpected(error));
    }
  });
  return promise.future();
}

AddressList ServerBootstrap::bind_resolved(Endpoint endpoint, const Result<AddressList>& resolved,
                                           const std::vector<std::uint16_t>& ports) {
  std::vector<BoundSocket> sockets;
  for (const std::uint16_t port : ports) {
    endpoint.port = port;
    try {
      std::ranges::move(bind_all(with_port(get_value_or_throw(resolved), port), settings_.socket, settings_.backlog),
                        std::back_inserter(sockets));
    } catch (const Error& error) {
      throw error.with_context("cannot listen on " + endpoint.to_string());
    }
  }
  AddressList addresses;
  for (const BoundSocket& bound : sockets) addresses.push_back(bound.address);
  if (settings_.socket.protocol == Protocol::datagram) {
    open_datagram_channel(std::move(sockets));
  } else {
    for (BoundSocket& bound : sockets) open_listener(std::move(bound));
  }
  return addresses;
}

void ServerBootstrap::open_datagram_channel(std::vector<BoundSocket> sockets) {
  const auto is_sender_allowed = [this](const SocketAddress& sender, const SocketAddress& local) {
    if (settings_.datagram_filter && !settings_.datagram_filter(sender, local)) return false;
    return settings_.allowed_subnets.empty() || Subnet::any_contains(settings_.allowed_subnets, sender);
  };
  Channel::open(DatagramChannel::make_server(boss_, std::move(sockets), is_sender_allowed), settings_.initializer);
}

void ServerBootstrap::open_listener(BoundSocket bound) {
  auto channel = std::make_unique<ServerChannel>(boss_, std::move(bound), settings_.reserved_fd_count);
  ServerChannel& server_channel = *channel;
  Channel::open(std::move(channel), [this](Channel& listener) {
    if (!settings_.allowed_subnets.empty()) listener.add_last<IpSubnetFilter>(settings_.allowed_subnets);
    if (settings_.requires_same_uid) listener.add_last<PeerUidFilter>();
    if (settings_.max_connections > 0) {
      listener.add_last<ConnectionLimitFilter>(connection_count_, settings_.max_connections);
    }
    listener.add_last<Acceptor>(*this);
  });
  listeners_.emplace_back(server_channel);
}

void ServerBootstrap::dispatch_to_worker(AcceptedSocket connection) {
  if (!settings_.workers) return open_connection(boss_, std::move(connection));
  EventLoop& worker = settings_.workers->next();
  worker.execute([this, &worker, connection = std::move(connection)]() mutable {
    open_connection(worker, std::move(connection));
  });
}

void ServerBootstrap::open_connection(EventLoop& loop, AcceptedSocket connection) const {
  assert(loop.in_event_loop());
  auto stream = std::make_unique<SocketStream>(std::move(connection.socket), connection.peer.family());
  Channel::open(std::make_unique<StreamChannel>(loop, std::move(stream)), [&](Channel& channel) {
    ConnectionPermit& permit = connection.permit;
    if (permit.slot || !permit.reserved_fds.empty()) channel.add_last<ConnectionPermitHolder>(std::move(permit));
    settings_.initializer(channel);
  });
}

void ServerBootstrap::for_each_listener(Callback<void(ServerChannel&)> visitor) {
  // Iterates over a copy, because a connection's handlers may call close().
  for (const auto& handle : auto(listeners_)) {
    if (ServerChannel* listener = handle.get()) listener->run_guarded([&] { visitor(*listener); });
  }
}

void ServerBootstrap::set_accepting(bool is_accepting) {
  assert(boss_.in_event_loop());
  for_each_listener([is_accepting](ServerChannel& listener) { listener.set_accepting(is_accepting); });
}

void ServerBootstrap::accept_batch() {
  assert(boss_.in_event_loop());
  for_each_listener(&ServerChannel::accept_batch);
}

void ServerBootstrap::accept_backlog() {
  set_accepting(true);
  for_each_listener([this](ServerChannel& listener) {
    for (int count = 0; count <= settings_.backlog && listener.has_input();
         count += ServerChannel::kMaxAcceptsPerTurn) {
      listener.accept_batch();
    }
  });
}

void ServerBootstrap::close() {
  resolve_requests_.clear();
  for_each_listener([](ServerChannel& listener) { listener.close(CloseMode::flush); });
  listeners_.clear();
}

}  // namespace reactor
