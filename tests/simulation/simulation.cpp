#include "tests/simulation/simulation.h"

#include <fmt/core.h>

#include <algorithm>

namespace simulation {
namespace {

using namespace std::chrono_literals;
using support::FakeClock;

constexpr std::size_t kMaxBulkBytes = 600'000;
constexpr std::size_t kMaxSelectCount = 200'000;

}  // namespace

Simulation::Simulation(std::uint64_t seed, bool is_traced)
    : random(seed), is_traced_(is_traced), loop_(choose_loop_options()) {
  loop_.attach_current_thread();
  kernel_.on_select = [this](Duration timeout) { simulate_select(timeout); };
}

reactor::LoopOptions Simulation::choose_loop_options() {
  return kernel_.make_loop_options({.io_ratio = random.pick_one({1, 50, 100}),
                                    .busy_poll = random.pick_one<Duration>({0us, 50us}),
                                    .max_pending_tasks = random.pick_one<std::size_t>({1, 1000}),
                                    .on_exception = [this](const reactor::Error& error) {
                                      trace(error.what());
                                      require(false, "no task throws");
                                    }});
}

std::string_view Simulation::generate_text() {
  static const std::string kRandomBytes = Random(0).next_bytes(2 * kMaxBulkBytes);
  const std::size_t size = random.is_one_in(8) ? 0
                           : is_bulk_          ? random.next_below(kMaxBulkBytes)
                                               : random.next_log_uniform(5000);
  return std::string_view(kRandomBytes).substr(random.next_below(kMaxBulkBytes), size);
}

Duration Simulation::generate_duration() { return std::chrono::microseconds(random.next_log_uniform(5'000'000)); }

SimulatedPeer& Simulation::add_peer(std::string name, FakeDescriptor::Kind kind, std::string_view text,
                                    std::size_t expected_bytes) {
  SimulatedPeer& peer =
      peers_.emplace_back(std::move(name), random, kernel_.add_descriptor(kind), text, expected_bytes);
  peer.descriptor.before_syscall = [this] {
    if (random.is_one_in(8)) run_peer_steps();
  };
  // Reading pauses at the high water mark, so a queue exceeds it by at most one read.
  if (kind != FakeDescriptor::Kind::sink)
    max_queued_bytes_ += reactor::StreamChannel::kHighWaterMark + peer.max_read_bytes();
  return peer;
}

void Simulation::run() {
  loop_.run();
  const reactor::LoopStats& stats = loop_.stats();
  require(stats.queued_bytes.get() + stats.buffered_input_bytes.get() == 0 && stats.connections_open.get() == 0 &&
              stats.slow_readers.get() == 0,
          "the gauges return to zero");
  for (const SimulatedPeer& peer : peers_) require(peer.descriptor.is_closed, "every descriptor is closed");
}

void Simulation::simulate_select(Duration timeout) {
  before_select();
  check_releases();
  require(loop_.stats().queued_bytes.get() <= max_queued_bytes_, "queues stay within their bounds");
  require(kernel_.select_count < kMaxSelectCount, "the loop does not spin");
  for (SimulatedPeer& peer : peers_) peer.record_select();

  const Instant deadline = timeout == reactor::kForever ? reactor::kNever : loop_.now() + timeout;
  const Duration load_delay =
      is_loaded_ && random.is_one_in(4) ? generate_duration() : Duration(random.next_log_uniform(100'000));
  load_time_ += load_delay;
  FakeClock::advance(load_delay);
  if (run_peer_steps() || timeout == 0s) return;
  Instant wake_time = deadline;
  for (const SimulatedPeer& peer : peers_) wake_time = std::min(wake_time, peer.get_next_step_time());
  if (wake_time == reactor::kNever) return require(false, "the loop does not hang");
  FakeClock::advance(std::max<Duration>(wake_time - loop_.now(), 0s));
  run_peer_steps();
}

void Simulation::check_releases() {
  // Two of the channel's slowest delivery polls.
  constexpr Duration kTolerance = 500ms;
  const Duration now = FakeClock::get_elapsed_time() - load_time_;
  for (ReleaseCheck& check : release_checks_) {
    if (!check.rule.has_failed() || check.rule.is_released()) continue;
    const std::size_t progress = check.rule.get_progress();
    if (std::exchange(check.progress, progress) != progress || !check.start_time) check.start_time = now;
    require(now - *check.start_time <= check.rule.timeout + kTolerance,
            "a failed peer's resources are released within its timeout");
  }
}

bool Simulation::run_peer_steps() {
  bool has_stepped = false;
  for (SimulatedPeer& peer : peers_) {
    while (peer.get_next_step_time() <= FakeClock::now()) {
      const char* action = peer.run_step();
      has_stepped = true;
      if (is_traced_) {
        trace(fmt::format("{} {}: {} of {} sent, {} read; {} written, {} acknowledged", peer.name, action,
                          peer.get_sent_bytes(), peer.text.size(), peer.descriptor.bytes_read,
                          peer.descriptor.written.size(), peer.descriptor.acknowledged_bytes));
      }
      if (random.is_one_in(2)) break;
    }
  }
  return has_stepped;
}

void Simulation::require(bool condition, const char* invariant) {
  if (condition || violated_invariant_) return;
  violated_invariant_ = invariant;
  trace(fmt::format("VIOLATED: {}", invariant));
  loop_.shutdown_gracefully(0s);
}

void Simulation::trace(std::string_view line) const {
  if (!is_traced_) return;
  fmt::print("{:11.6f} select {:<4} {}\n", reactor::to_seconds(FakeClock::get_elapsed_time()), kernel_.select_count,
             line);
}

}  // namespace simulation
