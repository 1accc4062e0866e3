#include "commands/common/session/line_merger.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

#include "commands/common/net/error_hints.h"
#include "commands/common/session/filters.h"
#include "commands/common/session/termination.h"
#include "commands/common/text/format.h"
#include "reactor/handlers/idle_timeout_handler.h"

namespace commands {

using reactor::Error;
using reactor::Forwarder;
using reactor::LineDecoder;

constexpr const char* kShutdownMessage = "the transfer was incomplete at shutdown";

// The tail of one peer's pipeline. It starts the peer's Forwarder and reports the peer's result.
class LineMerger::SourceHandler final : public reactor::Handler {
 public:
  SourceHandler(LineMerger& merger, LineDecoder& decoder, Forwarder& forwarder, std::string description,
                reactor::Callback<void(CommandResult)> on_complete)
      : merger_(merger),
        decoder_(decoder),
        forwarder_(forwarder),
        description_(std::move(description)),
        on_complete_(std::move(on_complete)) {}

  std::size_t get_buffered_bytes() const { return decoder_.partial_line().size(); }

  void fail_when_idle(reactor::Duration timeout, Error error) {
    channel().add_first<reactor::IdleTimeoutHandler>(timeout, [this, error = std::move(error)] {
      // A peer that is paused by back-pressure is not idle.
      if (!channel().is_read_paused() && !channel().has_input()) channel().fail(error);
    });
  }

  void begin_drain() { fail_when_idle(kDrainIdleTime, Error(kShutdownMessage)); }

  // A partial line could be mistaken for a complete record, so it is logged instead of written to the output.
  void discard_partial_line() {
    constexpr std::size_t kMaxLoggedBytes = 200;
    const std::string_view line = decoder_.partial_line();
    if (line.empty()) return;
    partial_line_message_ = fmt::format("; its partial line of {} bytes was not written: '{}'{}", line.size(),
                                        line.substr(0, kMaxLoggedBytes), line.size() > kMaxLoggedBytes ? "..." : "");
    decoder_.discard_partial_line();
  }

  void close_normally() {
    flushing_entry_.reset();
    close(reactor::CloseMode::flush);
  }

 private:
  reactor::ReadMode get_read_mode() const override { return reactor::ReadMode::discard; }

  void on_active() override {
    reactor::ForwardingSink* sink = merger_.output_->get_output_sink();
    if (!sink) return close(reactor::CloseMode::reset);
    forwarder_.start(*sink, [this, sink](Forwarder::CompletionReason result) {
      if (result != Forwarder::CompletionReason::eof) return;
      // The connection stays open until its lines are written, so that a write error can still reset it.
      const reactor::ChannelStats stats = sink->channel().get_stats();
      flushing_entry_ =
          merger_.flushing_sources_.emplace(stats.bytes_out + stats.queued_bytes + stats.dropped_bytes, this);
      merger_.close_written_sources();
    });
  }

  // Reached only for lines that had already been read when the output failed.
  void on_read(reactor::Payload payload) override { merger_.output_->write(std::move(payload)); }

  void on_read_complete() override {
    merger_.enforce_buffer_limit(loop());
    merger_.close_written_sources();
  }

  // Suppresses the default close, which would signal to the peer that all its lines were written.
  void on_loop_shutdown() override {}

  void on_inactive(const Error* error) override {
    discard_partial_line();
    merger_.sources_.erase(this);
    if (flushing_entry_) merger_.flushing_sources_.erase(*flushing_entry_);
    if (!error) return on_complete_(CommandResult::make_success());
    on_complete_(CommandResult::make_transfer_error(
        fmt::format("the {} failed: {}{}", description_, append_hint(*error), partial_line_message_)));
  }

  LineMerger& merger_;
  LineDecoder& decoder_;
  Forwarder& forwarder_;
  std::string description_;
  reactor::Callback<void(CommandResult)> on_complete_;
  std::string partial_line_message_;
  std::optional<decltype(flushing_sources_)::iterator> flushing_entry_;
};

LineMerger::LineMerger(std::shared_ptr<LocalEndpoint> output, Config config, reactor::Task on_output_closed)
    : output_(std::move(output)), config_(config), on_output_closed_(std::move(on_output_closed)) {
  output_->set_listener([this](LocalEndpoint::Change /*change*/) { on_output_changed(); });
}

void LineMerger::add_peer(reactor::Channel& peer, std::string description,
                          reactor::Callback<void(CommandResult)> on_complete) {
  const auto reject_line = [] { throw Error(fmt::format("a line is longer than {} MiB", kMaxLineBytes >> 20)); };
  auto& decoder = peer.add_last<LineDecoder>(kMaxLineBytes, reject_line, LineDecoder::Grouping::all_whole_lines);
  peer.add_last<LineTerminator>();
  auto& forwarder = peer.add_last<Forwarder>();
  SourceHandler& source =
      peer.add_last<SourceHandler>(*this, decoder, forwarder, std::move(description), std::move(on_complete));
  sources_.insert(&source);
  if (is_draining_) source.begin_drain();
  if (const reactor::Duration timeout = config_.idle_timeout; timeout > reactor::Duration::zero()) {
    source.fail_when_idle(timeout, Error(fmt::format("no data transferred for {} (-w)", format_duration(timeout))));
  }
}

void LineMerger::begin_drain() {
  is_draining_ = true;
  for (SourceHandler* source : sources_) source->begin_drain();
}

void LineMerger::reset_peers() {
  for (SourceHandler* source : sources_) source->channel().fail(Error(kShutdownMessage));
}

void LineMerger::on_output_changed() {
  if (output_->output_state() != LocalEndpoint::OutputState::open) return on_output_closed_();
  close_written_sources();
}

void LineMerger::close_written_sources() {
  const reactor::ForwardingSink* sink = output_->get_output_sink();
  if (flushing_sources_.empty() || !sink || !sink->channel().can_send()) return;
  const std::uint64_t written_bytes = sink->channel().get_stats().get_acknowledged_bytes();
  while (!flushing_sources_.empty() && flushing_sources_.begin()->first <= written_bytes) {
    flushing_sources_.extract(flushing_sources_.begin()).mapped()->close_normally();
  }
  if (!flushing_sources_.empty()) output_->request_flush_event();
}

void LineMerger::enforce_buffer_limit(reactor::EventLoop& loop) {
  while (loop.stats().buffered_input_bytes.get() > config_.max_buffered_bytes) {
    SourceHandler& largest_source = *std::ranges::max(sources_, {}, &SourceHandler::get_buffered_bytes);
    if (largest_source.get_buffered_bytes() == 0) return;
    largest_source.discard_partial_line();
    largest_source.channel().fail(
        Error(fmt::format("the partial lines of all peers exceed {}, and this peer's is the longest",
                          format_bytes(static_cast<double>(config_.max_buffered_bytes)))));
  }
}

}  // namespace commands
