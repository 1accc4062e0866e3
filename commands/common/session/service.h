#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "commands/common/runtime/runtime.h"
#include "commands/common/session/hex_dump.h"
#include "commands/common/session/local_endpoint.h"
#include "commands/common/session/service_options.h"
#include "reactor/handlers/token_bucket.h"

namespace commands {

// An established connection that is passed to a Service.
struct Peer {
  reactor::Channel& channel;
  // For messages, such as "connection to HOST PORT".
  std::string description;
  // The target of a client, or the address of an accepted connection.
  std::string host;
  std::uint16_t port = 0;
};

// Serves the peers of `connect` and `listen`. The implementations connect a peer to stdio, to a command (--exec), or
// to a LineMerger (-k --lines).
class Service : reactor::NonCopyable {
 public:
  using Completion = reactor::Callback<void(CommandResult)>;

  // Creates the implementation that `config` selects. Throws if the hex dump file cannot be created.
  static std::unique_ptr<Service> make(Runtime& runtime, const ServiceConfig& config);
  virtual ~Service() = default;

  // Adds the handlers, which start at on_active(). `on_complete` is called once, after the peer's channel has closed.
  virtual void serve(const Peer& peer, Completion on_complete) = 0;
  // Returns the maximum number of concurrent peers, in addition to any --max-connections limit.
  virtual std::size_t get_capacity() const { return SIZE_MAX; }
  virtual void set_client_waiting(bool /*is_waiting*/) {}
  // Graceful shutdown: each peer completes the data in transit, or is reset.
  virtual void begin_drain() = 0;
  // Resets every peer, and terminates the command even if the output is blocked.
  void on_drain_timeout();
  // Terminates the command with `result`, after flushing stdout and the hex dump.
  void finish(CommandResult result);

 protected:
  Service(Runtime& runtime, const ServiceConfig& config);

  virtual void reset_peers() = 0;
  // Adds the configured handlers between the socket and the session.
  void add_peer_filters(reactor::Channel& peer);
  // Returns `input_config`, extended with the configured handlers between the input and the session.
  LocalEndpoint::StreamConfig add_input_filters(LocalEndpoint::StreamConfig input_config) const;

  Runtime& runtime_;
  const ServiceConfig& config_;
  // Null unless the service has opened stdout.
  std::shared_ptr<LocalEndpoint> stdio_;

 private:
  void finish_after_dump_flush(CommandResult result);
  CommandResult check_dropped_datagrams(CommandResult result) const;

  std::optional<DumpFile> dump_file_;
  // All peers share these. They are null without --limit-rate.
  std::shared_ptr<reactor::TokenBucket> write_bucket_;
  std::shared_ptr<reactor::TokenBucket> read_bucket_;
  bool is_finishing_ = false;
  reactor::Timer final_flush_timer_;
  // Limits the wait for the hex dump when the command has already failed.
  reactor::Timer dump_flush_timer_;
};

std::unique_ptr<Service> make_stdio_service(Runtime& runtime, const ServiceConfig& config);
std::unique_ptr<Service> make_exec_service(Runtime& runtime, const ServiceConfig& config);
std::unique_ptr<Service> make_merge_service(Runtime& runtime, const ServiceConfig& config);

}  // namespace commands
