#include "commands/bench/load_runner.h"

#include <fmt/core.h>

#include "commands/bench/report.h"
#include "commands/common/log/stdout.h"

namespace commands::bench {

LoadRunner::LoadRunner(Runtime& runtime, const BenchConfig& config)
    : runtime_(runtime),
      config_(config),
      load_(config.load),
      connector_(config.connector),
      pattern_(load_.message_bytes) {
  // The first connect runs alone and resolves the name. The others use the cached addresses.
  start_next_connect();
}

void LoadRunner::start_next_connect() {
  const std::size_t index = next_index_++;
  pending_connects_[index] = connector_.connect(runtime_.loop(), config_.target, [this, index](const auto& channel) {
    pending_connects_.erase(index);
    if (channel) return on_connected(index, **channel);
    runtime_.finish(CommandResult::make_start_error(Connector::describe_failure(config_.target, channel.error())));
  });
}

void LoadRunner::on_connected(std::size_t index, reactor::Channel& channel) {
  handlers_[index] =
      &channel.add_last<LoadHandler>(load_, pattern_, results_, index, [this, index] { on_connection_closed(index); });
  while (next_index_ < load_.connection_count && pending_connects_.size() < kMaxPendingConnectCount)
    start_next_connect();
  if (pending_connects_.empty()) timer_ = runtime_.loop().schedule(reactor::Duration::zero(), [this] { start_load(); });
}

void LoadRunner::start_load() {
  const reactor::Instant start_time = runtime_.loop().now();
  timer_ = runtime_.loop().schedule(load_.duration, [this] { stop_load(); });
  for (const auto& [index, handler] : handlers_) handler->start(start_time);
}

void LoadRunner::stop_load() {
  for (const auto& [index, handler] : handlers_) handler->stop();
}

void LoadRunner::on_connection_closed(std::size_t index) {
  handlers_.erase(index);
  if (!handlers_.empty() || !pending_connects_.empty() || runtime_.is_finished()) return;
  CommandResult result = get_result();
  if (result.status == ExitStatus::start_error) return runtime_.finish(std::move(result));
  const CommandResult write_result =
      write_stdout(config_.json ? format_json_report(load_, results_) : format_text_report(load_, results_));
  runtime_.finish(result.is_success() ? write_result : result);
}

CommandResult LoadRunner::get_result() const {
  const reactor::Endpoint& target = config_.target;
  if (load_.uses_datagrams && results_.error_count == load_.connection_count && results_.bytes_received == 0) {
    return CommandResult::make_start_error(Connector::describe_failure(target, reactor::Error(results_.first_error)));
  }
  if (results_.error_count > 0) {
    return CommandResult::make_transfer_error(fmt::format("{} of {} connections to {} failed: {}", results_.error_count,
                                                          load_.connection_count, target.to_string(),
                                                          results_.first_error));
  }
  if (load_.mode != Mode::sink && results_.round_trip_count == 0) {
    return CommandResult::make_transfer_error(
        fmt::format("no echo received from {}; a discard server needs --mode sink", target.to_string()));
  }
  return CommandResult::make_success();
}

}  // namespace commands::bench
