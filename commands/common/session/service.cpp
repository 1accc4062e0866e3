#include "commands/common/session/service.h"

#include <fmt/core.h>

#include <chrono>
#include <utility>

#include "commands/common/log/log.h"
#include "commands/common/session/filters.h"
#include "reactor/handlers/line_decoder.h"
#include "reactor/handlers/rate_limiter.h"

namespace commands {

using reactor::Channel;

std::unique_ptr<Service> Service::make(Runtime& runtime, const ServiceConfig& config) {
  if (!config.exec_command.empty()) return make_exec_service(runtime, config);
  if (config.is_line_mode && !config.uses_datagrams) return make_merge_service(runtime, config);
  return make_stdio_service(runtime, config);
}

Service::Service(Runtime& runtime, const ServiceConfig& config) : runtime_(runtime), config_(config) {
  if (!config.hex_dump_path.empty()) dump_file_.emplace(runtime, config.hex_dump_path);
  if (config.max_bytes_per_second > 0) {
    write_bucket_ = std::make_shared<reactor::TokenBucket>(runtime.loop(), config.max_bytes_per_second);
    read_bucket_ = std::make_shared<reactor::TokenBucket>(runtime.loop(), config.max_bytes_per_second);
  }
}

void Service::add_peer_filters(Channel& peer) {
  if (write_bucket_) peer.add_first<reactor::RateLimiter>(write_bucket_, read_bucket_);
  if (config_.max_read_count > 0) peer.add_last<DatagramLimit>(config_.max_read_count);
  if (dump_file_) peer.add_last<HexDump>(*dump_file_);
  if (config_.is_line_mode && config_.uses_datagrams) peer.add_last<LineTerminator>();
}

LocalEndpoint::StreamConfig Service::add_input_filters(LocalEndpoint::StreamConfig input_config) const {
  const std::size_t max_datagram_bytes = config_.datagram_size;
  if (config_.uses_datagrams && !config_.is_line_mode) input_config.read_size = max_datagram_bytes;
  input_config.add_filters = [this, max_datagram_bytes,
                              add_existing_filters = std::move(input_config.add_filters)](Channel& input) {
    if (add_existing_filters) add_existing_filters(input);
    if (config_.crlf) input.add_last<CrlfFilter>();
    if (config_.uses_datagrams && config_.is_line_mode) {
      input.add_last<reactor::LineDecoder>(
          max_datagram_bytes, [max_datagram_bytes] { throw DatagramSizeCheck::make_size_error(max_datagram_bytes); });
      input.add_last<DatagramSizeCheck>(max_datagram_bytes);
    } else if (config_.uses_datagrams) {
      input.add_last<DatagramSplitter>(max_datagram_bytes);
    }
    if (config_.line_interval > reactor::Duration::zero()) input.add_last<LinePacer>(config_.line_interval);
  };
  return input_config;
}

void Service::on_drain_timeout() {
  // Long enough to flush the queue of an output whose reader is active.
  constexpr reactor::Duration kFinalFlushTimeout = std::chrono::milliseconds(250);
  reset_peers();
  final_flush_timer_ = runtime_.loop().schedule(kFinalFlushTimeout, [this] {
    const char* blocked_output = stdio_ && !stdio_->is_output_flushed()    ? "stdout"
                                 : dump_file_ && !dump_file_->is_flushed() ? "the hex dump"
                                                                           : nullptr;
    if (!blocked_output) return;
    runtime_.finish(CommandResult::make_io_error(
        fmt::format("cannot write {}: it is still blocked after --drain, and received data is lost", blocked_output)));
  });
}

void Service::finish(CommandResult result) {
  if (std::exchange(is_finishing_, true)) return;
  result = check_dropped_datagrams(std::move(result));
  if (!stdio_) return finish_after_dump_flush(std::move(result));
  stdio_->finish(std::move(result),
                 [this](CommandResult final_result) { finish_after_dump_flush(std::move(final_result)); });
}

void Service::finish_after_dump_flush(CommandResult result) {
  if (!dump_file_) return runtime_.finish(std::move(result));
  const auto finish_now = [this, result] { runtime_.finish(result); };
  dump_file_->call_when_flushed(finish_now);
  if (!result.is_success()) dump_flush_timer_ = runtime_.loop().schedule(kLogFlushTimeout, finish_now);
}

CommandResult Service::check_dropped_datagrams(CommandResult result) const {
  const std::uint64_t dropped_count = runtime_.loop().stats().datagrams_dropped.get();
  if (dropped_count == 0) return result;
  std::string message = fmt::format(
      "the kernel dropped {} datagrams; increase net.core.rmem_max for a larger receive buffer", dropped_count);
  if (result.is_success() && !runtime_.is_finished()) return CommandResult::make_transfer_error(std::move(message));
  log_warning(message);
  return result;
}

}  // namespace commands
