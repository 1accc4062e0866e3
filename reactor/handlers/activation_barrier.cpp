#include "reactor/handlers/activation_barrier.h"

#include <cassert>

namespace reactor {

void ActivationBarrier::on_active() {
  set_reading(false);
  listener_(*this, nullptr);
}

void ActivationBarrier::open() {
  assert(loop().in_event_loop());
  remove();
  channel().run_guarded([this] {
    Handler::on_active();
    for (Payload& payload : buffered_reads_) Handler::on_read(std::move(payload));
    if (!buffered_reads_.empty()) Handler::on_read_complete();
    if (is_input_closed_) Handler::on_input_closed();
  });
}

void ActivationBarrier::on_inactive(const Error* error) {
  const Error unserved_error("closed before it was served");
  listener_(*this, error ? error : &unserved_error);
}

}  // namespace reactor
