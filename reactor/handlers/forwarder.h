#pragma once

#include <cstdint>
#include <list>

#include "reactor/channel/channel.h"

namespace reactor {

class Forwarder;

// The destination of any number of Forwarders. It belongs in the pipeline of the channel that they write to.
class ForwardingSink final : public Handler {
 public:
  // Excess bytes are those written while the sink is unwritable. A source is paused by its own first excess write, so
  // idle sources cost nothing. At this total, all sources are paused.
  static constexpr std::size_t kMaxExcessBytes = 16U << 20;

  // Pauses no source until the excess bytes reach `byte_count`.
  void allow_excess(std::size_t byte_count);

 private:
  friend class Forwarder;
  using SourceList = std::list<Forwarder*>;

  ReadMode get_read_mode() const override { return ReadMode::discard; }
  void on_writability_changed() override;
  void on_output_failed(const Error& /*error*/) override { fail_sources(); }
  void on_inactive(const Error* /*error*/) override { fail_sources(); }

  void attach(Forwarder& source);
  void detach(Forwarder& source);
  void forward_payload(Forwarder& source, Payload payload);
  void set_paused(Forwarder& source, bool is_paused);
  void resume_sources();
  void fail_sources();

  SourceList reading_sources_;
  SourceList paused_sources_;
  std::size_t excess_bytes_ = 0;
  std::size_t allowed_excess_bytes_ = 0;
};

// Forwards one direction of a stream: writes its channel's input to a sink on the same loop, with back-pressure. It
// consumes on_read() and propagates all other events. Its channel reads only between start() and completion.
class Forwarder final : public Handler {
 public:
  enum class CompletionReason : std::uint8_t { eof, source_failed, sink_failed };
  // The callback is responsible for any half-close, close or reset. The forwarder performs none.
  using Completion = Callback<void(CompletionReason)>;

  // `on_complete` is called once, unless stop() is called first. If `sink` has already failed, it is called before
  // start() returns. After sink_failed or stop(), the forwarder can be restarted.
  void start(ForwardingSink& sink, Completion on_complete = nullptr);
  void stop();

  // Since the last start().
  std::uint64_t forwarded_bytes() const { return forwarded_bytes_; }

 private:
  friend class ForwardingSink;

  ReadMode get_read_mode() const override {
    return sink_ ? sink_->channel().get_read_mode_for_writes() : ReadMode::discard;
  }
  void on_added() override { set_reading(false); }
  void on_read(Payload payload) override;
  void on_input_closed() override;
  void on_inactive(const Error* /*error*/) override { complete(CompletionReason::source_failed); }
  void complete(CompletionReason result);

  ForwardingSink* sink_ = nullptr;
  // The sink's list that contains this forwarder, and the position in that list.
  ForwardingSink::SourceList* list_ = nullptr;
  ForwardingSink::SourceList::iterator position_;
  Completion on_complete_;
  std::uint64_t forwarded_bytes_ = 0;
};

}  // namespace reactor
