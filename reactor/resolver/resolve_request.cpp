#include "reactor/resolver/resolve_request.h"

#include <fmt/format.h>
#include <netdb.h>

#include <memory>

namespace reactor {
namespace {

// Resolves a path, an empty host or an IP address. Returns null for a name, which needs the Resolver.
std::optional<Result<AddressList>> resolve_literal(const Endpoint& endpoint) {
  const auto is_family_allowed = [&](Family family) {
    return endpoint.family == Family::none || endpoint.family == family;
  };
  if (endpoint.family == Family::local) return AddressList{SocketAddress::from_path(endpoint.host)};
  if (endpoint.host.empty()) {
    AddressList addresses;
    for (const Family family : {Family::ipv4, Family::ipv6}) {
      const auto make_address = endpoint.loopback_by_default ? SocketAddress::loopback : SocketAddress::any;
      if (is_family_allowed(family)) addresses.push_back(make_address(family, endpoint.port));
    }
    return addresses;
  }
  const auto address = SocketAddress::parse_ip(endpoint.host, endpoint.port);
  if (!address) return std::nullopt;
  if (address->lacks_scope_id()) {
    return std::unexpected(
        Error(fmt::format("a link-local address requires an interface, as in {}%eth0", endpoint.host)));
  }
  if (is_family_allowed(address->family())) return AddressList{*address};
  return std::unexpected(
      Error(endpoint.family == Family::ipv6 ? "not an IPv6 address" : "not an IPv4 address", EAFNOSUPPORT));
}

}  // namespace

ResolveRequest::ResolveRequest(EventLoop& loop, const Endpoint& endpoint, Listener listener) {
  // The listener is shared with the timer's task, so that it may destroy this request.
  const auto schedule_delivery = [this, &loop, shared_listener = std::make_shared<Listener>(std::move(listener))](
                                     Result<AddressList> result) {
    delivery_timer_ =
        loop.schedule(Duration::zero(), [shared_listener, result = std::move(result)] { (*shared_listener)(result); });
  };
  try {
    if (auto addresses = resolve_literal(endpoint)) {
      schedule_delivery(std::move(*addresses));
    } else {
      request_.emplace(Resolver::get_default(), Resolver::Query{endpoint.host, endpoint.family, endpoint.numeric_only},
                       [schedule_delivery, port = endpoint.port](const Result<AddressList>& result) {
                         schedule_delivery(result ? with_port(*result, port) : result);
                       });
    }
  } catch (...) {
    schedule_delivery(std::unexpected(Error::from_current_exception()));
  }
}

AddressList with_port(AddressList addresses, std::uint16_t port) {
  for (SocketAddress& address : addresses) address = address.with_port(port);
  return addresses;
}

std::uint16_t get_service_port(const std::string& name) {
  const servent* service = getservbyname(name.c_str(), nullptr);
  return service ? ntohs(static_cast<std::uint16_t>(service->s_port)) : 0;
}

}  // namespace reactor
