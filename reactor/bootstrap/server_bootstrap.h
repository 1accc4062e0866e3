#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <vector>

#include "reactor/channel/channel_handle.h"
#include "reactor/handlers/accept_filters.h"
#include "reactor/loop/event_loop_group.h"
#include "reactor/resolver/resolve_request.h"
#include "reactor/transport/socket/server_channel.h"

namespace reactor {

// The configuration of a ServerBootstrap.
struct ServerSettings {
  SocketOptions socket;
  int backlog = 4096;
  // The subnets from which clients are accepted. Empty allows all.
  std::vector<Subnet> allowed_subnets;
  // On a Unix socket, rejects peers whose UID is neither this process's nor root's.
  bool requires_same_uid = false;
  // Datagrams for which it returns false are dropped. Null accepts all.
  std::function<bool(const SocketAddress& sender, const SocketAddress& local)> datagram_filter;
  // Zero means no limit.
  std::size_t max_connections = 0;
  // How many descriptors serving one connection opens. While they cannot be reserved, clients wait in the backlog.
  std::size_t reserved_fd_count = 0;
  // Connections are assigned to these loops round-robin. If null, they stay on the boss loop.
  EventLoopGroup* workers = nullptr;
  // Builds each connection's pipeline, on that connection's loop.
  ChannelInitializer initializer;
  std::function<void(const Error&)> on_accept_failed;
};

// Binds listeners on the boss loop, and assigns each accepted connection a loop and a pipeline. A datagram server has
// no listeners: all its sockets form one channel, on the boss loop.
//
// Call its methods on the boss loop. It must outlive the connections that it dispatches to workers.
class ServerBootstrap : NonCopyable {
 public:
  ServerBootstrap(EventLoop& boss, ServerSettings settings) : boss_(boss), settings_(std::move(settings)) {}
  ~ServerBootstrap() { close(); }

  // Binds every address of `endpoint` on each of `ports`, or on `endpoint.port` if `ports` is empty. If one bind fails,
  // no socket stays open.
  Future<AddressList> bind(const Endpoint& endpoint, std::vector<std::uint16_t> ports = {});
  // While `is_accepting` is false, clients wait in the backlog.
  void set_accepting(bool is_accepting);
  // Enables accepting, and accepts the connections that are in the backlog now.
  void accept_backlog();
  // Calls ServerChannel::accept_batch() on each listener.
  void accept_batch();
  // Closes the listeners, but not the connections.
  void close();

 private:
  class Acceptor;

  AddressList bind_resolved(Endpoint endpoint, const Result<AddressList>& resolved,
                            const std::vector<std::uint16_t>& ports);
  void open_listener(BoundSocket bound);
  void for_each_listener(Callback<void(ServerChannel&)> visitor);
  void open_datagram_channel(std::vector<BoundSocket> sockets);
  void dispatch_to_worker(AcceptedSocket connection);
  void open_connection(EventLoop& loop, AcceptedSocket connection) const;

  EventLoop& boss_;
  const ServerSettings settings_;
  ConnectionLimitFilter::SharedCount connection_count_ = std::make_shared<std::atomic<std::size_t>>(0);
  std::list<ResolveRequest> resolve_requests_;
  std::vector<ChannelHandle<ServerChannel>> listeners_;
};

}  // namespace reactor
