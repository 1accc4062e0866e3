#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "reactor/resolver/endpoint.h"
#include "reactor/resolver/resolver.h"

namespace reactor {

// Resolves an endpoint to its addresses, in the order in which to try them. Only a host name uses the Resolver. The
// destructor cancels the request, without waiting for a running query.
class ResolveRequest : NonCopyable {
 public:
  using Listener = Callback<void(const Result<AddressList>&)>;

  // `listener` runs on `loop`, and never before the constructor returns.
  ResolveRequest(EventLoop& loop, const Endpoint& endpoint, Listener listener);

 private:
  // Declared first, so that it is destroyed after the request whose listener sets it.
  Timer delivery_timer_;
  std::optional<Resolver::Request> request_;
};

// Returns `addresses` with each port replaced by `port`.
AddressList with_port(AddressList addresses, std::uint16_t port);

// Returns the port of a service in /etc/services, or 0 if `name` is unknown.
std::uint16_t get_service_port(const std::string& name);

}  // namespace reactor
