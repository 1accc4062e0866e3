#pragma once

#include <memory>
#include <vector>

#include "reactor/channel/channel.h"

namespace reactor {

// Keeps an accepted connection's permit until the channel is destroyed.
class ConnectionPermitHolder final : public Handler {
 public:
  explicit ConnectionPermitHolder(ConnectionPermit permit) : permit_(std::move(permit)) {}

  // Both return an empty value if `channel` has no permit.
  static std::vector<UniqueFd> take_reserved_fds(Channel& channel) {
    auto* holder = channel.pipeline().find<ConnectionPermitHolder>();
    return holder ? std::move(holder->permit_.reserved_fds) : std::vector<UniqueFd>();
  }
  static std::shared_ptr<void> share_slot(Channel& channel) {
    auto* holder = channel.pipeline().find<ConnectionPermitHolder>();
    return holder ? holder->permit_.slot : nullptr;
  }

 private:
  ReadMode get_read_mode() const override { return ReadMode::discard; }

  ConnectionPermit permit_;
};

}  // namespace reactor
