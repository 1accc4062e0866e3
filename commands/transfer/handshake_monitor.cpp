#include "commands/transfer/handshake_monitor.h"

#include <fmt/format.h>

namespace commands::transfer {

class HandshakeMonitor::Watcher final : public reactor::Handler {
 public:
  explicit Watcher(HandshakeMonitor& monitor) : monitor_(monitor) {}

 private:
  void on_active() override {
    monitor_.channels_.remove(&channel());
    remove();
    Handler::on_active();
  }

  void on_inactive(const reactor::Error* error) override {
    monitor_.channels_.remove(&channel());
    // A port probe, or a sender whose network has failed, is not logged.
    const bool is_silent = !error || reactor::is_connection_reset(error->code()) || error->code() == ECANCELED ||
                           error->code() == ETIMEDOUT || error->code() == reactor::kTlsHandshakeEof;
    if (is_silent) return;
    monitor_.failure_log_.log_warning(
        fmt::format("rejected {}: {}", channel().peer_address().to_string(), error->what()));
  }

  HandshakeMonitor& monitor_;
};

void HandshakeMonitor::watch_handshake(reactor::Channel& channel) {
  if (channels_.size() == kMaxHandshakeCount) {
    channels_.front()->close(reactor::CloseMode::reset);
    channels_.pop_front();
  }
  channel.add_last<Watcher>(*this);
  channels_.push_back(&channel);
}

}  // namespace commands::transfer
