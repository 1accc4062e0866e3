#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "commands/transfer/protocol/connection.h"
#include "commands/transfer/protocol/status.h"
#include "commands/transfer/receiver/prefix_matcher.h"
#include "commands/transfer/receiver/stream_assembler.h"

namespace commands::transfer {

// The transfer from one sender, over any number of its connections: first the comparison, then the stream.
class ReceiverSession final : StreamAssembler::Listener, reactor::NonCopyable {
 public:
  // Either method may destroy the session.
  class Listener {
   public:
    virtual void on_committed() = 0;
    virtual void on_stream_error(const reactor::Error& error) = 0;

   protected:
    ~Listener() = default;
  };

  ReceiverSession(Sink& sink, reactor::WorkExecutor& decompression_executor, Listener& listener,
                  const TransferSettings& settings, const Hello& hello, std::uint64_t id);

  // Welcomes `connection`, and tells it what the earlier ones were told.
  void add_connection(Connection& connection);
  void remove_connection(const Connection& connection);
  bool has_connection(const Connection& connection) const;
  std::size_t get_connection_count() const { return streams_.size(); }

  // A chunk for which there is no space must not be passed to handle_message().
  bool has_space_for(const Chunk& chunk) const { return !assembler_ || assembler_->has_space_for(chunk); }
  // Fails if the message is impossible.
  reactor::Result<> handle_message(const Connection& connection, Message message);
  // Sends an Ack if it differs from the last one on `connection`, or if `is_forced`.
  void send_ack(const Connection& connection, bool is_forced = false);

  std::uint64_t id() const { return welcome_.session_id; }
  std::uint64_t sender_id() const { return sender_id_; }
  StreamAssembler::State get_state() const;
  void fill_status(TransferStatus& status) const;

 private:
  struct Stream {
    Connection* connection;
    std::uint64_t chunk_count = 0;
    Ack last_ack;
  };

  void start_stream(const Checksum& prefix);
  void on_written() override;
  void on_committed() override;
  void on_stream_error(const reactor::Error& error) override { listener_.on_stream_error(error); }
  Stream& get_stream(const Connection& connection);

  Sink& sink_;
  reactor::WorkExecutor& executor_;
  Listener& listener_;
  std::uint64_t sender_id_;
  Welcome welcome_;
  std::vector<Stream> streams_;
  // The connection of the last chunk, which is the most likely to work. Only compared, never dereferenced.
  const Connection* active_connection_ = nullptr;
  // Exactly one of these two is set.
  std::optional<PrefixMatcher> matcher_;
  std::optional<StreamAssembler> assembler_;
  std::uint64_t start_offset_ = 0;
};

}  // namespace commands::transfer
