#pragma once

#include <utility>

#include "reactor/channel/channel.h"

namespace reactor {

// Writes back everything that it reads, and pauses reading while the channel is not writable.
class EchoHandler final : public Handler {
  // The payload is only written back, so it may be spliced unless a handler such as TLS inspects writes.
  ReadMode get_read_mode() const override { return channel().get_read_mode_for_writes(); }
  void on_read(Payload payload) override { write(std::move(payload)); }
  void on_writability_changed() override { set_reading(is_writable()); }
  void on_input_closed() override { close(CloseMode::flush); }
};

}  // namespace reactor
