#include "reactor/resolver/dns_cache.h"

#include <utility>

#include "reactor/resolver/resolve_request.h"

namespace reactor {

void DnsCache::store_addresses(const std::string& host, AddressList addresses) {
  const std::lock_guard lock(mutex_);
  entries_[host] = {std::move(addresses), clock_()};
}

AddressList DnsCache::find_addresses(const std::string& host, std::uint16_t port) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(host);
  if (found == entries_.end()) return {};
  Entry& entry = found->second;
  if (const Instant now = clock_(); now - entry.refresh_time > kRefreshInterval) {
    entry.refresh_time = now;
    return {};
  }
  return with_port(entry.addresses, port);
}

}  // namespace reactor
