#include "commands/transfer/transfer_job.h"

#include <algorithm>
#include <random>
#include <utility>

#include "reactor/process/cpu_quota.h"

namespace commands::transfer {
namespace {

constexpr std::size_t kMaxCompressionThreadCount = 8;
// A thread's zstd context and its chunks count against the memory bound of --buffer.
constexpr std::size_t kBufferBytesPerThread = 8U << 20;

std::size_t get_compression_thread_count(std::size_t buffer_bytes) {
  return std::clamp(std::min(reactor::get_usable_core_count(), buffer_bytes / kBufferBytesPerThread), 1UZ,
                    kMaxCompressionThreadCount);
}

}  // namespace

TransferJob::TransferJob(Runtime& runtime, Side side, const TransferSettings& settings, ReportConfig report)
    : runtime_(runtime),
      compression_pool_(runtime.loop(), get_compression_thread_count(settings.buffer_bytes)),
      side_(side),
      report_(report) {}

void TransferJob::start_reporting() {
  reporter_.emplace(runtime_.loop(), side_, report_, [this] { return get_status(); });
  runtime_.set_cleanup([this](reactor::Task on_done) { clean_up(std::move(on_done)); });
}

void TransferJob::clean_up(reactor::Task on_done) {
  reporter_->finish(runtime_.result());
  const auto remaining_count = std::make_shared<int>(2);
  const auto finish_step = [remaining_count, on_done = std::make_shared<reactor::Task>(std::move(on_done))] {
    if (--*remaining_count == 0) (*on_done)();
  };
  close_transfer(runtime_.result(), finish_step);
  stop_endpoint(finish_step);
}

std::uint64_t TransferJob::generate_id() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device);
}

FailureListener TransferJob::make_failure_listener() {
  return [this](const reactor::Error& error) {
    // Ctrl-C also reaches the command, and the signal is then the result.
    if (!reactor::is_stop_signal_pending()) runtime_.finish(CommandResult::make_io_error(error.what()));
  };
}

TransferObserver TransferJob::make_observer() {
  TransferObserver observer{.on_complete = [this](CommandResult result) { runtime_.finish(std::move(result)); },
                            .on_warning = log_warning};
  if (report_.verbose) observer.on_event = [](const std::string& line) { log_info(line); };
  return observer;
}

void TransferJob::add_frame_handler(reactor::Channel& channel, ConnectionListener& listener) {
  channel.add_last<FrameHandler>(side_, listener, rate_bucket_);
}

}  // namespace commands::transfer
