#include "commands/chat/member.h"

#include <fmt/core.h>

#include <cassert>
#include <utility>

#include "reactor/base/lifecycle.h"

namespace commands::chat {
namespace {

using reactor::advance_state;
using reactor::CloseMode;
using reactor::Slice;

constexpr std::string_view kHelpText =
    "* /nick NAME      change your name\n"
    "* /who            list who is here\n"
    "* /msg NICK TEXT  send a private message\n"
    "* /help           show this list\n"
    "* /quit           leave\n"
    "* //TEXT          post /TEXT\n";

}  // namespace

void Member::add_to(reactor::Channel& channel, Room& room) {
  auto& decoder = channel.add_last<reactor::LineDecoder>(kMaxLineBytes, nullptr);
  Member& member = channel.add_last<Member>(room, decoder);
  decoder.set_emit_condition([&member] { return member.try_accept_line(); });
  decoder.set_too_long_listener([&member] {
    if (member.state_ != State::joined) return;
    member.send_notice("Your line is too long and was not sent: the limit is 8 KiB");
  });
}

// Lifecycle

void Member::on_active() {
  advance_state(state_, State::joining);
  resume_input();
}

void Member::resume_input() {
  if (state_ == State::joining && room_.try_acquire_join(*this)) {
    advance_state(state_, State::joined);
    room_.add_member(*this);
  }
  decoder_.resume();
}

bool Member::try_accept_line() {
  if (state_ == State::draining) has_unposted_lines_ = true;
  return state_ > State::joined || (state_ == State::joined && room_.try_acquire_send(*this));
}

void Member::leave_room(State next_state) {
  assert(next_state == State::draining || next_state == State::leaving);
  if (state_ > State::joined) return;
  advance_state(state_, next_state);
  // In State::draining, --drain is the timeout.
  if (next_state == State::leaving) channel().set_stall_timeout(Room::kStallTimeout);
  room_.remove_from_wait_queue(*this);
  room_.remove_member(*this);
  flush_send_queue();
}

void Member::on_loop_shutdown() {
  if (state_ == State::connecting) return Handler::on_loop_shutdown();
  room_.close();
  leave_room(State::draining);
  decoder_.resume();
}

// Resets if any input was not posted, because a normal close tells a script that all its lines were.
void Member::on_delivered() {
  if (state_ != State::draining || !send_queue_.empty()) return;
  if (has_unposted_lines_ || !decoder_.partial_line().empty()) return close(CloseMode::flush_then_reset);
  if (channel().has_input()) return channel().request_delivery_event();
  advance_state(state_, State::leaving);
  flush_send_queue();
}

void Member::on_inactive(const reactor::Error* /*error*/) {
  state_ = State::closed;
  room_.on_member_closed(*this);
}

// Requests

void Member::on_read(reactor::Payload line) {
  if (state_ != State::joined) return;
  const Request request = Request::parse(strip_line_ending(line.view()));
  if (!request.command.empty()) return handle_command(request);
  if (!request.text.empty()) room_.post_message(*this, request.text);
}

// Replies and notices are charged to the quota of the member that caused them.
void Member::handle_command(const Request& request) {
  const std::string& command = request.command;
  charge_quota(kHelpText.size() + request.text.size());
  if (!request.is_known_command()) {
    return send_notice(
        fmt::format("Unknown command {}: try /help, or start with // to post it as text", quote_excerpt(command)));
  }
  if (command == "/nick") return change_nick(request);
  if (command == "/msg") return send_private_message(request);
  if (command == "/help") return send_private_lines(Slice::copy_of(kHelpText));
  if (command == "/quit") return leave_room(State::leaving);
  assert(command == "/who");
  for (const Slice& line : room_.roster().get_who_reply()) {
    charge_quota(line.size());
    send_private_lines(line.share());
  }
}

void Member::change_nick(const Request& request) {
  const std::string_view nick = request.get_nick();
  if (!is_valid_nick(nick)) return send_notice(fmt::format("{}: {}", request.format_rejection(), kNickRule));
  if (nick == nick_) return send_notice("You are already " + nick_);
  const Member* owner = room_.roster().find(nick);
  if (owner && owner != this)
    return send_notice(fmt::format("{}; you are still {}", request.format_rejection(), nick_));
  room_.rename_member(*this, std::string(nick));
}

void Member::send_private_message(const Request& request) {
  std::string_view text = request.text;
  Member* recipient = room_.roster().find(take_token(text));
  if (text.empty()) return send_notice(request.format_rejection());
  if (!recipient) return send_notice(request.format_rejection() + "; see /who");
  std::string line = fmt::format("[{}] ", nick_);
  append_sanitized(line, text);
  recipient->send_private_lines(Slice::copy_of(line + '\n'));
}

// Output

void Member::send_notice(std::string_view notice) { send_private_lines(Slice::copy_of(fmt::format("* {}\n", notice))); }

void Member::send_private_lines(Slice lines) {
  send_queue_.push_private(std::move(lines));
  flush_send_queue();
}

void Member::on_writability_changed() {
  if (is_writable()) flush_send_queue();
}

void Member::flush_send_queue() {
  channel().run_guarded([this] {
    while (!send_queue_.empty() && is_writable()) write(send_queue_.pop_slice());
    room_.on_send_queue_changed(*this);
    if (!send_queue_.empty()) return;
    if (state_ == State::draining) return channel().request_delivery_event();
    if (state_ != State::leaving) return;
    advance_state(state_, State::closed);
    close(CloseMode::flush);
  });
}

// Progress is measured in acknowledged bytes, because a large socket buffer stays unwritable for long periods even
// while a slow reader drains it.
reactor::Duration Member::measure_stall_duration(reactor::Instant now) {
  const std::uint64_t acknowledged_bytes = channel().get_stats().get_acknowledged_bytes();
  if (std::exchange(acknowledged_bytes_, acknowledged_bytes) != acknowledged_bytes) last_progress_time_ = now;
  return now - last_progress_time_;
}

}  // namespace commands::chat
