#include "tests/simulation/simulated_peer.h"

#include <algorithm>

namespace simulation {
namespace {

using namespace std::chrono_literals;
using reactor::IoResult;
using support::FakeClock;

// Returns a random size that transfers `byte_count` in a few dozen steps. Only a large buffer triggers splicing.
std::size_t choose_buffer_size(std::size_t byte_count, Random& random) {
  constexpr std::size_t kLargeBufferBytes = 192 * 1024;
  return random.is_one_in(2) ? kLargeBufferBytes : byte_count / 24 + random.next_log_uniform(kLargeBufferBytes);
}

}  // namespace

SimulatedPeer::SimulatedPeer(std::string peer_name, Random& random, FakeDescriptor& peer_descriptor,
                             std::string_view peer_text, std::size_t expected_bytes)
    : name(std::move(peer_name)),
      descriptor(peer_descriptor),
      text(peer_text),
      random_(random),
      max_read_bytes_(choose_buffer_size(text.size(), random)),
      max_pause_(random.pick_one<Duration>({1ns, 100us, 10ms, kMaxPause})) {
  descriptor.capacity = choose_buffer_size(expected_bytes, random);
  descriptor.can_splice = !random.is_one_in(4);
  if (random.is_one_in(2)) return;
  descriptor.inject_fault = [&random](std::size_t max_bytes) {
    if (random.is_one_in(8)) return IoResult{0, random.pick_one({EAGAIN, EINTR})};
    return IoResult{random.is_one_in(4) ? random.next_log_uniform(max_bytes) : max_bytes};
  };
}

void SimulatedPeer::fail_after(std::size_t byte_count, int error) {
  failure_threshold_bytes_ = byte_count;
  error_ = error;
}

bool SimulatedPeer::can_send() const {
  return get_sent_bytes() < text.size() && descriptor.incoming.size() < max_read_bytes_ && may_send();
}
bool SimulatedPeer::can_acknowledge() const { return descriptor.get_bytes_in_flight() > 0 && may_acknowledge(); }
bool SimulatedPeer::should_fail() const {
  return get_sent_bytes() + descriptor.acknowledged_bytes >= failure_threshold_bytes_;
}

bool SimulatedPeer::can_send_eof() const {
  return descriptor.kind != FakeDescriptor::Kind::sink && !descriptor.has_input_eof &&
         get_sent_bytes() == text.size() && may_send() && may_send_eof();
}

Instant SimulatedPeer::get_next_step_time() const {
  const bool is_finished = descriptor.is_closed || descriptor.has_failed ||
                           (descriptor.kind == FakeDescriptor::Kind::source && descriptor.has_input_eof);
  return !is_finished && (can_send() || can_acknowledge() || can_send_eof() || should_fail()) ? resume_time_
                                                                                              : reactor::kNever;
}

std::size_t SimulatedPeer::choose_chunk_size(std::size_t max_bytes) {
  return random_.is_one_in(2) ? max_bytes : random_.next_log_uniform(max_bytes);
}

const char* SimulatedPeer::run_step() {
  const Instant now = FakeClock::now();
  if (random_.is_one_in(3))
    resume_time_ = now + Duration(random_.next_below(static_cast<std::size_t>(max_pause_.count())));
  for (;;) {
    const std::size_t choice = random_.next_below(4);
    if (choice == 0 && can_send()) {
      descriptor.incoming += text.substr(
          get_sent_bytes(),
          choose_chunk_size(std::min(text.size() - get_sent_bytes(), max_read_bytes_ - descriptor.incoming.size())));
      last_transfer_time_ = now;
      return "sends";
    }
    if (choice == 1 && can_acknowledge()) {
      descriptor.acknowledge(choose_chunk_size(descriptor.get_bytes_in_flight()));
      last_transfer_time_ = last_acknowledge_time_ = now;
      return "acknowledges";
    }
    if (choice == 2 && can_send_eof()) {
      descriptor.has_input_eof = true;
      eof_time_ = now;
      return "sends EOF";
    }
    if (choice == 3 && should_fail()) {
      // Linux reports a reset that follows the peer's FIN as EPIPE.
      descriptor.inject_error(descriptor.has_input_eof ? EPIPE : error_);
      return "fails";
    }
  }
}

void SimulatedPeer::record_select() {
  if (descriptor.closed_normally || descriptor.is_closed) return;
  std::shift_left(recent_progress_.begin(), recent_progress_.end(), 1);
  recent_progress_.back() = {get_sent_bytes(), last_transfer_time_};
}

}  // namespace simulation
