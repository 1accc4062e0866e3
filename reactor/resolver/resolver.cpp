#include "reactor/resolver/resolver.h"

#include <fmt/format.h>
#include <netdb.h>

#include <algorithm>

#include "reactor/process/signals.h"

namespace reactor {
namespace {

// RFC 8305, section 4: keep the resolver's order, but alternate the families.
AddressList interleave_families(AddressList addresses) {
  for (auto current = addresses.begin(); addresses.end() - current > 1; ++current) {
    const auto other = std::find_if(current + 1, addresses.end(), [&](const SocketAddress& address) {
      return address.family() != current->family();
    });
    if (other == addresses.end()) break;
    std::rotate(current + 1, other, other + 1);
  }
  return addresses;
}

Result<AddressList> call_getaddrinfo(const Resolver::Query& query) {
  addrinfo hints{};
  hints.ai_family = query.family == Family::ipv4 ? AF_INET : query.family == Family::ipv6 ? AF_INET6 : 0;
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = query.numeric_only ? AI_NUMERICHOST : 0;
  addrinfo* list = nullptr;
  errno = 0;
  const int status = getaddrinfo(query.host.c_str(), nullptr, &hints, &list);
  // glibc reports an unknown name when it has no descriptor for /etc/hosts.
  if (status == EAI_SYSTEM || (status != 0 && errno == EMFILE)) {
    // Other errno values become kUnknownHost, because callers would mistake them for connect errors.
    const Error error = Error::from_errno();
    return std::unexpected(Error(error.what(), is_resource_exhausted(error.code()) ? error.code() : kUnknownHost)
                               .with_context("name resolution failed"));
  }
  if (status != 0 && query.numeric_only) return std::unexpected(Error("not a numeric address", kLookupForbidden));
  if (status != 0) {
    return std::unexpected(Error(gai_strerror(status), kUnknownHost).with_context("name resolution failed"));
  }

  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(list, freeaddrinfo);
  AddressList addresses;
  for (const addrinfo* entry = list; entry; entry = entry->ai_next) {
    const SocketAddress address(entry->ai_addr, entry->ai_addrlen);
    if (!std::ranges::contains(addresses, address)) addresses.push_back(address);
  }
  return interleave_families(std::move(addresses));
}

}  // namespace

std::shared_ptr<Resolver> Resolver::get_default() {
  static const auto resolver = std::make_shared<Resolver>(call_getaddrinfo);
  return resolver;
}

Resolver::Request::Request(std::shared_ptr<Resolver> resolver, Query query, Listener listener)
    : resolver_(std::move(resolver)), query_(std::move(query)), listener_(std::move(listener)) {
  const std::lock_guard lock(resolver_->mutex_);
  if (!resolver_->requests_.contains(query_)) resolver_->enqueue(query_);
  std::list<Request*>& requests = resolver_->requests_[query_];
  position_ = requests.insert(requests.end(), this);
}

Resolver::Request::~Request() {
  const std::lock_guard lock(resolver_->mutex_);
  if (position_) resolver_->requests_.at(query_).erase(*position_);
}

void Resolver::enqueue(const Query& query) {
  if (queue_.size() == kMaxQueuedQueries) {
    throw Error(fmt::format("name resolution failed: {} other names are queued", kMaxQueuedQueries), EAGAIN);
  }
  try {
    if (thread_count_ < kMaxThreads) {
      start_helper_thread([self = shared_from_this()] { self->run_queries(); });
      ++thread_count_;
    }
  } catch (const Error&) {
    // A thread that is already running will take the query.
    if (thread_count_ == 0) throw;
  }
  queue_.push_back(query);
}

Result<AddressList> Resolver::run_backend(const Query& query) const {
  try {
    return backend_(query);
  } catch (...) {
    return std::unexpected(Error::from_current_exception());
  }
}

void Resolver::run_queries() {
  std::unique_lock lock(mutex_);
  while (!queue_.empty()) {
    const auto entry = requests_.find(queue_.front());
    queue_.pop_front();
    if (!entry->second.empty()) {
      lock.unlock();
      const Result<AddressList> result = run_backend(entry->first);
      lock.lock();
      for (Request* request : entry->second) {
        request->position_.reset();
        request->listener_(result);
      }
    }
    requests_.erase(entry);
  }
  --thread_count_;
}

}  // namespace reactor
