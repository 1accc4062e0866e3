#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "commands/transfer/protocol/messages.h"
#include "reactor/base/clock.h"
#include "reactor/base/error.h"

namespace commands::transfer {

// The period of both state machines' housekeeping.
inline constexpr reactor::Duration kTickInterval = std::chrono::milliseconds(100);
inline constexpr reactor::Duration kKeepAliveInterval = std::chrono::seconds(1);
// A connection on which nothing arrives for this long has failed.
inline constexpr reactor::Duration kSilenceTimeout = std::chrono::seconds(10);
// How long a side that has its result keeps trying to tell the other.
inline constexpr reactor::Duration kCloseTimeout = std::chrono::seconds(2);

// An authenticated connection that carries messages. The commands implement it with a channel, and the simulation
// with queues. No method calls the ConnectionListener.
class Connection {
 public:
  // Never blocks and never rejects, so a producer must pause while is_writable() is false.
  virtual void send(Message message) = 0;
  virtual bool is_writable() const = 0;
  // Includes incomplete frames, which on a slow link can take longer than kSilenceTimeout.
  virtual std::uint64_t get_received_bytes() const = 0;
  virtual std::string get_peer_name() const = 0;
  // Makes this connection share a limit on sent bytes with the others of its process.
  virtual void limit_rate(std::uint64_t bytes_per_second) = 0;

  // After either of these, the listener gets no more events and must not use the connection. Only close() delivers what
  // was sent.
  virtual void close() = 0;
  virtual void reset() = 0;

 protected:
  ~Connection() = default;
};

// Receives the events of connections.
class ConnectionListener {
 public:
  virtual void on_connected(Connection& connection) = 0;
  virtual void on_message(Connection& connection, Message message) = 0;
  // Follows a batch of on_message() events.
  virtual void on_read_complete(Connection& connection) = 0;
  virtual void on_writable(Connection& /*connection*/) {}
  // The peer's bytes are not valid frames. No message follows.
  virtual void on_invalid_input(Connection& connection, const reactor::Error& error) = 0;
  // The last event. The connection must not be used after it.
  virtual void on_disconnected(Connection& connection, const reactor::Error& error) = 0;

 protected:
  ~ConnectionListener() = default;
};

// The keep-alive timing of one connection.
class Heartbeat {
 public:
  explicit Heartbeat(reactor::Instant now) : last_input_time_(now), last_keep_alive_time_(now) {}

  // Call it every kTickInterval. Returns false once `connection` has been silent for kSilenceTimeout.
  bool check_input(const Connection& connection, reactor::Instant now) {
    const std::uint64_t received_bytes = connection.get_received_bytes();
    if (std::exchange(received_bytes_, received_bytes) != received_bytes) last_input_time_ = now;
    return now - last_input_time_ < kSilenceTimeout;
  }

  // Returns true once per kKeepAliveInterval.
  bool take_keep_alive(reactor::Instant now) {
    if (now - last_keep_alive_time_ < kKeepAliveInterval) return false;
    last_keep_alive_time_ = now;
    return true;
  }

  reactor::Instant last_input_time() const { return last_input_time_; }

 private:
  reactor::Instant last_input_time_;
  reactor::Instant last_keep_alive_time_;
  std::uint64_t received_bytes_ = 0;
};

}  // namespace commands::transfer
