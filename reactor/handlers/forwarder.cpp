#include "reactor/handlers/forwarder.h"

#include <cassert>
#include <utility>

namespace reactor {

void Forwarder::start(ForwardingSink& sink, Completion on_complete) {
  assert(loop().in_event_loop() && &sink.loop() == &loop());
  assert(!sink_);
  forwarded_bytes_ = 0;
  on_complete_ = std::move(on_complete);
  sink_ = &sink;
  sink.attach(*this);
  if (!sink.channel().can_send()) complete(CompletionReason::sink_failed);
}

void Forwarder::stop() {
  if (!sink_) return;
  assert(loop().in_event_loop());
  std::exchange(sink_, nullptr)->detach(*this);
  on_complete_ = nullptr;
  set_reading(false);
}

void Forwarder::on_read(Payload payload) {
  // After completion, an earlier handler may still deliver the rest of a read.
  if (!sink_) return Handler::on_read(std::move(payload));
  forwarded_bytes_ += payload.size();
  sink_->forward_payload(*this, std::move(payload));
}

void Forwarder::on_input_closed() {
  complete(CompletionReason::eof);
  Handler::on_input_closed();
}

void Forwarder::complete(CompletionReason result) {
  if (!sink_) return;
  Completion on_complete = std::move(on_complete_);
  stop();
  if (on_complete) on_complete(result);
}

void ForwardingSink::attach(Forwarder& source) {
  source.list_ = &paused_sources_;
  source.position_ = paused_sources_.insert(paused_sources_.end(), &source);
  if (is_writable()) set_paused(source, false);
}

void ForwardingSink::detach(Forwarder& source) { std::exchange(source.list_, nullptr)->erase(source.position_); }

void ForwardingSink::forward_payload(Forwarder& source, Payload payload) {
  if (!is_writable()) excess_bytes_ += payload.size();
  channel().write(std::move(payload));
  // A closed sink receives on_inactive() only after this turn's other reads, so check here.
  if (!channel().can_send()) return fail_sources();
  if (is_writable() || excess_bytes_ < allowed_excess_bytes_ || source.sink_ != this) return;
  // For fairness, sources that are paused without having read are resumed first.
  while (excess_bytes_ >= kMaxExcessBytes && !reading_sources_.empty()) {
    Forwarder& other = *reading_sources_.back();
    set_paused(other, true);
    paused_sources_.splice(paused_sources_.begin(), paused_sources_, other.position_);
  }
  set_paused(source, true);
}

void ForwardingSink::set_paused(Forwarder& source, bool is_paused) {
  SourceList& list = is_paused ? paused_sources_ : reading_sources_;
  list.splice(list.end(), *std::exchange(source.list_, &list), source.position_);
  source.set_reading(!is_paused);
}

void ForwardingSink::on_writability_changed() {
  if (is_writable()) {
    excess_bytes_ = 0;
    resume_sources();
  }
  Handler::on_writability_changed();
}

void ForwardingSink::allow_excess(std::size_t byte_count) {
  assert(loop().in_event_loop());
  allowed_excess_bytes_ = byte_count;
  if (excess_bytes_ < byte_count) resume_sources();
}

void ForwardingSink::resume_sources() {
  while (!paused_sources_.empty()) set_paused(*paused_sources_.front(), false);
}

void ForwardingSink::fail_sources() {
  for (const SourceList* sources : {&reading_sources_, &paused_sources_}) {
    while (!sources->empty()) sources->front()->complete(Forwarder::CompletionReason::sink_failed);
  }
}

}  // namespace reactor
