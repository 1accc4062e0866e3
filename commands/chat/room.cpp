#include "commands/chat/room.h"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>
#include <utility>

#include "commands/chat/member.h"
#include "commands/chat/protocol.h"

namespace commands::chat {
namespace {

using namespace std::chrono_literals;
using reactor::Duration;

// A broadcast costs one send() per member, whatever its size. Delaying it by a small fraction of that cost batches
// several messages into each send().
constexpr Duration kMessageDelayPerMember = 300ns;
// Notices are delayed much longer, or N joins would cost N * N / 2 system calls.
constexpr Duration kNoticeDelayPerMember = 50us;
constexpr Duration kStallCheckInterval = 100ms;

}  // namespace

Room::Room(reactor::EventLoop& loop, const RoomLimits& limits, Transcript* transcript)
    : loop_(loop),
      history_(limits.history_count, limits.history_bytes),
      transcript_(transcript),
      departed_members_(limits.departed_bytes),
      max_private_bytes_(limits.private_bytes) {
  if (transcript_) transcript_->set_throttle_end_listener([this] { schedule_broadcast(0s); });
}

// Membership

void Room::add_member(Member& member) {
  assert(loop_.in_event_loop() && !member.member_index_);
  member.nick_ = roster_.generate_guest_nick();
  roster_.add(member.nick_, member);
  publish_notice(fmt::format("{} {}", member.nick_, kJoinedNotice));
  member.member_index_ = members_.size();
  members_.push_back(&member);
  member.send_queue_.subscribe(buffer_);
  member.send_notice(fmt::format("{} {}. Choose a name with /nick NAME, or try /help.", kGreeting, member.nick_));
  history_.replay_into(member.send_queue_);
  member.send_queue_.exempt_from_lag();
  member.flush_send_queue();
}

void Room::remove_member(Member& member, std::string_view notice_suffix) {
  if (!member.member_index_) return;
  members_.back()->member_index_ = member.member_index_;
  members_[*member.member_index_] = members_.back();
  members_.pop_back();
  member.member_index_.reset();
  member.send_queue_.unsubscribe();
  if (!member.send_queue_.empty()) departed_members_.add(member, buffer_.end());
  roster_.remove(member.nick_);
  publish_notice(fmt::format("{} {}{}", member.nick_, kLeftNotice, notice_suffix));
  if (!has_capacity()) schedule_broadcast(0s);
}

void Room::rename_member(Member& member, std::string nick) {
  assert(member.member_index_);
  roster_.remove(member.nick_);
  roster_.add(nick, member);
  publish_notice(fmt::format("{} {} {}", member.nick_, kRenamedNotice, nick));
  member.nick_ = std::move(nick);
  member.flush_send_queue();
}

void Room::on_member_closed(Member& member) {
  set_private_bytes(member, 0);
  remove_from_wait_queue(member);
  remove_member(member);
  departed_members_.remove(member);
}

// Publishing

void Room::post_message(Member& sender, std::string_view text) {
  assert(loop_.in_event_loop() && sender.member_index_);
  line_buffer_.assign("<").append(sender.nick_).append("> ");
  append_sanitized(line_buffer_, text);
  line_buffer_ += '\n';
  publish_line(line_buffer_, kMessageDelayPerMember);
  sender.send_queue_.skip_last(line_buffer_.size());
  sender.charge_quota(line_buffer_.size());
  history_.append(line_buffer_);
  reactor::Counter& history_bytes = loop_.stats().history_bytes;
  history_bytes.add(history_.size_bytes() - history_bytes.get());
}

void Room::close() {
  publish_notice("The room is closing");
  is_closed_ = true;
}

void Room::publish_notice(std::string_view notice) {
  if (!is_closed_) publish_line(fmt::format("* {}\n", notice), kNoticeDelayPerMember);
}

void Room::publish_line(std::string_view line, Duration delay_per_member) {
  buffer_.append(line);
  if (transcript_) transcript_->record_line(line);
  const bool is_batch_full = buffer_.end() - last_broadcast_end_ >= BroadcastBuffer::kBlockBytes;
  schedule_broadcast(is_batch_full ? 0s : delay_per_member * std::ssize(members_));
}

// Broadcasting

void Room::schedule_broadcast(Duration delay) {
  const reactor::Instant deadline = loop_.now() + delay;
  if (deadline >= broadcast_deadline_) return;
  broadcast_deadline_ = deadline;
  broadcast_timer_ = loop_.schedule(delay, [this] { run_broadcast(); });
}

void Room::run_broadcast() {
  if (!has_capacity()) drop_stalled_members(StallScan::over_lag_limit);
  enforce_memory_limits();

  std::size_t max_lag_bytes = 0;
  BroadcastBuffer::Position min_position = buffer_.end();
  for (Member* member : members_) {
    member->flush_send_queue();
    max_lag_bytes = std::max(max_lag_bytes, member->send_queue_.get_lag_bytes());
    min_position = std::min(min_position, member->send_queue_.position());
  }
  buffer_.discard_before(min_position);
  last_broadcast_end_ = buffer_.end();
  lag_limit_position_ = get_lag_limit_position(max_lag_bytes);
  broadcast_deadline_ = reactor::kNever;
  broadcast_timer_.cancel();

  resume_waiting_members();
  if (has_capacity()) return stall_check_timer_.cancel();
  if (stall_check_timer_) return;
  // Samples all unwritable members, not only those over the limit. Otherwise 100 members that stopped reading together
  // could each block the room for kStallTimeout in turn.
  stall_check_timer_ = loop_.schedule(
      kStallCheckInterval, [this] { drop_stalled_members(StallScan::all_unwritable); }, reactor::Repeat::fixed_delay);
}

// Back-pressure

// Returns the buffer end at which a lag of `lag_bytes` grows to kMaxLagBytes. Private text can make it negative.
std::int64_t Room::get_lag_limit_position(std::size_t lag_bytes) const {
  return static_cast<std::int64_t>(buffer_.end() + kMaxLagBytes) - static_cast<std::int64_t>(lag_bytes);
}

void Room::on_send_queue_changed(Member& member) {
  if (member.channel().is_open()) set_private_bytes(member, member.send_queue_.private_bytes());
  if (member.member_index_) {
    lag_limit_position_ = std::min(lag_limit_position_, get_lag_limit_position(member.send_queue_.get_lag_bytes()));
  }
  if ((member.member_index_ && !has_capacity()) || private_bytes_ > max_private_bytes_) schedule_broadcast(0s);
}

bool Room::can_send(const Member& member) const {
  return has_capacity(member.is_flooding_ ? 0 : kSendReserveBytes) && !(transcript_ && transcript_->is_throttling());
}

// A paused member keeps is_flooding_. Otherwise its quota would refill while it waits, and floods would consume
// kSendReserveBytes.
bool Room::try_acquire_send(Member& member) {
  const auto burst_bytes = has_capacity(kSendReserveBytes / 2) ? SendQuota::kBurstBytes : SendQuota::kReducedBurstBytes;
  member.is_flooding_ = member.quota_.is_exceeded(loop_.stats().phase_start_time(), burst_bytes);
  if (can_send(member)) return true;
  add_to_wait_queue(member);
  return false;
}

bool Room::try_acquire_join(Member& member) {
  if (has_capacity(kJoinReserveBytes)) return true;
  add_to_wait_queue(member);
  return false;
}

void Room::add_to_wait_queue(Member& member) {
  if (!member.wait_queue_position_) member.wait_queue_position_ = wait_queue_.insert(wait_queue_.end(), &member);
  schedule_broadcast(0s);
}

void Room::remove_from_wait_queue(Member& member) {
  if (member.wait_queue_position_) wait_queue_.erase(*std::exchange(member.wait_queue_position_, std::nullopt));
}

// A member that exhausts the capacity again is queued at the back, so senders are served round-robin.
void Room::resume_waiting_members() {
  for (Member* member : std::vector(wait_queue_.begin(), wait_queue_.end())) {
    if (!can_send(*member)) continue;
    remove_from_wait_queue(*member);
    member->resume_input();
  }
}

// Dropping slow members

void Room::set_private_bytes(Member& member, std::size_t byte_count) {
  if (member.private_bytes_ == byte_count) return;
  private_bytes_ += byte_count - std::exchange(member.private_bytes_, byte_count);
  if (byte_count > 0) {
    members_with_private_bytes_.insert(&member);
  } else {
    members_with_private_bytes_.erase(&member);
  }
}

void Room::enforce_memory_limits() {
  while (private_bytes_ > max_private_bytes_) {
    Member& largest = *std::ranges::max(members_with_private_bytes_, {}, &Member::private_bytes_);
    set_private_bytes(largest, 0);
    drop_member(largest);
  }
  while (Member* largest = departed_members_.take_largest_over_limit(buffer_.end())) drop_member(*largest);
}

void Room::drop_stalled_members(StallScan scan) {
  const reactor::Instant now = loop_.now();
  std::vector<Member*> stalled_members;
  for (Member* member : members_) {
    const bool is_over_limit = member->send_queue_.get_lag_bytes() >= kMaxLagBytes;
    if (member->is_writable() || !(is_over_limit || scan == StallScan::all_unwritable)) continue;
    if (member->measure_stall_duration(now) >= kStallTimeout && is_over_limit) stalled_members.push_back(member);
  }
  for (Member* member : stalled_members) drop_member(*member);
}

void Room::drop_member(Member& member) {
  remove_member(member, ": dropped for not reading");
  member.channel().fail(reactor::Error("dropped for not reading", ETIMEDOUT));
}

}  // namespace commands::chat
