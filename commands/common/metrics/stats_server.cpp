#include "commands/common/metrics/stats_server.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <utility>
#include <vector>

#include "commands/common/metrics/request_handlers.h"
#include "commands/common/metrics/socket_directory.h"

namespace commands::metrics {
namespace {

// Refills the reserve as soon as a client's descriptor is free: a handler is destroyed right after its channel closes
// the descriptor.
class FdReserveGuard final : public reactor::Handler {
 public:
  explicit FdReserveGuard(reactor::FdReserve& reserve) : reserve_(reserve) {}
  ~FdReserveGuard() override { reserve_.refill(); }

 private:
  reactor::FdReserve& reserve_;
};

}  // namespace

StatsServer::StatsServer(const ProcessSampler& sampler) : sampler_(sampler) {
  loop_.execute([this] {
    // The command may start to watch a signal later, and would miss it if it were delivered to this thread.
    reactor::block_asynchronous_signals();
    table_printer_.emplace(loop_, sampler_);
    signal_watcher_.emplace(loop_, std::vector{SIGUSR1}, [this](int /*signal*/) { table_printer_->schedule_print(); });
  });
}

StatsServer::~StatsServer() {
  loop_.run_in_loop([this] {
    servers_.clear();
    signal_watcher_.reset();
    table_printer_.reset();
  });
}

void StatsServer::bind_stats_socket(BindListener listener) {
  loop_.run_in_loop([this, listener = std::move(listener)]() mutable {
    const SocketDirectory directory;
    try {
      directory.create();
    } catch (const reactor::Error& error) {
      return listener(std::unexpected(error));
    }
    reactor::ServerBootstrap& server = add_server<StatsQueryHandler>(/*checks_peer_uid=*/true);
    server.bind(directory.get_socket_endpoint(getpid())).add_listener(std::move(listener));
  });
}

void StatsServer::bind_metrics_port(reactor::Endpoint endpoint, BindListener listener) {
  loop_.run_in_loop([this, endpoint = std::move(endpoint), listener = std::move(listener)]() mutable {
    add_server<MetricsHttpHandler>(/*checks_peer_uid=*/false).bind(endpoint).add_listener(std::move(listener));
  });
}

void StatsServer::print_table() {
  loop_.run_in_loop([this] { table_printer_->schedule_print(); });
}

template <class HandlerType>
reactor::ServerBootstrap& StatsServer::add_server(bool checks_peer_uid) {
  reactor::ServerSettings settings;
  settings.requires_same_uid = checks_peer_uid;
  settings.max_connections = kMaxClientCount;
  settings.initializer = [this](reactor::Channel& channel) {
    channel.add_last<HandlerType>(sampler_);
    channel.add_last<FdReserveGuard>(fd_reserve_);
  };
  settings.on_accept_failed = [this](const reactor::Error& error) {
    if (error.code() == EMFILE) accept_with_reserved_fds();
  };
  fd_reserve_.refill();
  return servers_.emplace_back(loop_, std::move(settings));
}

// Stats must stay available under EMFILE, when they are most needed. This accepts immediately instead of waiting for
// the listener's retry, because the command's own listener would take the released descriptors first.
void StatsServer::accept_with_reserved_fds() {
  fd_reserve_.run_with_released_fds([this] {
    for (reactor::ServerBootstrap& server : servers_) server.accept_batch();
  });
}

}  // namespace commands::metrics
