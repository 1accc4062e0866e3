#include "commands/transfer/sender/sender.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "commands/common/text/format.h"
#include "reactor/base/lifecycle.h"

namespace commands::transfer {
namespace {

using reactor::advance_state;
using reactor::Error;
using reactor::Result;

// A new connection needs three round trips to deliver an Abort and get the answer.
constexpr int kRoundTripsToClose = 4;
// A transfer is stalled once this many reconnects in a row have delivered no chunk, for at least --retry.
constexpr std::uint64_t kMinStalledReconnectCount = 3;

// Whether the error of a first connect is a mistake, and not a receiver or a network that is not up yet.
bool is_permanent(const Error& error) {
  constexpr std::array<int, 9> kCodes{reactor::kLookupForbidden,
                                      reactor::kInvalidSource,
                                      reactor::kProxyAuthFailed,
                                      reactor::kPeerNotTls,
                                      reactor::kTlsAlertReceived,
                                      reactor::kPskRejected,
                                      EACCES,
                                      EPROTOTYPE,
                                      ENOTDIR};
  return std::ranges::contains(kCodes, error.code());
}

}  // namespace

Sender::Sender(Dependencies dependencies, const SenderSettings& settings, std::uint64_t id)
    : dependencies_(std::move(dependencies)),
      loop_(dependencies_.loop),
      settings_(settings),
      id_(id),
      reconnector_(loop_, dependencies_.connect, [this](const Error& error) { on_connect_failed(error); }),
      status_{.total_bytes = dependencies_.source.get_file_bytes()},
      tick_timer_(loop_.schedule(kTickInterval, [this] { on_tick(); }, reactor::Repeat::fixed_delay)) {
  // Without retries, the first attempt decides.
  if (settings.retry_timeout > reactor::Duration::zero()) start_retry_timer();
  update_streams();
}

TransferStatus Sender::get_status() const {
  TransferStatus status = status_;
  status.stream_count = static_cast<std::size_t>(std::ranges::count(streams_, true, &Stream::is_welcomed));
  if (session_) session_->fill_status(status);
  return status;
}

// Connections

void Sender::on_connected(Connection& connection) {
  if (state_ == State::closed) return connection.reset();
  streams_.push_back({&connection, loop_.now(), Heartbeat(loop_.now())});
  connection.send(Hello{id_, session_ ? session_->id() : 0, settings_.buffer_bytes,
                        status_.total_bytes.value_or(Hello::kNotRegularFile), status_.reconnect_count});
  has_sent_hello_ = true;
  if (state_ == State::closing) send_result(connection);
  // Data follows the Hello without waiting for the Welcome. Another receiver would refuse it.
  if (session_) session_->add_connection(connection);
  update_streams();
}

void Sender::on_connect_failed(const Error& error) {
  last_error_ = error;
  if (streams_.empty() && state_ == State::closing) return finish_close();
  if (streams_.empty() && state_ == State::running) {
    if (session_ && error.code() == reactor::kPskRejected)
      return fail_transfer("a receiver with another key has answered");
    const bool is_final_lookup_error = error.code() == reactor::kUnknownHost && !settings_.retries_unknown_host;
    if (!session_ && (is_permanent(error) || is_final_lookup_error || !retry_timer_)) return stop_retrying();
  }
  update_streams();
}

void Sender::on_disconnected(Connection& connection, const Error& error) {
  const bool was_welcomed = get_stream(connection).is_welcomed;
  remove_stream(connection);
  if (!was_welcomed) {
    reconnector_.record_failure();
    return on_connect_failed(error);
  }
  last_error_ = error;
  if (state_ == State::running) {
    if (!std::exchange(is_reconnecting_, true)) {
      ++status_.reconnect_count;
      dependencies_.observer.on_event(fmt::format("A connection failed: {}; reconnecting", error.what()));
    }
    if (get_status().stream_count == 0) start_retry_timer();
    check_stall();
  }
  update_streams();
}

// A path that passes handshakes but not data, such as one with a wrong MTU, would otherwise be retried forever.
void Sender::check_stall() {
  if (!session_->has_unsent_data()) return;
  const std::uint64_t progress = session_->get_progress_count();
  if (!stall_ || stall_->progress_count != progress) {
    stall_ = {loop_.now(), status_.reconnect_count, progress};
    return;
  }
  const std::uint64_t reconnect_count = status_.reconnect_count - stall_->reconnect_count;
  const reactor::Duration duration = loop_.now() - stall_->start_time;
  if (reconnect_count < kMinStalledReconnectCount || duration < std::max(settings_.retry_timeout, kSilenceTimeout))
    return;
  dependencies_.observer.on_complete(CommandResult::make_transfer_error(
      fmt::format("no data was delivered in {} and {} reconnects (--retry): {}; {} bytes were confirmed",
                  format_duration(duration), reconnect_count, last_error_.what(), get_status().written_bytes)));
}

void Sender::remove_stream(Connection& connection) {
  std::erase_if(streams_, [&](const Stream& stream) { return stream.connection == &connection; });
  if (session_) session_->remove_connection(connection);
}

Sender::Stream& Sender::get_stream(const Connection& connection) {
  const auto stream = std::ranges::find(streams_, &connection, &Stream::connection);
  assert(stream != streams_.end());
  return *stream;
}

void Sender::update_streams() {
  if (state_ == State::closed) return;
  if (session_) session_->move_data();
  const bool is_transferring = state_ == State::running && session_;
  reconnector_.update(streams_.size(), is_transferring ? session_->get_target_stream_count() : 1);
}

void Sender::on_tick() {
  std::vector<Connection*> silent_connections;
  for (Stream& stream : streams_) {
    Connection& connection = *stream.connection;
    if (!stream.heartbeat.check_input(connection, loop_.now())) silent_connections.push_back(&connection);
    if (connection.is_writable() && stream.heartbeat.take_keep_alive(loop_.now())) connection.send(KeepAlive{});
  }
  for (Connection* connection : silent_connections) {
    connection->reset();
    on_disconnected(*connection, make_silence_error());
  }
  if (session_ && state_ == State::running) {
    session_->tune_transfer();
    // The last welcomed stream stays, because the others may never be answered.
    Connection* surplus = session_->find_surplus_connection();
    if (surplus && get_status().stream_count > 1) {
      surplus->close();
      remove_stream(*surplus);
    }
  }
  update_streams();
}

// Messages

void Sender::on_message(Connection& connection, Message message) {
  const bool is_last = std::holds_alternative<Close>(message) || std::holds_alternative<Abort>(message) ||
                       std::holds_alternative<Refusal>(message);
  if (state_ == State::closing && is_last) return finish_close();
  if (state_ != State::running) return;
  if (const Result<> result = handle_message(get_stream(connection), message); !result) {
    on_invalid_input(connection, result.error());
  }
}

Result<> Sender::handle_message(Stream& stream, Message& message) {
  if (const auto* refusal = std::get_if<Refusal>(&message)) {
    fail_transfer("the receiver refused this sender: " + refusal->reason);
  } else if (const auto* abort = std::get_if<Abort>(&message)) {
    stream.connection->send(Close{});
    fail_transfer("the receiver failed: " + abort->reason, Outcome::not_committed);
  } else if (const auto* welcome = std::get_if<Welcome>(&message); welcome && !stream.is_welcomed) {
    return handle_welcome(stream, *welcome);
  } else if (const auto* start = std::get_if<Start>(&message); start && stream.is_welcomed) {
    return session_->handle_start(*start);
  } else if (const auto* ack = std::get_if<Ack>(&message); ack && stream.is_welcomed) {
    return session_->handle_ack(*stream.connection, *ack);
  } else if (std::holds_alternative<Committed>(message) && stream.is_welcomed) {
    return handle_committed();
  } else {
    return std::unexpected(make_unexpected_message_error(message));
  }
  return {};
}

Result<> Sender::handle_welcome(Stream& stream, const Welcome& welcome) {
  if (!session_) {
    const std::uint64_t file_bytes = status_.total_bytes.value_or(0);
    if (welcome.window_bytes == 0 || welcome.window_bytes > settings_.buffer_bytes ||
        welcome.comparison_bytes > file_bytes) {
      return std::unexpected(
          Error(fmt::format("welcome has a window of {} bytes and compares {}; expected 1 to {}, and at most {}",
                            welcome.window_bytes, welcome.comparison_bytes, settings_.buffer_bytes, file_bytes)));
    }
    status_.start_time = loop_.now();
    round_trip_time_ = loop_.now() - stream.open_time;
    session_.emplace(loop_, dependencies_.source, dependencies_.compression_executor, settings_, welcome,
                     round_trip_time_);
    // The first stream is the last to be closed as surplus.
    session_->add_connection(*stream.connection);
    for (const Stream& other : streams_) {
      if (&other != &stream) session_->add_connection(*other.connection);
    }
    dependencies_.observer.on_event("Connected to " + stream.connection->get_peer_name());
  } else if (welcome.session_id != session_->id()) {
    fail_transfer("the receiver has started another transfer");
    return {};
  }
  stream.is_welcomed = true;
  is_reconnecting_ = false;
  retry_timer_.cancel();
  reconnector_.record_success();
  return {};
}

Result<> Sender::handle_committed() {
  if (!session_->has_sent_everything()) return std::unexpected(Error("committed message before the end of the data"));
  status_.written_bytes = session_->end_message()->size;
  status_.digest = session_->end_message()->digest;
  dependencies_.observer.on_complete(CommandResult::make_success());
  return {};
}

void Sender::on_invalid_input(Connection& /*connection*/, const Error& error) {
  if (state_ != State::running) return;
  last_error_ = error;
  if (!session_) return stop_retrying();
  dependencies_.observer.on_complete(
      CommandResult::make_transfer_error(error.with_context("invalid data from the receiver").what()));
}

// Results

void Sender::start_retry_timer() {
  retry_timer_ = loop_.schedule(settings_.retry_timeout, [this] { stop_retrying(); });
}

void Sender::stop_retrying() {
  if (session_) {
    return fail_transfer(fmt::format("no connection to the receiver for {} (--retry): {}",
                                     format_duration(settings_.retry_timeout), last_error_.what()));
  }
  finish_close();
  dependencies_.observer.on_complete(
      CommandResult::make_start_error(dependencies_.describe_connect_failure(last_error_)));
}

// Ends a transfer about which the receiver need not be told.
void Sender::fail_transfer(const std::string& reason, Outcome outcome) {
  finish_close();
  if (!session_) return dependencies_.observer.on_complete(CommandResult::make_start_error(reason));
  const bool may_have_committed = outcome == Outcome::unknown && session_->has_sent_everything();
  dependencies_.observer.on_complete(CommandResult::make_transfer_error(
      fmt::format("{}; {} bytes were confirmed{}", reason, get_status().written_bytes,
                  may_have_committed ? ", but everything was sent, and the receiver may have committed it" : "")));
}

void Sender::close(const CommandResult& result, reactor::Task on_closed) {
  on_closed_ = std::move(on_closed);
  if (state_ == State::closed || !has_sent_hello_) return finish_close();
  advance_state(state_, State::closing);
  if (!result.is_success()) abort_reason_ = describe_failure(result);
  if (result.signal != 0 && session_ && session_->has_sent_everything()) {
    dependencies_.observer.on_warning("everything was sent, and the receiver may have committed it");
  }
  if (session_) session_->stop();
  retry_timer_.cancel();
  reconnector_.cancel_attempts();
  close_timer_ =
      loop_.schedule(std::max(kCloseTimeout, kRoundTripsToClose * round_trip_time_), [this] { finish_close(); });
  for (const Stream& stream : streams_) send_result(*stream.connection);
  // An Abort may wait behind seconds of data, so it also goes on a new connection.
  reconnector_.update(abort_reason_ ? 0 : streams_.size(), 1);
}

void Sender::send_result(Connection& connection) const {
  connection.send(abort_reason_ ? Message(Abort{*abort_reason_}) : Message(Close{}));
}

void Sender::finish_close() {
  state_ = State::closed;
  if (session_) session_->stop();
  reconnector_.cancel_attempts();
  tick_timer_.cancel();
  retry_timer_.cancel();
  close_timer_.cancel();
  if (on_closed_) std::exchange(on_closed_, nullptr)();
}

}  // namespace commands::transfer
