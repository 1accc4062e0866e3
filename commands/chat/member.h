#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <string>

#include "commands/chat/member_send_queue.h"
#include "commands/chat/protocol.h"
#include "commands/chat/room.h"
#include "commands/chat/send_quota.h"
#include "reactor/handlers/line_decoder.h"

namespace commands::chat {

// The server's handler for one client: executes its requests, and writes its send queue while the channel is writable.
class Member final : public reactor::Handler {
 public:
  // Adds a LineDecoder and a Member to the pipeline.
  static void add_to(reactor::Channel& channel, Room& room);

  Member(Room& room, reactor::LineDecoder& decoder) : room_(room), decoder_(decoder) {}

  std::size_t get_queued_bytes() const { return send_queue_.size(); }

 private:
  friend class Room;

  // Only moves forward, and may skip states.
  enum class State : std::uint8_t {
    connecting,  // Before on_active(), such as during the TLS handshake.
    joining,     // Waits until the room has capacity.
    joined,
    draining,  // The server is shutting down. Waits until the client has acknowledged all output.
    leaving,   // Flushes the send queue, then closes.
    closed,
  };

  void on_active() override;
  void on_read(reactor::Payload line) override;
  void on_input_closed() override { leave_room(State::leaving); }
  void on_writability_changed() override;
  void on_delivered() override;
  void on_loop_shutdown() override;
  void on_inactive(const reactor::Error* error) override;

  // The decoder's emit condition. False pauses the input until resume_input().
  bool try_accept_line();
  void resume_input();
  void leave_room(State next_state);

  void handle_command(const Request& request);
  void change_nick(const Request& request);
  void send_private_message(const Request& request);
  void charge_quota(std::size_t byte_count) { quota_.charge(byte_count, loop().stats().phase_start_time()); }

  void send_notice(std::string_view notice);
  void send_private_lines(reactor::Slice lines);
  void flush_send_queue();
  // Returns the time since a call first saw the current count of acknowledged bytes.
  reactor::Duration measure_stall_duration(reactor::Instant now);

  Room& room_;
  reactor::LineDecoder& decoder_;
  State state_ = State::connecting;
  // A line arrived after the room had closed.
  bool has_unposted_lines_ = false;
  // The quota was exceeded when the last line was checked.
  bool is_flooding_ = false;
  SendQuota quota_;
  // This member's part of Room::private_bytes_.
  std::size_t private_bytes_ = 0;
  std::string nick_;
  MemberSendQueue send_queue_;
  // Its entries in Room::members_ and Room::wait_queue_, for removal in constant time.
  std::optional<std::size_t> member_index_;
  std::optional<std::list<Member*>::iterator> wait_queue_position_;
  std::optional<std::uint64_t> acknowledged_bytes_;
  reactor::Instant last_progress_time_;
};

}  // namespace commands::chat
