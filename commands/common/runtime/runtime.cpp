#include "commands/common/runtime/runtime.h"

#include <fmt/core.h>

#include <cassert>
#include <csignal>
#include <utility>

#include "commands/common/metrics/stats_service.h"
#include "reactor/process/process_setup.h"

namespace commands {

using namespace std::chrono_literals;

Runtime::Runtime(std::string command, RuntimeConfig config)
    : config_(add_exception_listener(std::move(config))), loop_(config_.loop) {
  if (config_.is_server) reactor::grow_fd_table();
  loop_.attach_current_thread();
  std::vector signals{SIGINT, SIGTERM, SIGQUIT, SIGALRM, SIGUSR1, SIGUSR2};
  // nohup sets SIGHUP to be ignored, and it must stay so.
  if (!reactor::is_signal_ignored(SIGHUP)) signals.push_back(SIGHUP);
  signals_.emplace(loop_, signals, [this](int signal) { on_signal(signal); });
  stats_service_ = std::make_unique<metrics::StatsService>(loop_, std::move(command), !config_.no_stats);
}

reactor::EventLoopGroup& Runtime::start_workers(std::size_t count) {
  assert(count > 0 && !workers_);
  reactor::LoopOptions options = config_.loop;
  options.name = "worker";
  options.max_buffered_bytes /= count;
  try {
    workers_.emplace(count, options).start();
  } catch (const reactor::Error& error) {
    throw reactor::Error(fmt::format("cannot run {} event loops: {}; lower --threads", count, error.what()));
  }
  for (reactor::EventLoop& worker : workers_->loops()) stats_service_->sampler().add_loop(worker);
  return *workers_;
}

void Runtime::on_listening(const std::vector<reactor::SocketAddress>& addresses, reactor::Task announce) {
  stats_service_->sampler().add_listen_addresses(addresses);
  if (!config_.is_server && !config_.opens_stats_socket_early) return announce();
  is_serving_ = config_.is_server;
  stats_service_->open_sockets(
      std::exchange(config_.metrics, std::nullopt),
      [this, announce = std::move(announce)](const auto& metrics) mutable { on_stats_ready(metrics, announce); });
}

void Runtime::on_stats_ready(const reactor::Result<reactor::AddressList>& metrics, reactor::Task& announce) {
  if (is_finished()) return;
  if (!metrics) return finish(CommandResult::make_start_error(metrics.error().with_context("--metrics").what()));
  announce();
  if (!config_.announces_metrics) return;
  for (const reactor::SocketAddress& address : *metrics) log_info("Serving metrics on " + address.to_string());
}

Runtime::~Runtime() {
  // The stats service reads the workers, and the workers call into `objects_`.
  stats_service_.reset();
  workers_.reset();
  while (!objects_.empty()) objects_.pop_back();
}

// A task that throws leaves its work incomplete, so a client fails instead of waiting forever. A server logs the
// exception and continues, because it has other peers to serve.
RuntimeConfig Runtime::add_exception_listener(RuntimeConfig config) {
  config.loop.on_exception = [this](const reactor::Error& error) {
    if (is_serving_) return exception_log_.log_warning(error.with_context("unexpected exception").what());
    loop_.run_in_loop([this, error] { finish(CommandResult::make_start_error(error.what())); });
  };
  return config;
}

CommandResult Runtime::run(reactor::Task start) {
  loop_.run_in_loop(std::move(start));
  loop_.run();
  const CommandResult result = result_.value_or(CommandResult::make_success());
  return result.is_success() ? recorded_failure_.value_or(result) : result;
}

void Runtime::finish(CommandResult result) {
  if (result_) return;
  result_ = std::move(result);
  const auto stop_loop = [this] { loop_.shutdown_gracefully(0s); };
  if (cleanup_) {
    cleanup_(stop_loop);
  } else {
    stop_loop();
  }
}

void Runtime::record_failure(CommandResult failure) {
  if (!recorded_failure_) recorded_failure_ = std::move(failure);
}

void Runtime::on_signal(int signal) {
  if (signal == SIGUSR1) return stats_service_->print_table();
  if (stop_signal_listener_ && !is_finished() && (signal == SIGINT || signal == SIGTERM))
    return std::exchange(stop_signal_listener_, nullptr)();
  finish(CommandResult::make_signal_exit(signal));
}

}  // namespace commands
