#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "reactor/channel/channel.h"

namespace reactor {

// Splits the input into lines, regardless of read boundaries. Each line keeps its LF or CRLF. An unterminated last line
// is emitted at EOF.
class LineDecoder final : public Handler {
 public:
  // How many lines one on_read() carries.
  enum class Grouping { one_line, all_whole_lines };

  // A line longer than `max_line_bytes`, excluding its terminator, is discarded, and `on_too_long` is called once for
  // it. With all_whole_lines, the limit applies only to a line that spans reads.
  LineDecoder(std::size_t max_line_bytes, Task on_too_long, Grouping grouping = Grouping::one_line)
      : max_line_bytes_(max_line_bytes), on_too_long_(std::move(on_too_long)), grouping_(grouping) {}

  // For a listener that is a later handler, which does not exist yet when the decoder is constructed.
  void set_too_long_listener(Task listener) { on_too_long_ = std::move(listener); }
  // The buffered start of an unterminated line. It is emitted at its terminator or at EOF, but not after a failure.
  std::string_view partial_line() const { return partial_line_; }
  void discard_partial_line();

  // `can_emit` is called before each line. If it returns false, decoding and reading are suspended until resume().
  // Pausing reads alone is not enough, because one read can contain thousands of lines.
  void set_emit_condition(Callback<bool()> can_emit) { can_emit_ = std::move(can_emit); }
  void resume();

 private:
  void on_read(Payload payload) override;
  void on_input_closed() override;
  void on_inactive(const Error* /*error*/) override { update_buffered_bytes(0); }
  void update_buffered_bytes(std::size_t byte_count);
  void decode_input();
  void emit_partial_line();
  void decode_next_line();
  void append_to_partial_line(std::string_view bytes);
  bool is_within_limit(std::string_view line) const;

  std::size_t max_line_bytes_;
  Task on_too_long_;
  Callback<bool()> can_emit_;
  Grouping grouping_;
  // Set from the point where a line exceeds the limit until its terminator.
  bool is_discarding_ = false;
  // Set from a false `can_emit_` until resume().
  bool is_suspended_ = false;
  // EOF has arrived, and is propagated after the last line.
  bool is_eof_pending_ = false;
  // This decoder's share of LoopStats::buffered_input_bytes.
  std::uint32_t buffered_bytes_ = 0;
  // Input that has not been decoded yet.
  Slice input_;
  std::string partial_line_;
};

}  // namespace reactor
