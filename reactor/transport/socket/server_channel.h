#pragma once

#include "reactor/channel/selectable_channel.h"
#include "reactor/transport/socket/bound_socket.h"

namespace reactor {

// A listening socket. Its pipeline gets on_accept() in place of on_read().
class ServerChannel final : public SelectableChannel {
 public:
  static constexpr int kMaxAcceptsPerTurn = 64;
  static constexpr Duration kAcceptRetryDelay = std::chrono::milliseconds(50);

  // It accepts a connection only if it can reserve `reserved_fd_count` more descriptors for it.
  ServerChannel(EventLoop& loop, BoundSocket bound, std::size_t reserved_fd_count = 0)
      : SelectableChannel(loop), bound_(std::move(bound)), reserved_fd_count_(reserved_fd_count) {}

  bool has_input() const override { return is_readable(fd()); }
  // While `is_accepting` is false, clients wait in the backlog.
  void set_accepting(bool is_accepting);
  // Accepts up to kMaxAcceptsPerTurn connections now, even during kAcceptRetryDelay.
  void accept_batch();

 private:
  int fd() const override { return bound_.socket.get(); }
  void start() override;
  void on_ready(Events /*events*/) override { accept_batch(); }
  void update_interest() override { watch(can_accept() && !retry_timer_ ? kReadable : 0); }
  // Returns false if the backlog is empty, or after an error that a retry would repeat.
  bool accept_connection();
  bool can_accept() const { return is_accepting_ && !is_read_paused(); }
  void handle_accept_error(const Error& error);

  BoundSocket bound_;
  std::size_t reserved_fd_count_;
  bool is_accepting_ = true;
  Timer retry_timer_;
};

}  // namespace reactor
