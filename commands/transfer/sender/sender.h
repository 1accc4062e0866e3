#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "commands/transfer/sender/reconnector.h"
#include "commands/transfer/sender/sender_session.h"

namespace commands::transfer {

// The sending side of the protocol, as a state machine with no I/O. It keeps connections to the receiver open, hands
// them to a SenderSession, and decides the result.
class Sender final : public ConnectionListener, reactor::NonCopyable {
 public:
  // What the state machine works with. The references must outlive it.
  struct Dependencies {
    reactor::EventLoop& loop;
    Source& source;
    reactor::WorkExecutor& compression_executor;
    ConnectFunction connect;
    // Returns the message for a failed first connect.
    std::function<std::string(const reactor::Error&)> describe_connect_failure;
    TransferObserver observer;
  };

  // Starts to connect. `id` must be random.
  Sender(Dependencies dependencies, const SenderSettings& settings, std::uint64_t id);

  // Tells the receiver the `result`, if it needs to know, and then calls `on_closed`. Call it once.
  void close(const CommandResult& result, reactor::Task on_closed);
  TransferStatus get_status() const;

  void on_connected(Connection& connection) override;
  void on_message(Connection& connection, Message message) override;
  void on_read_complete(Connection& /*connection*/) override { update_streams(); }
  void on_writable(Connection& /*connection*/) override { update_streams(); }
  void on_invalid_input(Connection& connection, const reactor::Error& error) override;
  void on_disconnected(Connection& connection, const reactor::Error& error) override;

 private:
  // In `closing`, the result is known and the receiver has not acknowledged it.
  enum class State : std::uint8_t { running, closing, closed };
  // What a sender that fails knows about the receiver's side.
  enum class Outcome : std::uint8_t { unknown, not_committed };

  struct Stream {
    Connection* connection;
    reactor::Instant open_time;
    Heartbeat heartbeat;
    bool is_welcomed = false;
  };

  // The state at the first stream failure since the last progress.
  struct Stall {
    reactor::Instant start_time;
    std::uint64_t reconnect_count;
    std::uint64_t progress_count;
  };

  reactor::Result<> handle_message(Stream& stream, Message& message);
  reactor::Result<> handle_welcome(Stream& stream, const Welcome& welcome);
  reactor::Result<> handle_committed();
  void on_connect_failed(const reactor::Error& error);
  void check_stall();
  void on_tick();
  void update_streams();
  void remove_stream(Connection& connection);
  void start_retry_timer();
  void stop_retrying();
  void fail_transfer(const std::string& reason, Outcome outcome = Outcome::unknown);
  void send_result(Connection& connection) const;
  void finish_close();
  Stream& get_stream(const Connection& connection);

  Dependencies dependencies_;
  reactor::EventLoop& loop_;
  SenderSettings settings_;
  std::uint64_t id_;
  State state_ = State::running;
  std::vector<Stream> streams_;
  Reconnector reconnector_;
  std::optional<SenderSession> session_;
  TransferStatus status_;
  bool has_sent_hello_ = false;
  // From the failure of a stream until the next Welcome.
  bool is_reconnecting_ = false;
  std::optional<Stall> stall_;
  reactor::Error last_error_ = reactor::Error::from_errno(ETIMEDOUT);
  reactor::Duration round_trip_time_{};
  reactor::Timer tick_timer_;
  // Runs while no stream is welcomed.
  reactor::Timer retry_timer_;
  // In `closing`: null after a success.
  std::optional<std::string> abort_reason_;
  reactor::Task on_closed_;
  reactor::Timer close_timer_;
};

}  // namespace commands::transfer
