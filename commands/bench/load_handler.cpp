#include "commands/bench/load_handler.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "commands/common/text/format.h"
#include "reactor/base/lifecycle.h"
#include "reactor/handlers/idle_timeout_handler.h"

namespace commands::bench {
namespace {

using reactor::advance_state;
using reactor::Duration;
using reactor::Error;
using reactor::Instant;

// After a burst, a connection yields to the others on its loop.
constexpr std::size_t kMaxBurstBytes = 1U << 20;
constexpr std::size_t kMaxBurstMessageCount = 1024;

// The messages that one connection may have in flight.
constexpr std::size_t kMaxDatagramCount = 32;
constexpr std::size_t kMaxPacedDatagramCount = 4096;
constexpr std::size_t kMaxStreamMessageCount = 65536;

// A prime, so that each connection starts at a different pattern offset.
constexpr std::uint64_t kPatternStrideBytes = 7919;

Error make_mismatch_error(std::string_view detail) {
  return Error(fmt::format("the server echoed wrong bytes: {}", detail));
}

}  // namespace

LoadHandler::LoadHandler(const LoadConfig& config, const Pattern& pattern, LoadResults& results,
                         std::size_t connection_index, reactor::Task on_closed)
    : config_(config),
      pattern_(pattern),
      results_(results),
      connection_index_(connection_index),
      pattern_offset_(connection_index * kPatternStrideBytes),
      on_closed_(std::move(on_closed)) {}

void LoadHandler::start(Instant start_time) {
  advance_state(state_, State::running);
  start_time_ = start_time;
  if (config_.uses_datagrams) {
    expiry_timer_ = loop().schedule(kLossTimeout / 4, [this] { expire_datagrams(); }, reactor::Repeat::fixed_delay);
  }
  send_or_close();
}

// Sending

void LoadHandler::send_or_close() {
  if (!channel().is_open()) return;
  if (state_ == State::running) return send_due_messages();
  if (state_ == State::draining && in_flight_.empty() && config_.mode != Mode::sink) close_channel();
}

void LoadHandler::schedule_send(Duration delay) {
  send_timer_ = loop().schedule(delay, [this] { send_or_close(); });
}

void LoadHandler::send_due_messages() {
  const std::size_t burst_count =
      std::clamp<std::size_t>(kMaxBurstBytes / config_.message_bytes, 1, kMaxBurstMessageCount);
  for (std::size_t count = 0; in_flight_.size() < get_max_in_flight_count() && is_writable(); ++count) {
    if (count == burst_count) return schedule_send(Duration::zero());
    const Instant now = loop().now();
    const Instant due_time = config_.rate > 0 ? get_due_time(sent_message_count_) : now;
    if (config_.rate > 0 && due_time >= start_time_ + config_.duration) return;
    if (due_time > now) return schedule_send(due_time - now);
    send_message(due_time, now);
  }
}

void LoadHandler::send_message(Instant due_time, Instant now) {
  if (config_.mode != Mode::sink) in_flight_.push_back({sent_message_count_, due_time, now});
  results_.bytes_sent += config_.message_bytes;
  if (config_.uses_datagrams) ++results_.datagrams_sent;
  channel().write(make_message(sent_message_count_++));
}

std::size_t LoadHandler::get_max_in_flight_count() const {
  // Waiting kLossTimeout for a lost datagram would delay the next ones, and that would count as the server's latency.
  if (config_.uses_datagrams && config_.rate > 0) return kMaxPacedDatagramCount;
  if (config_.mode == Mode::roundtrip) return 1;
  return config_.uses_datagrams ? kMaxDatagramCount : kMaxStreamMessageCount;
}

// Interleaves the connections, so that the combined load is evenly spaced.
Instant LoadHandler::get_due_time(std::uint64_t sequence_number) const {
  const std::uint64_t global_number = sequence_number * config_.connection_count + connection_index_;
  const std::chrono::duration<double> delay(static_cast<double>(global_number) / static_cast<double>(config_.rate));
  return start_time_ + std::chrono::duration_cast<Duration>(delay);
}

std::uint64_t LoadHandler::get_pattern_offset(std::uint64_t sequence_number) const {
  return pattern_offset_ + sequence_number * config_.message_bytes;
}

// A datagram starts with its sequence number, since its echo may be reordered, duplicated or lost.
reactor::Slice LoadHandler::make_message(std::uint64_t sequence_number) const {
  reactor::Slice message = pattern_.get_slice(get_pattern_offset(sequence_number), config_.message_bytes);
  if (!config_.uses_datagrams) return message;
  message = reactor::Slice::copy_of(message.view());
  std::memcpy(message.span().data(), &sequence_number, sizeof sequence_number);
  return message;
}

// Verifying

void LoadHandler::on_read(reactor::Payload payload) {
  results_.bytes_received += payload.size();
  if (config_.mode == Mode::sink) return;
  if (config_.uses_datagrams) {
    verify_datagram(payload.view());
  } else {
    verify_stream(payload.view());
  }
}

void LoadHandler::verify_stream(std::string_view bytes) {
  const std::uint64_t received_bytes = verified_bytes_ + bytes.size();
  const std::uint64_t sent_bytes = sent_message_count_ * config_.message_bytes;
  if (received_bytes > sent_bytes) {
    throw make_mismatch_error(fmt::format("received {} bytes; expected at most {}", received_bytes, sent_bytes));
  }
  if (!pattern_.matches(pattern_offset_ + verified_bytes_, bytes)) {
    throw make_mismatch_error(fmt::format("mismatch between offsets {} and {}", verified_bytes_, received_bytes));
  }
  verified_bytes_ = received_bytes;
  while (!in_flight_.empty() && (in_flight_.front().sequence_number + 1) * config_.message_bytes <= verified_bytes_) {
    complete_first_message();
  }
}

void LoadHandler::verify_datagram(std::string_view bytes) {
  if (bytes.size() != config_.message_bytes) {
    throw make_mismatch_error(
        fmt::format("received a datagram of {} bytes; expected {}", bytes.size(), config_.message_bytes));
  }
  std::uint64_t sequence_number = 0;
  std::memcpy(&sequence_number, bytes.data(), sizeof sequence_number);
  if (sequence_number >= sent_message_count_ ||
      !pattern_.matches(get_pattern_offset(sequence_number) + sizeof sequence_number,
                        bytes.substr(sizeof sequence_number))) {
    throw make_mismatch_error("received a datagram that was not sent");
  }
  const auto message = std::ranges::find(in_flight_, sequence_number, &PendingMessage::sequence_number);
  // A duplicate, or already counted as lost.
  if (message == in_flight_.end()) return;
  std::rotate(in_flight_.begin(), message, message + 1);
  complete_first_message();
}

void LoadHandler::complete_first_message() {
  results_.record_latency(loop().now() - in_flight_.front().due_time);
  ++results_.round_trip_count;
  in_flight_.pop_front();
}

void LoadHandler::expire_datagrams() {
  const Instant cutoff_time = loop().now() - kLossTimeout;
  results_.datagrams_lost +=
      std::erase_if(in_flight_, [cutoff_time](const auto& message) { return message.send_time < cutoff_time; });
  send_or_close();
}

// Stopping

void LoadHandler::stop() {
  advance_state(state_, State::draining);
  if (config_.rate > 0) record_overdue_messages();
  channel().add_first<reactor::IdleTimeoutHandler>(kDrainTimeout, [this] {
    const std::string timeout = format_duration(kDrainTimeout);
    if (config_.mode == Mode::sink) throw Error(fmt::format("the server read no data for {}", timeout));
    throw Error(fmt::format("no echo received for {}; a discard server needs --mode sink", timeout));
  });
  if (config_.mode == Mode::sink) {
    channel().request_delivery_event();
  } else {
    send_or_close();
  }
}

// Corrects coordinated omission: each round trip that a slow server kept from starting is recorded with its wait so
// far. There may be billions, so they are recorded in at most kMaxGroupCount groups.
void LoadHandler::record_overdue_messages() {
  constexpr std::uint64_t kMaxGroupCount = 1000;
  const Instant end_time = start_time_ + config_.duration;
  const auto total_due_count =
      static_cast<std::uint64_t>(reactor::to_seconds(config_.duration) * static_cast<double>(config_.rate));
  const std::uint64_t due_count =
      (total_due_count + config_.connection_count - 1 - connection_index_) / config_.connection_count;
  const std::uint64_t group_size = due_count / kMaxGroupCount + 1;
  for (std::uint64_t number = sent_message_count_; number < due_count; number += group_size) {
    const std::uint64_t count = std::min(group_size, due_count - number);
    results_.record_latency(end_time - get_due_time(number), count);
    results_.overdue_count += count;
  }
}

void LoadHandler::close_channel() {
  if (state_ != State::draining) return;
  advance_state(state_, State::closing);
  // The time spent waiting for lost datagrams is not part of the load.
  results_.elapsed = config_.uses_datagrams ? config_.duration : loop().now() - start_time_;
  channel().close(reactor::CloseMode::flush);
}

void LoadHandler::on_inactive(const Error* error) {
  // If the kernel does not report acknowledgements, only a normal close proves that a sink received everything.
  if (error && (state_ != State::closing || (config_.mode == Mode::sink && !channel().is_delivered()))) {
    if (results_.error_count++ == 0) results_.first_error = error->what();
    if (state_ != State::connected) results_.elapsed = loop().now() - start_time_;
  }
  on_closed_();
}

}  // namespace commands::bench
