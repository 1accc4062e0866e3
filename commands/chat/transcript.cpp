#include "commands/chat/transcript.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <utility>

#include "commands/common/log/log.h"
#include "commands/common/text/format.h"
#include "reactor/channel/stream_channel.h"
#include "reactor/transport/file/threaded_stream.h"

namespace commands::chat {
namespace {

constexpr std::size_t kMaxBatchBytes = 64 * 1024;
constexpr std::size_t kThrottleThresholdBytes = 2U << 20;
constexpr reactor::Duration kThrottleTimeout = std::chrono::milliseconds(250);

}  // namespace

// Forwards the file channel's events to the Transcript.
class Transcript::FileHandler final : public reactor::Handler {
 public:
  explicit FileHandler(Transcript& transcript) : transcript_(transcript) {}

 private:
  void on_writability_changed() override {
    if (!is_writable()) return;
    transcript_.is_throttle_used_ = false;
    transcript_.end_throttle();
    transcript_.report_dropped_lines();
  }

  void on_loop_shutdown() override {
    transcript_.report_dropped_lines();
    transcript_.flush_batch();
    Handler::on_loop_shutdown();
  }

  void on_inactive(const reactor::Error* error) override {
    if (!error || (error->code() == ECANCELED && channel().is_delivered())) return;
    transcript_.on_incomplete_();
    log_warning(fmt::format("cannot write the transcript {}: {}; it is incomplete, and no more lines are written",
                            transcript_.path_, error->what()));
  }

  Transcript& transcript_;
};

Transcript::Transcript(reactor::EventLoop& loop, std::string path, reactor::Task on_incomplete)
    : loop_(loop), path_(std::move(path)), on_incomplete_(std::move(on_incomplete)) {
  // Without O_NONBLOCK, opening a FIFO that has no reader would block.
  constexpr int kFlags = O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
  const std::string context = "cannot open the transcript " + path_;
  reactor::UniqueFd fd(reactor::check_syscall(open(path_.c_str(), kFlags, 0666), context));
  auto stream = reactor::ThreadedStream::open(std::move(fd), reactor::Stream::Kind::sink);
  file_ = reactor::Channel::open(std::make_unique<reactor::StreamChannel>(loop, std::move(stream)),
                                 [this](reactor::Channel& channel) { channel.add_last<FileHandler>(*this); });
}

void Transcript::record_line(std::string_view line) {
  const reactor::Channel* file = file_.get();
  if (!file) return;
  const std::size_t queued_bytes = file->get_stats().queued_bytes;
  if (queued_bytes >= kThrottleThresholdBytes && !std::exchange(is_throttle_used_, true)) {
    throttle_timer_ = loop_.schedule(kThrottleTimeout, [this] { end_throttle(); });
  }
  if (dropped_line_count_ == 0 && queued_bytes < kMaxQueuedBytes) return append_to_batch(line);
  if (dropped_line_count_++ > 0) return;
  on_incomplete_();
  log_warning(fmt::format("the transcript {} is {} behind; lines are dropped until the queued data is written", path_,
                          format_bytes(kMaxQueuedBytes)));
}

void Transcript::append_to_batch(std::string_view line) {
  if (const std::time_t now = std::time(nullptr); std::exchange(timestamp_seconds_, now) != now) {
    std::tm utc_time{};
    timestamp_ = format_time("%Y-%m-%dT%H:%M:%SZ ", *gmtime_r(&now, &utc_time));
  }
  if (batch_.empty()) loop_.execute_after_turn([this] { flush_batch(); });
  if (batch_.size() + timestamp_.size() + line.size() > kMaxBatchBytes) flush_batch();
  batch_.append(timestamp_).append(line);
  // During shutdown the file closes at the end of this turn, so the deferred flush would be too late.
  if (loop_.is_shutting_down()) flush_batch();
}

void Transcript::flush_batch() {
  if (batch_.empty()) return;
  if (reactor::Channel* file = file_.get()) file->write(std::string_view(batch_));
  batch_.clear();
}

void Transcript::end_throttle() {
  if (!is_throttling()) return;
  throttle_timer_.cancel();
  if (on_throttle_end_) on_throttle_end_();
}

void Transcript::report_dropped_lines() {
  if (dropped_line_count_ == 0) return;
  const std::uint64_t line_count = std::exchange(dropped_line_count_, 0);
  log_warning(fmt::format("{} lines are missing from the transcript {}", line_count, path_));
  append_to_batch(fmt::format("* {} lines are missing here: the disk was too slow\n", line_count));
}

}  // namespace commands::chat
