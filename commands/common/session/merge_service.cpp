#include <memory>
#include <optional>
#include <utility>

#include "commands/common/session/line_merger.h"
#include "commands/common/session/service.h"

namespace commands {
namespace {

// listen -k --lines: serves all peers concurrently and writes their complete lines to stdout. It sends nothing.
class MergeService final : public Service {
 public:
  MergeService(Runtime& runtime, const ServiceConfig& config) : Service(runtime, config) {
    stdio_ = LocalEndpoint::open_stdout(runtime.loop());
    merger_.emplace(stdio_, LineMerger::Config{.idle_timeout = config.policy.idle_timeout},
                    [this] { finish(CommandResult::make_success()); });
  }

 private:
  void serve(const Peer& peer, Completion on_complete) override {
    add_peer_filters(peer.channel);
    merger_->add_peer(peer.channel, peer.description, std::move(on_complete));
  }

  void begin_drain() override { merger_->begin_drain(); }
  void reset_peers() override { merger_->reset_peers(); }

  std::optional<LineMerger> merger_;
};

}  // namespace

std::unique_ptr<Service> make_merge_service(Runtime& runtime, const ServiceConfig& config) {
  return std::make_unique<MergeService>(runtime, config);
}

}  // namespace commands
