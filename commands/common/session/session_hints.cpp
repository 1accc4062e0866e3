#include "commands/common/session/session_hints.h"

#include <string_view>
#include <utility>

#include "commands/common/log/log.h"

namespace commands {
namespace {

constexpr std::size_t kMaxRequestLineBytes = 8192;

// Matches METHOD TARGET HTTP/VERSION, as in RFC 9112, section 3.
bool is_http_request_line(std::string_view line) {
  const std::size_t method_end = line.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ-");
  if (method_end == 0 || method_end == std::string_view::npos || line[method_end] != ' ') return false;
  const std::size_t target_end = line.find(' ', method_end + 1);
  return target_end != std::string_view::npos && line.substr(target_end).starts_with(" HTTP/");
}

}  // namespace

void add_stdio_hints(reactor::Channel& peer, const LocalEndpoint& local, const TerminationPolicy& policy) {
  if (local.input_state() != LocalEndpoint::InputState::open) return;
  if (policy.half_close != TerminationPolicy::HalfClose::never) peer.add_last<HttpHalfCloseHint>();
  if (local.input_kind() != reactor::StdioKind::terminal) peer.add_last<IdleInputHint>(local, policy);
}

void HttpHalfCloseHint::on_write(reactor::Payload payload) {
  if (!has_first_line_) {
    first_line_ += payload.view().substr(0, kMaxRequestLineBytes);
    has_first_line_ = first_line_.size() >= kMaxRequestLineBytes || first_line_.contains('\n');
  }
  write(std::move(payload));
}

void HttpHalfCloseHint::on_shutdown_output() {
  is_half_closed_ = true;
  shutdown_output();
}

void HttpHalfCloseHint::on_read(reactor::Payload payload) {
  remove();
  Handler::on_read(std::move(payload));
}

void HttpHalfCloseHint::on_input_closed() {
  log_hint();
  remove();
  Handler::on_input_closed();
}

void HttpHalfCloseHint::on_inactive(const reactor::Error* error) {
  if (error && error->code() == ECONNRESET) log_hint();
}

void HttpHalfCloseHint::log_hint() {
  if (!is_half_closed_ || !is_http_request_line(first_line_)) return;
  log_warning(
      "the peer closed without a reply; some HTTP servers drop a client that half-closes, so try --no-shutdown");
}

void IdlePeerHint::on_active() {
  timer_ = loop().schedule(kHintDelay, [] {
    log_warning(
        "connected, with no stdin to send, and waiting for data from the peer; "
        "use -N to send EOF, or -z to only test the port");
  });
  Handler::on_active();
}

void IdlePeerHint::on_read(reactor::Payload payload) {
  timer_.cancel();
  remove();
  Handler::on_read(std::move(payload));
}

void IdlePeerHint::on_input_closed() {
  timer_.cancel();
  Handler::on_input_closed();
}

void IdleInputHint::on_read(reactor::Payload payload) {
  // With this policy, the session stops waiting for stdin after kFirstInputTimeout.
  if (policy_.input_wait == TerminationPolicy::InputWait::until_eof_unless_idle) cancel_hint();
  Handler::on_read(std::move(payload));
}

void IdleInputHint::on_write(reactor::Payload payload) {
  cancel_hint();
  write(std::move(payload));
}

void IdleInputHint::on_input_closed() {
  timer_ = loop().schedule(kHintDelay, [this] {
    if (!channel().can_send() || local_.input_state() != LocalEndpoint::InputState::open) return;
    log_warning(
        "the peer sent EOF, but stdin is still open and has produced no data; use -d if there is nothing to send");
  });
  Handler::on_input_closed();
}

void IdleInputHint::cancel_hint() {
  timer_.cancel();
  remove();
}

}  // namespace commands
