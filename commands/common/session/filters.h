#pragma once

#include <cstdint>
#include <deque>

#include "reactor/channel/channel.h"

// Inbound handlers that transform, split or pace the data of `connect` and `listen`.
namespace commands {

// -C: converts each bare LF to CRLF.
class CrlfFilter final : public reactor::Handler {
  void on_read(reactor::Payload payload) override;

  bool is_after_cr_ = false;
};

// -i: waits for `line_interval` between lines. Reading is paused meanwhile, so it buffers at most one read.
class LinePacer final : public reactor::Handler {
 public:
  explicit LinePacer(reactor::Duration line_interval) : line_interval_(line_interval) {}

 private:
  void on_read(reactor::Payload payload) override;
  void on_input_closed() override;
  void emit_due_lines();
  void schedule_resume(reactor::Duration delay);
  void resume_reading();

  reactor::Duration line_interval_;
  std::deque<reactor::Slice> pending_reads_;
  reactor::Instant next_line_time_{};
  bool has_input_eof_ = false;
  reactor::Timer timer_;
};

// Fails the channel with EMSGSIZE if a read is larger than `max_bytes`.
class DatagramSizeCheck final : public reactor::Handler {
 public:
  explicit DatagramSizeCheck(std::size_t max_bytes) : max_bytes_(max_bytes) {}
  static reactor::Error make_size_error(std::size_t max_bytes);

 private:
  void on_read(reactor::Payload payload) override;

  std::size_t max_bytes_;
};

// Splits a read that -C or the line editor has made larger than one datagram.
class DatagramSplitter final : public reactor::Handler {
 public:
  explicit DatagramSplitter(std::size_t max_bytes) : max_bytes_(max_bytes) {}

 private:
  void on_read(reactor::Payload payload) override;

  std::size_t max_bytes_;
};

// Appends LF to each read that does not end with one.
class LineTerminator final : public reactor::Handler {
  void on_read(reactor::Payload payload) override;
};

// -W: reports EOF after `max_count` datagrams, and discards later ones.
class DatagramLimit final : public reactor::Handler {
 public:
  explicit DatagramLimit(std::uint64_t max_count) : remaining_count_(max_count) {}

 private:
  void on_read(reactor::Payload payload) override;
  // Resumes reading, because a failed channel closes only after its remaining input has been read.
  void on_output_failed(const reactor::Error& /*error*/) override { set_reading(true); }

  std::uint64_t remaining_count_;
};

}  // namespace commands
