#pragma once

#include <chrono>
#include <list>
#include <optional>
#include <string>

#include "commands/common/net/port_probe.h"

namespace commands {

// Probes one target until it meets a WaitCondition.
//
// A host that is down may drop a SYN, which the kernel retransmits only after 1 s or more. Probes therefore overlap:
// a new one starts every 100 ms, and earlier ones keep running in case the round-trip time is longer.
class TargetPoller : reactor::NonCopyable {
 public:
  struct WaitCondition {
    ProbeSettings probe_settings;
    // --closed: wait until the port is closed, instead of open.
    bool expects_closed = false;
    // Whether a target that neither accepts nor refuses counts as closed.
    bool is_no_reply_closed = true;
  };
  // Called once: with null when the condition is met, or with a permanent error.
  using ResultCallback = reactor::Callback<void(const reactor::Error*)>;

  TargetPoller(reactor::EventLoop& loop, const Connector& connector, reactor::Endpoint target, WaitCondition condition,
               ResultCallback listener);

  bool is_done() const { return !poll_timer_; }
  const reactor::Endpoint& target() const { return target_; }
  // Describes the last observed state of a target that is not done, for the timeout message.
  std::string describe_state() const;

 private:
  static constexpr reactor::Duration kProbeInterval = std::chrono::milliseconds(100);
  // No new probe starts while the newest one is connected, has no reply, and is younger than this.
  static constexpr reactor::Duration kFirstReplyTimeout = std::chrono::seconds(1);
  // A probe whose reply lacks the expected text is cancelled at this age.
  static constexpr reactor::Duration kExpectedReplyTimeout = std::chrono::seconds(5);
  static constexpr std::size_t kMaxConcurrentProbeCount = 30;

  struct Attempt {
    reactor::Instant start_time;
    std::optional<PortProbe> probe;
  };

  void on_tick();
  bool is_awaiting_reply(reactor::Instant now) const;
  void start_probe(reactor::Instant now);
  void on_result(const reactor::Error* error);
  bool indicates_closed_port(int error_code) const;
  void finish(const reactor::Error* error);

  reactor::EventLoop& loop_;
  const Connector& connector_;
  reactor::Endpoint target_;
  WaitCondition condition_;
  ResultCallback listener_;
  // Oldest first.
  std::list<Attempt> attempts_;
  bool has_result_ = false;
  std::string last_result_message_ = "no response";
  reactor::Timer poll_timer_;
};

}  // namespace commands
