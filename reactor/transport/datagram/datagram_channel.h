#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "reactor/channel/channel.h"
#include "reactor/loop/fd_watcher.h"
#include "reactor/transport/datagram/datagram_queue.h"
#include "reactor/transport/datagram/datagram_socket.h"

namespace reactor {

// A channel over UDP or Unix datagram sockets. Each read is one Datagram, and each write sends one: to its reply
// address if it has one, or else to the latest sender (server) or the peer (client).
//
// A server's channel spans all its sockets, and becomes active at its first datagram. A reply (a write with a reply
// address) that cannot be sent is dropped and counted. If any other datagram is dropped, the close reports an error.
class DatagramChannel final : public Channel {
 public:
  // Returns whether to accept datagrams from `sender` on the socket bound to `local`.
  using SenderFilter = std::function<bool(const SocketAddress& sender, const SocketAddress& local)>;
  // Opens a socket that is connected to the address.
  using SocketFactory = std::function<UniqueFd(const SocketAddress&)>;

  static std::unique_ptr<DatagramChannel> make_server(EventLoop& loop, std::vector<BoundSocket> sockets,
                                                      SenderFilter filter);
  // If an address refuses, the channel fails over to the next, and resends its datagrams there.
  static std::unique_ptr<DatagramChannel> make_client(EventLoop& loop, std::vector<SocketAddress> addresses,
                                                      SocketFactory socket_factory);
  explicit DatagramChannel(EventLoop& loop) : Channel(loop) {}

  void request_delivery_event() override;
  Delivery get_delivery() const override { return queue_.empty() ? Delivery::complete : Delivery::pending; }
  bool has_input() const override;
  bool can_send() const override { return is_open() && !is_closing(); }
  std::optional<ConnectionSnapshot> take_connection_snapshot() const override {
    return ConnectionSnapshot{peer_address(), open_time(), get_stats()};
  }
  ChannelStats get_stats() const override { return {bytes_in_, bytes_out_, queue_.size_bytes()}; }
  SocketAddress peer_address() const override;

 private:
  // A client's state while it can still switch addresses. Failover ends at the first reply, kWindow after the first
  // send, or when `sent` exceeds its limits. A later refusal fails the channel.
  struct FailoverState {
    static constexpr Duration kWindow = std::chrono::seconds(2);
    static constexpr std::size_t kMaxResendDatagrams = 16384;
    static constexpr std::size_t kMaxResendBytes = 4U << 20;

    // Those that have not been tried.
    std::vector<SocketAddress> addresses;
    SocketFactory socket_factory;
    // What was sent to the current address, to be resent to the next.
    DatagramQueue sent;
    Instant deadline = kNever;
  };

  void start() override;
  void update_interest() override;
  void before_close() override;

  void handle_read(DatagramSocket& socket);
  void deliver_datagram(Datagram datagram, const DatagramSocket& socket);
  void update_drop_count();
  void schedule_drop_check();

  void do_write(Payload payload) override;
  void do_close(CloseMode mode, Duration stall_timeout) override;
  void restart_stall_timer();
  void schedule_flush();
  void flush();
  void send_queued_datagrams();
  bool schedule_send_retry();
  void drop_first_datagram(int error);
  void enqueue(Datagram datagram);
  std::size_t dequeue(std::size_t datagram_count);

  void connect_next_address();
  void retain_for_failover(std::span<const Datagram> sent);
  void handle_peer_error(int error);
  bool is_client() const { return peer_.has_value(); }
  bool is_closing() const { return close_mode_.has_value(); }

  std::vector<DatagramSocket> sockets_;
  std::list<FdWatcher> watchers_;
  SenderFilter filter_;
  // Set only on a client.
  std::optional<SocketAddress> peer_;
  std::optional<FailoverState> failover_;
  // The destination of a write without a reply address. Empty on a connected socket.
  Slice default_reply_address_;
  std::vector<Datagram> received_batch_;
  DatagramQueue queue_;
  std::uint64_t bytes_in_ = 0;
  std::uint64_t bytes_out_ = 0;
  std::optional<Error> first_send_error_;
  // Whether the latest write had a reply address.
  bool is_writing_replies_ = false;
  // Whether on_active() has fired. A server can start to close before that.
  bool is_active_ = false;
  bool is_flush_scheduled_ = false;
  bool is_delivery_event_requested_ = false;
  // Set once the channel is closing.
  std::optional<CloseMode> close_mode_;
  Duration stall_timeout_ = kForever;
  Timer stall_timer_;
  int send_retry_count_ = 0;
  Timer send_retry_timer_;
  Timer drop_check_timer_;
};

}  // namespace reactor
