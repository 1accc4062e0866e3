#pragma once

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "reactor/base/socket_address.h"
#include "reactor/loop/event_loop.h"

namespace reactor {

using AddressList = std::vector<SocketAddress>;

// Runs the blocking getaddrinfo() on a bounded pool of threads. Concurrent requests for one name share one query.
// A thread exits when no query is queued, and keeps the resolver alive until then. Any thread may use it.
class Resolver : public std::enable_shared_from_this<Resolver>, NonCopyable {
 public:
  static constexpr std::size_t kMaxThreads = 16;
  static constexpr std::size_t kMaxQueuedQueries = 4096;

  struct Query {
    auto operator<=>(const Query&) const = default;

    std::string host;
    Family family = Family::none;
    bool numeric_only = false;
  };
  using Backend = std::function<Result<AddressList>(const Query&)>;
  // Runs on a pool thread with `mutex_` held, so it must only pass the result to another thread.
  using Listener = Callback<void(const Result<AddressList>&)>;

  // One caller's subscription to a query. After the destructor returns, the listener is not running and will not run.
  class Request : NonCopyable {
   public:
    // Throws if the query can neither start nor be queued.
    Request(std::shared_ptr<Resolver> resolver, Query query, Listener listener);
    ~Request();

   private:
    friend class Resolver;

    std::shared_ptr<Resolver> resolver_;
    Query query_;
    Listener listener_;
    // Set until the query completes.
    std::optional<std::list<Request*>::iterator> position_;
  };

  explicit Resolver(Backend backend) : backend_(std::move(backend)) {}

  // The process's resolver, which calls getaddrinfo().
  static std::shared_ptr<Resolver> get_default();

 private:
  void enqueue(const Query& query);
  Result<AddressList> run_backend(const Query& query) const;
  void run_queries();

  const Backend backend_;
  std::mutex mutex_;
  // Has an entry for each query that is queued or running.
  std::map<Query, std::list<Request*>> requests_;
  std::deque<Query> queue_;
  std::size_t thread_count_ = 0;
};

}  // namespace reactor
