#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "commands/common/session/local_endpoint.h"
#include "reactor/handlers/line_decoder.h"

namespace commands {

// Forwards complete lines from many peers to one output. A peer is closed normally only after its lines are written.
class LineMerger : reactor::NonCopyable {
 public:
  static constexpr std::size_t kMaxLineBytes = 16U << 20;

  struct Config {
    // The limit on the partial lines of all peers. When it is exceeded, the peer with the longest one is reset.
    std::size_t max_buffered_bytes = 256U << 20;
    // -w. Zero disables the timeout.
    reactor::Duration idle_timeout{};
  };

  // `on_output_closed` is called when the output has failed or its reader has closed it.
  LineMerger(std::shared_ptr<LocalEndpoint> output, Config config, reactor::Task on_output_closed);

  // Appends the handlers to the pipeline of `peer`. `on_complete` is called after that channel has closed.
  void add_peer(reactor::Channel& peer, std::string description, reactor::Callback<void(CommandResult)> on_complete);
  // Graceful shutdown: resets each peer that is idle for kDrainIdleTime before its EOF.
  void begin_drain();
  void reset_peers();

 private:
  class SourceHandler;

  void on_output_changed();
  void close_written_sources();
  void enforce_buffer_limit(reactor::EventLoop& loop);

  std::shared_ptr<LocalEndpoint> output_;
  Config config_;
  reactor::Task on_output_closed_;
  bool is_draining_ = false;
  std::set<SourceHandler*> sources_;
  // The peers that have sent EOF, keyed by the output offset at which their last line ends.
  std::multimap<std::uint64_t, SourceHandler*> flushing_sources_;
};

}  // namespace commands
