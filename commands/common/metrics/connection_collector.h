#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <vector>

#include "commands/common/metrics/sample.h"
#include "reactor/base/non_copyable.h"
#include "reactor/loop/cross_loop_request.h"
#include "reactor/loop/event_loop.h"

namespace commands::metrics {

// Lists the connections of other loops. A channel may be accessed only on its own loop, so each round requests one
// small batch from every loop, which bounds the time that any loop spends on it.
class ConnectionCollector : reactor::NonCopyable {
 public:
  // Slots of a loop's KeyRegistry.
  static constexpr std::size_t kSlotsPerRound = 128;
  // A loop that takes longer to return a batch is reported as unresponsive, and is not queried again.
  static constexpr reactor::Duration kLoopResponseTimeout = std::chrono::milliseconds(750);

  using ResultCallback = reactor::Callback<void(const std::vector<ConnectionSample>&)>;

  // `listener` receives the connections of each round. It runs on `owner_loop`, never inside start_next_round().
  ConnectionCollector(reactor::EventLoop& owner_loop, const std::vector<reactor::EventLoop*>& loops,
                      ResultCallback listener);

  // Does nothing while a round is in progress, or once is_complete().
  void start_next_round();
  bool is_complete() const { return !round_timer_ && remaining_loops_.empty(); }
  const std::vector<std::string>& unresponsive_loops() const { return unresponsive_loops_; }

 private:
  struct Batch {
    std::vector<ConnectionSample> connections;
    bool is_last = false;
  };

  static Batch collect_batch(reactor::EventLoop& loop, std::size_t first_slot);
  void on_batch(reactor::EventLoop* loop, Batch batch);
  void finish_round();

  reactor::EventLoop& owner_loop_;
  ResultCallback listener_;
  // A stalled loop may respond long after this object and `owner_loop_` are destroyed.
  reactor::CrossLoopRequest request_;
  // The loops to query in the next round.
  std::vector<reactor::EventLoop*> remaining_loops_;
  // The loops that have not yet responded in the current round.
  std::vector<reactor::EventLoop*> pending_loops_;
  std::vector<std::string> unresponsive_loops_;
  std::vector<ConnectionSample> round_connections_;
  std::size_t next_slot_ = 0;
  // Set while a round is in progress.
  reactor::Timer round_timer_;
};

}  // namespace commands::metrics
