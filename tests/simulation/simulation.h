#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tests/simulation/simulated_peer.h"

namespace simulation {

// One seeded run: a real EventLoop over a FakeKernel, its simulated peers, and the first violated invariant.
class Simulation : reactor::NonCopyable {
 public:
  Simulation(std::uint64_t seed, bool is_traced);

  // Returns random bytes, from a different offset for each call: sometimes none, usually a few, and in 1 run of 16
  // enough to fill every queue.
  std::string_view generate_text();
  SimulatedPeer& add_peer(std::string name, FakeDescriptor::Kind kind, std::string_view text,
                          std::size_t expected_bytes);
  // Returns 1 us to 5 s, log-uniformly distributed.
  Duration generate_duration();
  void schedule_task(Duration delay, reactor::Task task) { loop().schedule(delay, std::move(task)).detach(); }

  // Runs the loop until shutdown, and checks that it terminates and that its queues stay bounded.
  void run();
  // Records `invariant` as violated and stops the loop, unless `condition` is true.
  void require(bool condition, const char* invariant);

  // Once has_failed() is true, is_released() must become true within `timeout`.
  struct ReleaseRule {
    Duration timeout;
    std::function<bool()> has_failed;
    std::function<bool()> is_released;
    // The timeout restarts whenever this value changes.
    std::function<std::size_t()> get_progress = [] { return 0UZ; };
  };
  void require_release(ReleaseRule rule) { release_checks_.emplace_back(std::move(rule)); }
  // For a scenario whose queues hold more than one read of each peer.
  void raise_queue_bound(std::size_t byte_count) { max_queued_bytes_ += byte_count; }
  const char* violated_invariant() const { return violated_invariant_; }
  bool is_traced() const { return is_traced_; }
  // If so, any timeout may expire.
  bool is_loaded() const { return is_loaded_; }
  // Prints `line` if a single seed is being replayed.
  void trace(std::string_view line) const;

  reactor::EventLoop& loop() { return loop_; }

  Random random;
  // Checks the invariants that hold between turns.
  std::function<void()> before_select = [] {};

 private:
  struct ReleaseCheck {
    ReleaseRule rule;
    std::optional<Duration> start_time = std::nullopt;
    std::size_t progress = 0;
  };

  reactor::LoopOptions choose_loop_options();
  void check_releases();
  void simulate_select(Duration timeout);
  bool run_peer_steps();

  bool is_traced_;
  bool is_bulk_ = random.is_one_in(16);
  // Simulates a loaded machine, where timers expire in the same turn as I/O that became ready long before.
  bool is_loaded_ = random.is_one_in(3);
  const char* violated_invariant_ = nullptr;
  std::size_t max_queued_bytes_ = 0;
  // The total delay added by simulated load, which does not count against a ReleaseRule.
  Duration load_time_{};
  std::vector<ReleaseCheck> release_checks_;
  support::FakeKernel kernel_;
  std::deque<SimulatedPeer> peers_;
  reactor::EventLoop loop_;
};

inline constexpr const char* kNormalCloseInvariant = "a peer sees a normal close only after a complete stream";

// True if the loop has sent a FIN.
inline bool has_seen_eof(const FakeDescriptor& descriptor) {
  return descriptor.is_half_closed || descriptor.closed_normally;
}
// Real TCP cannot reset a connection once both FINs and all data are acknowledged.
inline bool has_failed_visibly(const FakeDescriptor& descriptor) {
  return descriptor.has_failed &&
         !(descriptor.is_half_closed && descriptor.has_input_eof && descriptor.get_bytes_in_flight() == 0);
}

// Counts the bytes read from a channel. ReadMode::discard leaves the choice of read mode to the other handlers.
class ByteCounter final : public reactor::Handler {
 public:
  explicit ByteCounter(std::size_t& count) : count_(count) {}

 private:
  reactor::ReadMode get_read_mode() const override { return reactor::ReadMode::discard; }
  void on_read(reactor::Payload payload) override {
    count_ += payload.size();
    Handler::on_read(std::move(payload));
  }

  std::size_t& count_;
};

// The scenarios. Each sets up the simulation, runs it, and checks the final state.
void simulate_stream(Simulation& simulation);
void simulate_echo(Simulation& simulation);
void simulate_exec(Simulation& simulation);
void simulate_relay(Simulation& simulation);
void simulate_chat(Simulation& simulation);
void simulate_lines(Simulation& simulation);
void simulate_transfer(Simulation& simulation);

}  // namespace simulation
