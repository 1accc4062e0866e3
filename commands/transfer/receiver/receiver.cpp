#include "commands/transfer/receiver/receiver.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "commands/common/text/format.h"
#include "reactor/base/lifecycle.h"

namespace commands::transfer {

using reactor::Error;
using StreamState = StreamAssembler::State;

// Session IDs count up from `id`, and must not wrap around to 0.
Receiver::Receiver(Dependencies dependencies, const TransferSettings& settings, std::uint64_t id)
    : dependencies_(std::move(dependencies)),
      loop_(dependencies_.loop),
      settings_(settings),
      next_session_id_(id / 2 + 1) {}

TransferStatus Receiver::get_status() const {
  TransferStatus status = status_;
  if (session_) session_->fill_status(status);
  return status;
}

// Connections

void Receiver::on_connected(Connection& connection) {
  if (state_ == State::closed) return connection.reset();
  if (clients_.size() == kMaxConnectionCount) {
    const auto get_input_time = [](const Client& client) { return client.heartbeat.last_input_time(); };
    reset_connection(*std::ranges::min(clients_, {}, get_input_time).connection, Error("too many connections"));
  }
  clients_.push_back({&connection, Heartbeat(loop_.now())});
  if (!tick_timer_) tick_timer_ = loop_.schedule(kTickInterval, [this] { on_tick(); }, reactor::Repeat::fixed_delay);
}

void Receiver::on_disconnected(Connection& connection, const Error& error) {
  const bool was_in_session = is_in_session(connection);
  remove_client(connection);
  // The sender exits as soon as it has the Abort, and its Close may be lost behind unsent data.
  if (state_ == State::closing && clients_.empty()) return finish_close();
  if (state_ != State::running || !was_in_session || session_->get_connection_count() > 0) return;
  dependencies_.observer.on_event(fmt::format("The last connection failed: {}; waiting for the sender", error.what()));
  start_retry_timer();
}

void Receiver::reset_connection(Connection& connection, const Error& error) {
  connection.reset();
  on_disconnected(connection, error);
}

void Receiver::reject_connection(Connection& connection, const std::string& reason) {
  dependencies_.observer.on_warning(fmt::format("rejected {}: {}", connection.get_peer_name(), reason));
  connection.close();
  remove_client(connection);
}

void Receiver::remove_client(const Connection& connection) {
  std::erase_if(clients_, [&](const Client& client) { return client.connection == &connection; });
  if (session_) session_->remove_connection(connection);
  if (clients_.empty()) tick_timer_.cancel();
}

void Receiver::on_tick() {
  std::vector<Connection*> silent_connections;
  for (auto& [connection, heartbeat] : clients_) {
    if (!heartbeat.check_input(*connection, loop_.now())) silent_connections.push_back(connection);
    if (is_in_session(*connection)) session_->send_ack(*connection, heartbeat.take_keep_alive(loop_.now()));
  }
  for (Connection* connection : silent_connections) reset_connection(*connection, make_silence_error());
}

// Messages

void Receiver::on_message(Connection& connection, Message message) {
  const auto* hello = std::get_if<Hello>(&message);
  if (state_ == State::running && is_in_session(connection))
    return handle_session_message(connection, std::move(message));
  if (state_ == State::running) {
    return hello ? handle_hello(connection, *hello)
                 : reject_connection(connection, make_unexpected_message_error(message).what());
  }
  if (state_ != State::closing) return;
  if (hello && !session_) connection.send(Abort{abort_reason_});
  if (std::holds_alternative<Close>(message) || std::holds_alternative<Abort>(message)) finish_close();
}

void Receiver::on_read_complete(Connection& connection) {
  if (is_in_session(connection)) session_->send_ack(connection);
}

void Receiver::handle_hello(Connection& connection, const Hello& hello) {
  if (const std::optional<std::string> reason = find_refusal_reason(hello)) {
    connection.send(Refusal{*reason});
    return reject_connection(connection, *reason);
  }
  if (!session_ || session_->sender_id() != hello.sender_id) {
    status_ = {.start_time = loop_.now()};
    if (hello.file_bytes != Hello::kNotRegularFile) status_.total_bytes = hello.file_bytes;
    session_.emplace(dependencies_.sink, dependencies_.decompression_executor,
                     static_cast<ReceiverSession::Listener&>(*this), settings_, hello, next_session_id_++);
  }
  if (session_->get_connection_count() == 0) {
    dependencies_.observer.on_event("Connection received on " + connection.get_peer_name());
  }
  status_.reconnect_count = std::max(status_.reconnect_count, hello.reconnect_count);
  retry_timer_.cancel();
  session_->add_connection(connection);
}

std::optional<std::string> Receiver::find_refusal_reason(const Hello& hello) const {
  const bool is_same_sender = session_ && session_->sender_id() == hello.sender_id;
  if (hello.buffer_bytes == 0) return "its buffer has 0 bytes";
  if (hello.session_id != 0 && !(is_same_sender && hello.session_id == session_->id())) {
    return "its transfer began with another receiver process, or another sender has replaced it";
  }
  if (!session_ || is_same_sender) return std::nullopt;
  const bool is_replaceable = dependencies_.sink.get_stored_bytes() && session_->get_connection_count() == 0 &&
                              !has_reached(StreamState::verified);
  if (is_replaceable) return std::nullopt;
  return has_reached(StreamState::committed) ? "another sender's transfer is complete"
                                             : "another sender's transfer is in progress";
}

void Receiver::handle_session_message(Connection& connection, Message message) {
  if (const auto* abort = std::get_if<Abort>(&message)) return handle_abort(connection, *abort);
  if (std::holds_alternative<Close>(message) && has_reached(StreamState::committed)) {
    connection.send(Close{});
    return complete_transfer(CommandResult::make_success());
  }
  // The sender sends a chunk again if its connection fails before the Ack.
  if (const auto* chunk = std::get_if<Chunk>(&message); chunk && !session_->has_space_for(*chunk)) {
    return reset_connection(connection, Error("too many chunks are out of order"));
  }
  if (const auto result = session_->handle_message(connection, std::move(message)); !result) {
    on_stream_error(result.error());
  }
}

void Receiver::handle_abort(Connection& connection, const Abort& abort) {
  connection.send(Close{});
  has_sender_aborted_ = true;
  if (has_reached(StreamState::committed)) return on_committed();
  if (has_reached(StreamState::committing)) return;
  complete_transfer(CommandResult::make_transfer_error(
      fmt::format("the sender failed: {}; {} bytes were written", abort.reason, get_status().written_bytes)));
}

void Receiver::on_invalid_input(Connection& connection, const Error& error) {
  if (!is_in_session(connection)) return reject_connection(connection, error.what());
  on_stream_error(error);
}

// Results

// Once the commit has begun, the data is known to be right, and the result depends only on the sink.
void Receiver::on_stream_error(const Error& error) {
  if (has_reached(StreamState::committing)) return;
  dependencies_.observer.on_complete(
      CommandResult::make_transfer_error(error.with_context("invalid data from the sender").what()));
}

void Receiver::on_committed() {
  if (state_ == State::closing) return finish_close();
  if (has_sender_aborted_) return complete_transfer(CommandResult::make_success());
  if (session_->get_connection_count() == 0) start_retry_timer();
}

void Receiver::start_retry_timer() {
  retry_timer_ = loop_.schedule(settings_.retry_timeout, [this] { stop_retrying(); });
}

void Receiver::stop_retrying() {
  if (has_reached(StreamState::committed)) return complete_transfer(CommandResult::make_success());
  // A verified stream needs no sender. on_committed() starts the timer again.
  if (has_reached(StreamState::verified)) return;
  complete_transfer(CommandResult::make_transfer_error(
      fmt::format("no connection from the sender for {} (--retry); {} bytes were written",
                  format_duration(settings_.retry_timeout), get_status().written_bytes)));
}

// Ends a transfer about which the sender need not be told.
void Receiver::complete_transfer(CommandResult result) {
  finish_close();
  dependencies_.observer.on_complete(std::move(result));
}

void Receiver::close(const CommandResult& result, reactor::Task on_closed) {
  on_closed_ = std::move(on_closed);
  if (!session_ || has_reached(StreamState::committed)) return finish_close();
  reactor::advance_state(state_, State::closing);
  abort_reason_ = describe_failure(result);
  close_timer_ = loop_.schedule(kCloseTimeout, [this] { finish_close(); });
  retry_timer_.cancel();
  // A signal cannot stop the commit, so the sender gets its result.
  if (result.signal != 0 && has_reached(StreamState::committing)) return;
  for (const Client& client : clients_) {
    if (is_in_session(*client.connection)) client.connection->send(Abort{abort_reason_});
  }
  end_session();
}

// Destroying the session cancels its next step, so a failed transfer is never committed.
void Receiver::end_session() {
  status_ = get_status();
  session_.reset();
  retry_timer_.cancel();
}

void Receiver::finish_close() {
  if (on_closed_ && has_reached(StreamState::committed)) {
    dependencies_.observer.on_warning("the stream was verified and committed before the receiver was stopped");
  }
  state_ = State::closed;
  end_session();
  tick_timer_.cancel();
  close_timer_.cancel();
  if (on_closed_) std::exchange(on_closed_, nullptr)();
}

}  // namespace commands::transfer
