#pragma once

#include <string>

#include "commands/common/session/local_endpoint.h"
#include "commands/common/session/termination.h"

// Handlers that log why a session is waiting, or closed without a reply. They do not affect termination. Add them to
// the pipeline before the Session.
namespace commands {

inline constexpr reactor::Duration kHintDelay = std::chrono::seconds(2);

// Suggests --no-shutdown if an HTTP request was followed by a half-close and got no reply.
class HttpHalfCloseHint final : public reactor::Handler {
  reactor::ReadMode get_read_mode() const override { return reactor::ReadMode::discard; }
  bool inspects_writes() const override { return !has_first_line_; }
  void on_read(reactor::Payload payload) override;
  void on_input_closed() override;
  void on_inactive(const reactor::Error* error) override;
  void on_write(reactor::Payload payload) override;
  void on_shutdown_output() override;
  void log_hint();

  std::string first_line_;
  bool has_first_line_ = false;
  bool is_half_closed_ = false;
};

// Suggests -N and -z if there is no stdin and the peer sends nothing for kHintDelay.
class IdlePeerHint final : public reactor::Handler {
  reactor::ReadMode get_read_mode() const override { return reactor::ReadMode::discard; }
  void on_active() override;
  void on_read(reactor::Payload payload) override;
  void on_input_closed() override;

  reactor::Timer timer_;
};

// Suggests -d if stdin is open and has produced nothing, kHintDelay after the peer's EOF.
class IdleInputHint final : public reactor::Handler {
 public:
  IdleInputHint(const LocalEndpoint& local, const TerminationPolicy& policy) : local_(local), policy_(policy) {}

 private:
  reactor::ReadMode get_read_mode() const override { return reactor::ReadMode::discard; }
  void on_read(reactor::Payload payload) override;
  void on_input_closed() override;
  void on_write(reactor::Payload payload) override;
  void cancel_hint();

  const LocalEndpoint& local_;
  TerminationPolicy policy_;
  reactor::Timer timer_;
};

// Adds the hints that apply to a session on stdin and stdout.
void add_stdio_hints(reactor::Channel& peer, const LocalEndpoint& local, const TerminationPolicy& policy);

}  // namespace commands
