#include "commands/common/session/filters.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <string_view>
#include <utility>

namespace commands {

using reactor::Payload;
using reactor::Slice;

// The shortest interval at which LinePacer polls a channel that another handler has paused.
constexpr reactor::Duration kMinResumePollInterval = std::chrono::milliseconds(50);

void CrlfFilter::on_read(Payload payload) {
  std::string_view remaining = payload.view();
  Slice converted = Slice::allocate(2 * remaining.size());
  char* const start = converted.span().data();
  char* out = start;
  while (!remaining.empty()) {
    const std::string_view text = remaining.substr(0, remaining.find('\n'));
    out += text.copy(out, text.size());
    if (!text.empty()) is_after_cr_ = text.back() == '\r';
    if (text.size() == remaining.size()) break;
    if (!std::exchange(is_after_cr_, false)) *out++ = '\r';
    *out++ = '\n';
    remaining.remove_prefix(text.size() + 1);
  }
  converted.truncate(static_cast<std::size_t>(out - start));
  Handler::on_read(std::move(converted));
}

void LinePacer::on_read(Payload payload) {
  pending_reads_.push_back(std::move(payload.bytes()));
  if (!timer_) emit_due_lines();
}

void LinePacer::on_input_closed() {
  has_input_eof_ = true;
  if (pending_reads_.empty()) Handler::on_input_closed();
}

void LinePacer::emit_due_lines() {
  timer_.cancel();
  while (!pending_reads_.empty() && loop().now() >= next_line_time_) {
    const std::size_t newline_index = pending_reads_.front().view().find('\n');
    Slice line =
        pending_reads_.front().share(0, newline_index == std::string_view::npos ? newline_index : newline_index + 1);
    pending_reads_.front().remove_prefix(line.size());
    if (newline_index != std::string_view::npos) next_line_time_ = loop().now() + line_interval_;
    Handler::on_read(std::move(line));
    if (pending_reads_.front().empty()) pending_reads_.pop_front();
  }
  set_reading(pending_reads_.empty());
  if (!pending_reads_.empty()) schedule_resume(next_line_time_ - loop().now());
}

void LinePacer::schedule_resume(reactor::Duration delay) {
  timer_ = loop().schedule(delay, [this] { channel().run_guarded([this] { resume_reading(); }); });
}

void LinePacer::resume_reading() {
  // If a later handler has paused reading too, as between the peers of -k, an emitted line would be lost.
  set_reading(true);
  if (channel().is_read_paused()) {
    set_reading(false);
    return schedule_resume(std::max(line_interval_, kMinResumePollInterval));
  }
  emit_due_lines();
  Handler::on_read_complete();
  if (has_input_eof_) on_input_closed();
}

reactor::Error DatagramSizeCheck::make_size_error(std::size_t max_bytes) {
  return reactor::Error(fmt::format("a line exceeds the maximum datagram size of {} bytes", max_bytes), EMSGSIZE);
}

void DatagramSizeCheck::on_read(Payload payload) {
  if (payload.size() > max_bytes_) throw make_size_error(max_bytes_);
  Handler::on_read(std::move(payload));
}

void DatagramSplitter::on_read(Payload payload) {
  Slice& remaining = payload.bytes();
  while (remaining.size() > max_bytes_) {
    const bool would_split_crlf = max_bytes_ > 1 && remaining.view().substr(max_bytes_ - 1).starts_with("\r\n");
    const std::size_t size = would_split_crlf ? max_bytes_ - 1 : max_bytes_;
    Handler::on_read(remaining.share(0, size));
    remaining.remove_prefix(size);
  }
  Handler::on_read(std::move(payload));
}

void LineTerminator::on_read(Payload payload) {
  Slice& bytes = payload.bytes();
  const bool is_terminated = bytes.view().ends_with('\n') || bytes.try_append("\n");
  Handler::on_read(is_terminated ? std::move(payload) : Payload(std::string(bytes.view()) + "\n"));
}

void DatagramLimit::on_read(Payload payload) {
  if (remaining_count_ == 0) return;
  Handler::on_read(std::move(payload));
  if (--remaining_count_ > 0) return;
  set_reading(!channel().can_send());
  Handler::on_input_closed();
}

}  // namespace commands
