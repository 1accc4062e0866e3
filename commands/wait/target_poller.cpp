#include "commands/wait/target_poller.h"

#include <utility>

#include "commands/common/net/error_hints.h"

namespace commands {

using reactor::Error;
using reactor::Instant;

TargetPoller::TargetPoller(reactor::EventLoop& loop, const Connector& connector, reactor::Endpoint target,
                           WaitCondition condition, ResultCallback listener)
    : loop_(loop),
      connector_(connector),
      target_(std::move(target)),
      condition_(std::move(condition)),
      listener_(std::move(listener)) {
  poll_timer_ = loop.schedule(kProbeInterval, [this] { on_tick(); }, reactor::Repeat::fixed_delay);
  start_probe(loop.now());
}

std::string TargetPoller::describe_state() const {
  if (!has_result_ && !attempts_.empty() && attempts_.front().probe->get_stage() == PortProbe::Stage::resolving) {
    return "name resolution still pending";
  }
  if (attempts_.empty() || condition_.probe_settings.expect.empty()) return last_result_message_;
  const PortProbe& oldest = *attempts_.front().probe;
  // A probe that has only just connected has less information than the previous result.
  const bool has_newer_state = oldest.get_stage() == PortProbe::Stage::reply_mismatched ||
                               (oldest.get_stage() == PortProbe::Stage::awaiting_reply &&
                                loop_.now() - attempts_.front().start_time > kProbeInterval);
  return has_newer_state ? oldest.describe_reply() : last_result_message_;
}

void TargetPoller::on_tick() {
  const Instant now = loop_.now();
  // A probe with a mismatched reply must not block a server that serves one client at a time.
  attempts_.remove_if([now](const Attempt& attempt) {
    return attempt.probe->get_stage() == PortProbe::Stage::reply_mismatched &&
           now - attempt.start_time > kExpectedReplyTimeout;
  });
  if (is_awaiting_reply(now)) return;
  // Another probe would only wait for the same DNS query.
  if (!attempts_.empty() && attempts_.back().probe->get_stage() == PortProbe::Stage::resolving) return;
  if (attempts_.size() == kMaxConcurrentProbeCount) {
    if (condition_.expects_closed && indicates_closed_port(ETIMEDOUT)) return finish(nullptr);
    // Cancels the second oldest probe. The oldest is kept, so that an arbitrarily slow server can still respond.
    attempts_.erase(std::next(attempts_.begin()));
  }
  start_probe(now);
}

// A server that has accepted a connection gets kFirstReplyTimeout to reply, without further connections meanwhile.
bool TargetPoller::is_awaiting_reply(Instant now) const {
  if (attempts_.empty() || connector_.uses_datagrams()) return false;
  const Attempt& newest = attempts_.back();
  return newest.probe->get_stage() == PortProbe::Stage::awaiting_reply && now - newest.start_time < kFirstReplyTimeout;
}

void TargetPoller::start_probe(Instant now) {
  const auto attempt = attempts_.emplace(attempts_.end());
  attempt->start_time = now;
  attempt->probe.emplace(connector_, loop_, target_, condition_.probe_settings, [this, attempt](const Error* error) {
    attempts_.erase(attempt);
    on_result(error);
  });
}

void TargetPoller::on_result(const Error* error) {
  has_result_ = true;
  last_result_message_ = error ? append_hint(*error) : "still open";
  if (!error) {
    if (condition_.expects_closed) {
      attempts_.clear();
    } else {
      finish(nullptr);
    }
  } else if (PortProbe::is_permanent_error(*error)) {
    finish(error);
  } else if (condition_.expects_closed && indicates_closed_port(error->code())) {
    finish(nullptr);
  }
}

// DNS, proxy, protocol and permission errors do not count, because they leave the port's state unknown.
bool TargetPoller::indicates_closed_port(int error_code) const {
  if (error_code == ECONNREFUSED) return true;
  if (connector_.uses_proxy()) return false;
  if (target_.family == reactor::Family::local) return error_code == ENOENT;
  return error_code == EHOSTUNREACH || error_code == ENETUNREACH ||
         (error_code == ETIMEDOUT && condition_.is_no_reply_closed);
}

void TargetPoller::finish(const Error* error) {
  poll_timer_.cancel();
  attempts_.clear();
  listener_(error);
}

}  // namespace commands
