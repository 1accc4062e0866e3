#pragma once

#include <array>
#include <functional>
#include <string>
#include <string_view>

#include "tests/support/fake_kernel.h"
#include "tests/support/random.h"

namespace simulation {

using reactor::Duration;
using reactor::Instant;
using support::FakeDescriptor;
using support::Random;

// The remote side of a FakeDescriptor: a network peer, or the program behind stdin or stdout. It sends `text` and
// acknowledges what the loop writes, in random chunks with random pauses, and it may fail.
class SimulatedPeer : reactor::NonCopyable {
 public:
  static constexpr Duration kMaxPause = std::chrono::seconds(3);

  using Condition = std::function<bool()>;
  static bool always() { return true; }
  static bool never() { return false; }

  SimulatedPeer(std::string peer_name, Random& random, FakeDescriptor& peer_descriptor, std::string_view peer_text,
                std::size_t expected_bytes);

  // Injects the errno `error` once the bytes sent and acknowledged reach `byte_count`.
  void fail_after(std::size_t byte_count, int error);

  // Returns when run_step() can next be called, or kNever.
  Instant get_next_step_time() const;
  // Performs one random action, and returns its name for the trace.
  const char* run_step();
  void record_select();

  std::size_t get_sent_bytes() const { return descriptor.bytes_read + descriptor.incoming.size(); }
  // The progress made early enough for the loop to observe it before closing. Anything later raced with the close.
  std::size_t get_observable_sent_bytes() const { return recent_progress_.front().sent_bytes; }
  Instant get_last_observable_transfer_time() const { return recent_progress_.front().last_transfer_time; }
  Instant eof_time() const { return eof_time_; }
  Instant last_acknowledge_time() const { return last_acknowledge_time_; }
  // The size of the simulated receive buffer.
  std::size_t max_read_bytes() const { return max_read_bytes_; }

  const std::string name;
  FakeDescriptor& descriptor;
  const std::string_view text;
  // A scenario overrides these to block an action.
  Condition may_send = always;
  Condition may_acknowledge = always;
  Condition may_send_eof = always;

 private:
  struct Progress {
    std::size_t sent_bytes = 0;
    Instant last_transfer_time;
  };

  bool can_send() const;
  bool can_acknowledge() const;
  bool can_send_eof() const;
  bool should_fail() const;
  std::size_t choose_chunk_size(std::size_t max_bytes);

  Random& random_;
  std::size_t max_read_bytes_;
  Duration max_pause_;
  std::size_t failure_threshold_bytes_ = SIZE_MAX;
  int error_ = 0;
  Instant resume_time_;
  Instant last_transfer_time_;
  Instant last_acknowledge_time_;
  Instant eof_time_ = reactor::kNever;
  // The progress at the last three selects, oldest first.
  std::array<Progress, 3> recent_progress_{};
};

}  // namespace simulation
