#pragma once

#include <fmt/format.h>

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "reactor/base/subnet.h"
#include "reactor/channel/channel.h"
#include "reactor/transport/socket/socket.h"

namespace reactor {

// Rejects connections whose peer address is in none of the allowed subnets.
class IpSubnetFilter final : public Handler {
 public:
  explicit IpSubnetFilter(std::vector<Subnet> allowed_subnets) : allowed_subnets_(std::move(allowed_subnets)) {}

  void on_accept(AcceptedSocket& connection) override {
    if (Subnet::any_contains(allowed_subnets_, connection.peer)) Handler::on_accept(connection);
  }

 private:
  std::vector<Subnet> allowed_subnets_;
};

// Rejects Unix socket connections whose peer UID is neither this process's effective UID nor root's.
class PeerUidFilter final : public Handler {
  void on_accept(AcceptedSocket& connection) override {
    const std::optional<uid_t> peer_uid = get_peer_uid(connection.socket);
    if (peer_uid == geteuid() || peer_uid == uid_t{0}) Handler::on_accept(connection);
  }
};

// Rejects connections while `max_connections` are open. Listeners that share a `connection_count` share the limit.
class ConnectionLimitFilter final : public Handler {
 public:
  using SharedCount = std::shared_ptr<std::atomic<std::size_t>>;

  ConnectionLimitFilter(SharedCount connection_count, std::size_t max_connections)
      : connection_count_(std::move(connection_count)), max_connections_(max_connections) {}

  void on_accept(AcceptedSocket& connection) override {
    if (*connection_count_ >= max_connections_) {
      loop().stats().accept_failures.add();
      return on_accept_failed(Error(fmt::format("connection limit of {} reached", max_connections_)));
    }
    ++*connection_count_;
    // The deleter decrements the count when the last owner of the slot is destroyed, on any thread.
    connection.permit.slot = std::shared_ptr<void>(
        connection_count_.get(), [connection_count = connection_count_](void* /*count*/) { --*connection_count; });
    Handler::on_accept(connection);
  }

 private:
  SharedCount connection_count_;
  std::size_t max_connections_;
};

}  // namespace reactor
