#include "commands/common/metrics/stats_service.h"

#include <cassert>
#include <exception>
#include <utility>

namespace commands::metrics {

using reactor::AddressList;

StatsService::StatsService(reactor::EventLoop& main_loop, std::string command, bool is_socket_enabled)
    : main_loop_(main_loop), needs_stats_socket_(is_socket_enabled), sampler_(std::move(command)) {
  sampler_.add_loop(main_loop);
  if (is_socket_enabled) {
    socket_open_timer_ = main_loop.schedule(kSocketOpenDelay, [this] { open_stats_socket([] {}); });
  }
}

void StatsService::open_sockets(std::optional<reactor::Endpoint> metrics_endpoint, BindListener listener) {
  assert(main_loop_.in_event_loop());
  open_stats_socket([this, endpoint = std::move(metrics_endpoint), listener = std::move(listener)]() mutable {
    if (endpoint) {
      open_metrics_port(*endpoint, std::move(listener));
    } else {
      listener(AddressList());
    }
  });
}

void StatsService::print_table() {
  assert(main_loop_.in_event_loop());
  if (server_) {
    server_->print_table();
  } else {
    table_printer_.schedule_print();
  }
}

reactor::Result<> StatsService::start_server() {
  try {
    if (!server_) server_ = std::make_unique<StatsServer>(sampler_);
    return {};
  } catch (const std::exception&) {
    return std::unexpected(reactor::Error::from_current_exception());
  }
}

void StatsService::open_stats_socket(reactor::Task on_complete) {
  socket_open_timer_.cancel();
  if (!std::exchange(needs_stats_socket_, false) || !start_server()) return on_complete();
  server_->bind_stats_socket(
      wrap_for_main_loop([on_complete = std::move(on_complete)](const auto& /*result*/) mutable { on_complete(); }));
}

void StatsService::open_metrics_port(const reactor::Endpoint& endpoint, BindListener listener) {
  if (const auto result = start_server(); !result) return listener(std::unexpected(result.error()));
  server_->bind_metrics_port(endpoint, wrap_for_main_loop(std::move(listener)));
}

StatsService::BindListener StatsService::wrap_for_main_loop(BindListener listener) {
  return [responder = bind_request_.make_responder(),
          listener = std::move(listener)](const reactor::Result<AddressList>& result) mutable {
    responder.respond([listener = std::move(listener), result]() mutable { listener(result); });
  };
}

}  // namespace commands::metrics
