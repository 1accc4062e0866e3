#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "commands/transfer/receiver/receiver_session.h"

namespace commands::transfer {

// The receiving side of the protocol, as a state machine with no I/O. It admits the connections of one sender to a
// ReceiverSession, and decides the result.
class Receiver final : public ConnectionListener, ReceiverSession::Listener, reactor::NonCopyable {
 public:
  // A sender's streams, and as many that have failed unnoticed. Past it, the one that is silent longest is reset.
  static constexpr std::size_t kMaxConnectionCount = 2 * kMaxStreamCount + 1;

  // What the state machine works with. The references must outlive it.
  struct Dependencies {
    reactor::EventLoop& loop;
    Sink& sink;
    reactor::WorkExecutor& decompression_executor;
    TransferObserver observer;
  };

  // `id` must be random.
  Receiver(Dependencies dependencies, const TransferSettings& settings, std::uint64_t id);

  // Tells the sender about a failed `result`, if it needs to know, and then calls `on_closed`. Call it once.
  void close(const CommandResult& result, reactor::Task on_closed);
  TransferStatus get_status() const;

  void on_connected(Connection& connection) override;
  void on_message(Connection& connection, Message message) override;
  void on_read_complete(Connection& connection) override;
  void on_invalid_input(Connection& connection, const reactor::Error& error) override;
  void on_disconnected(Connection& connection, const reactor::Error& error) override;

 private:
  // In `closing`, the receiver has failed and the sender has not acknowledged that.
  enum class State : std::uint8_t { running, closing, closed };

  struct Client {
    Connection* connection;
    Heartbeat heartbeat;
  };

  void handle_hello(Connection& connection, const Hello& hello);
  std::optional<std::string> find_refusal_reason(const Hello& hello) const;
  void handle_session_message(Connection& connection, Message message);
  void handle_abort(Connection& connection, const Abort& abort);
  void on_committed() override;
  void on_stream_error(const reactor::Error& error) override;
  void on_tick();
  void reset_connection(Connection& connection, const reactor::Error& error);
  void reject_connection(Connection& connection, const std::string& reason);
  void remove_client(const Connection& connection);
  void start_retry_timer();
  void stop_retrying();
  void complete_transfer(CommandResult result);
  void end_session();
  void finish_close();
  bool is_in_session(const Connection& connection) const { return session_ && session_->has_connection(connection); }
  bool has_reached(StreamAssembler::State state) const { return session_ && session_->get_state() >= state; }

  Dependencies dependencies_;
  reactor::EventLoop& loop_;
  TransferSettings settings_;
  std::uint64_t next_session_id_;
  State state_ = State::running;
  std::vector<Client> clients_;
  std::optional<ReceiverSession> session_;
  TransferStatus status_;
  // A sender that has aborted during the commit will not acknowledge it.
  bool has_sender_aborted_ = false;
  // Runs while there are clients.
  reactor::Timer tick_timer_;
  // Runs while the session has no connection.
  reactor::Timer retry_timer_;
  std::string abort_reason_;
  reactor::Task on_closed_;
  reactor::Timer close_timer_;
};

}  // namespace commands::transfer
