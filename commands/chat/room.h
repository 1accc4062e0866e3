#pragma once

#include <cstdint>
#include <list>
#include <set>
#include <string>
#include <vector>

#include "commands/chat/broadcast_buffer.h"
#include "commands/chat/departed_members.h"
#include "commands/chat/history.h"
#include "commands/chat/room_limits.h"
#include "commands/chat/roster.h"
#include "commands/chat/transcript.h"
#include "reactor/loop/event_loop.h"

namespace commands::chat {

// Appends all public lines to one BroadcastBuffer, which gives them a total order, and flushes them to the members in
// batches. Applies back-pressure to flooding members while any member lags. A room and its members share one loop.
class Room : reactor::NonCopyable {
 public:
  // While a member lags by this much, members that exceed their SendQuota are paused.
  static constexpr std::size_t kMaxLagBytes = 4U << 20;
  // A member that lags by kMaxLagBytes, or is leaving, is reset if it acknowledges nothing for this long.
  static constexpr reactor::Duration kStallTimeout = std::chrono::seconds(2);

  // `transcript` may be null.
  Room(reactor::EventLoop& loop, const RoomLimits& limits, Transcript* transcript);

  // On false, the member is in the wait queue, and gets resume_input() when it should retry.
  bool try_acquire_send(Member& member);
  bool try_acquire_join(Member& member);
  void remove_from_wait_queue(Member& member);

  void add_member(Member& member);
  // `notice_suffix` follows "NICK left". Does nothing if the member is not in the room.
  void remove_member(Member& member, std::string_view notice_suffix = {});
  void rename_member(Member& member, std::string nick);
  void post_message(Member& sender, std::string_view text);
  // Announces the shutdown, once. Later notices are suppressed.
  void close();

  // The member's send queue has gained private text, or has shrunk.
  void on_send_queue_changed(Member& member);
  void on_member_closed(Member& member);

  Roster& roster() { return roster_; }

 private:
  // The lag allowed beyond kMaxLagBytes before members within their quota are paused, and before joins are.
  static constexpr std::size_t kSendReserveBytes = 12U << 20;
  static constexpr std::size_t kJoinReserveBytes = kSendReserveBytes + (1U << 20);

  // Which unwritable members drop_stalled_members() samples. It drops only those that lag by kMaxLagBytes.
  enum class StallScan : std::uint8_t { over_lag_limit, all_unwritable };

  void publish_notice(std::string_view notice);
  void publish_line(std::string_view line, reactor::Duration delay_per_member);
  void schedule_broadcast(reactor::Duration delay);
  void run_broadcast();

  // True if every member is known to lag by less than kMaxLagBytes + `reserve_bytes`.
  bool has_capacity(std::size_t reserve_bytes = 0) const {
    return static_cast<std::int64_t>(buffer_.end() - reserve_bytes) < lag_limit_position_;
  }
  std::int64_t get_lag_limit_position(std::size_t lag_bytes) const;
  bool can_send(const Member& member) const;
  void add_to_wait_queue(Member& member);
  void resume_waiting_members();

  void set_private_bytes(Member& member, std::size_t byte_count);
  void enforce_memory_limits();
  void drop_stalled_members(StallScan scan);
  void drop_member(Member& member);

  reactor::EventLoop& loop_;
  BroadcastBuffer buffer_;
  History history_;
  Transcript* transcript_;
  Roster roster_;
  std::vector<Member*> members_;
  std::list<Member*> wait_queue_;
  DepartedMembers departed_members_;
  // Includes members that are leaving.
  std::set<Member*> members_with_private_bytes_;
  std::size_t private_bytes_ = 0;
  std::size_t max_private_bytes_;
  // When buffer_.end() reaches this position, a member may lag by kMaxLagBytes. run_broadcast() recomputes it.
  std::int64_t lag_limit_position_ = kMaxLagBytes;
  BroadcastBuffer::Position last_broadcast_end_ = 0;
  reactor::Timer broadcast_timer_;
  reactor::Instant broadcast_deadline_ = reactor::kNever;
  reactor::Timer stall_check_timer_;
  // Reused by post_message() to avoid an allocation per line.
  std::string line_buffer_;
  bool is_closed_ = false;
};

}  // namespace commands::chat
