#include "reactor/handlers/line_decoder.h"

#include <cassert>
#include <utility>

namespace reactor {

void LineDecoder::on_read(Payload payload) {
  // An earlier handler may split one read into several payloads, so input can arrive while decoding is suspended.
  if (input_.empty()) {
    input_ = std::move(payload.bytes());
  } else if (!input_.try_append(payload.view())) {
    input_ = Slice::copy_of(std::string(input_.view()).append(payload.view()));
  }
  decode_input();
}

void LineDecoder::on_input_closed() {
  is_eof_pending_ = true;
  decode_input();
}

void LineDecoder::resume() {
  assert(loop().in_event_loop());
  if (!std::exchange(is_suspended_, false)) return;
  channel().run_guarded([this] { decode_input(); });
  set_reading(!is_suspended_);
}

void LineDecoder::decode_input() {
  const auto has_input = [this] { return !input_.empty() || (is_eof_pending_ && !partial_line_.empty()); };
  while (!is_suspended_ && channel().is_open() && has_input()) {
    is_suspended_ = can_emit_ && !can_emit_();
    if (!is_suspended_) {
      if (input_.empty()) {
        emit_partial_line();
      } else {
        decode_next_line();
      }
    }
  }
  if (!is_suspended_) input_ = {};
  update_buffered_bytes(input_.size() + partial_line_.size());
  if (is_suspended_) return set_reading(false);
  if (std::exchange(is_eof_pending_, false)) Handler::on_input_closed();
}

void LineDecoder::discard_partial_line() {
  assert(loop().in_event_loop());
  std::string().swap(partial_line_);  // Unlike clear(), this frees the memory.
  update_buffered_bytes(input_.size());
}

void LineDecoder::update_buffered_bytes(std::size_t byte_count) {
  Counter& total = loop().stats().buffered_input_bytes;
  total.add(byte_count);
  total.subtract(std::exchange(buffered_bytes_, static_cast<std::uint32_t>(byte_count)));
}

void LineDecoder::decode_next_line() {
  const bool is_continuation = is_discarding_ || !partial_line_.empty();
  const bool is_grouped = grouping_ == Grouping::all_whole_lines && !is_continuation;
  const std::size_t newline_index = is_grouped ? input_.view().rfind('\n') : input_.view().find('\n');
  if (newline_index == std::string_view::npos) return append_to_partial_line(std::exchange(input_, {}).view());
  Slice line = input_.share(0, newline_index + 1);
  input_.remove_prefix(line.size());
  if (is_continuation) {
    append_to_partial_line(line.view());
    emit_partial_line();
  } else if (is_grouped || is_within_limit(line.view())) {
    Handler::on_read(std::move(line));
  } else {
    on_too_long_();
  }
}

void LineDecoder::emit_partial_line() {
  is_discarding_ = false;
  const std::string line = std::exchange(partial_line_, {});
  if (!line.empty()) Handler::on_read(std::string_view(line));
}

void LineDecoder::append_to_partial_line(std::string_view bytes) {
  if (is_discarding_) return;
  partial_line_ += bytes;
  if (is_within_limit(partial_line_)) return;
  is_discarding_ = true;
  discard_partial_line();
  on_too_long_();
}

bool LineDecoder::is_within_limit(std::string_view line) const {
  if (line.ends_with('\n')) line.remove_suffix(1);
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line.size() <= max_line_bytes_;
}

}  // namespace reactor
