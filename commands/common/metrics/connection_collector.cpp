#include "commands/common/metrics/connection_collector.h"

#include <algorithm>
#include <cassert>
#include <iterator>
#include <utility>

#include "commands/common/metrics/process_sampler.h"
#include "reactor/channel/channel.h"

namespace commands::metrics {
namespace {

using reactor::EventLoop;

ConnectionSample make_connection_sample(const EventLoop& loop, const reactor::ConnectionSnapshot& snapshot) {
  return {.loop_name = loop.name(),
          .peer_address = format_address(snapshot.peer),
          .age_seconds = reactor::to_seconds(loop.now() - snapshot.open_time),
          .bytes_in = snapshot.stats.bytes_in,
          .bytes_out = snapshot.stats.bytes_out,
          .queued_bytes = snapshot.stats.queued_bytes,
          .unacknowledged_bytes = snapshot.stats.unacknowledged_bytes.value_or(0),
          .round_trip_seconds = snapshot.round_trip_time.transform(reactor::to_seconds)};
}

bool is_unresponsive(EventLoop& loop) {
  const auto timeline = loop.stats().get_timeline();
  return timeline.phase != reactor::Phase::select &&
         timeline.time_in_phase >= ConnectionCollector::kLoopResponseTimeout;
}

}  // namespace

ConnectionCollector::ConnectionCollector(EventLoop& owner_loop, const std::vector<EventLoop*>& loops,
                                         ResultCallback listener)
    : owner_loop_(owner_loop), listener_(std::move(listener)), request_(owner_loop) {
  for (EventLoop* loop : loops) {
    if (loop->stats().connections_open.get() == 0) continue;
    // Requests to a loop that is already stalled would only accumulate in its queue.
    if (is_unresponsive(*loop)) {
      unresponsive_loops_.push_back(loop->name());
    } else {
      remaining_loops_.push_back(loop);
    }
  }
}

void ConnectionCollector::start_next_round() {
  assert(owner_loop_.in_event_loop());
  if (round_timer_ || remaining_loops_.empty()) return;
  round_timer_ = owner_loop_.schedule(kLoopResponseTimeout, [this] { finish_round(); });
  pending_loops_ = std::exchange(remaining_loops_, {});
  for (EventLoop* loop : pending_loops_) {
    // Only the response may dereference `this`: the destructor cancels the response, but not the outer task.
    loop->run_in_loop([this, loop, first_slot = next_slot_, responder = request_.make_responder()] {
      responder.respond(
          [this, loop, batch = collect_batch(*loop, first_slot)]() mutable { on_batch(loop, std::move(batch)); });
    });
  }
  next_slot_ += kSlotsPerRound;
}

ConnectionCollector::Batch ConnectionCollector::collect_batch(EventLoop& loop, std::size_t first_slot) {
  // A terminated loop has no channels, and its run_in_loop() runs the task on the calling thread.
  if (!loop.in_event_loop()) return {.is_last = true};
  Batch batch{.is_last = first_slot + kSlotsPerRound >= loop.registry().slot_count()};
  const auto add_connection = [&](reactor::Attachment& attachment) {
    if (const auto snapshot = attachment.take_connection_snapshot()) {
      batch.connections.push_back(make_connection_sample(loop, *snapshot));
    }
  };
  loop.registry().visit(add_connection, first_slot, kSlotsPerRound);
  return batch;
}

void ConnectionCollector::on_batch(EventLoop* loop, Batch batch) {
  assert(owner_loop_.in_event_loop());
  // Ignore a batch that arrives after its round timed out.
  if (std::erase(pending_loops_, loop) == 0) return;
  std::ranges::move(batch.connections, std::back_inserter(round_connections_));
  if (!batch.is_last) remaining_loops_.push_back(loop);
  if (pending_loops_.empty()) finish_round();
}

void ConnectionCollector::finish_round() {
  round_timer_.cancel();
  for (const EventLoop* loop : std::exchange(pending_loops_, {})) unresponsive_loops_.push_back(loop->name());
  listener_(std::exchange(round_connections_, {}));
}

}  // namespace commands::metrics
