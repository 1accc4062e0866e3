#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "reactor/base/clock.h"
#include "reactor/resolver/resolver.h"

namespace reactor {

// The resolved addresses of host names, so that many connects to one host share a lookup. Thread-safe.
//
// An entry that is older than kRefreshInterval misses once, which makes that caller resolve the name again. Other
// callers keep getting the old addresses meanwhile, and also if the lookup fails.
class DnsCache {
 public:
  static constexpr Duration kRefreshInterval = std::chrono::seconds(1);

  explicit DnsCache(Clock clock = steady_now) : clock_(clock) {}

  void store_addresses(const std::string& host, AddressList addresses);
  // Returns the addresses of `host` with `port`, or an empty list if the caller must resolve the name.
  AddressList find_addresses(const std::string& host, std::uint16_t port);

 private:
  struct Entry {
    AddressList addresses;
    Instant refresh_time;
  };

  Clock clock_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace reactor
