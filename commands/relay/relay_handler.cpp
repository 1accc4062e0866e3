#include "commands/relay/relay_handler.h"

#include <cassert>

#include "reactor/handlers/forwarder.h"

namespace commands {

using reactor::Channel;
using reactor::CloseMode;
using reactor::Forwarder;

void RelayHandler::join_channels(Channel& client, Channel& target) {
  assert(&client.loop() == &target.loop() && client.loop().in_event_loop());
  // The three handlers that are added to each channel.
  struct Handlers {
    Handlers(Channel& channel, Channel& other_channel)
        : sink(channel.add_last<reactor::ForwardingSink>()),
          forwarder(channel.add_last<Forwarder>()),
          relay(channel.add_last<RelayHandler>(other_channel)) {}

    void forward_to(const Handlers& other) const {
      forwarder.start(other.sink, [&handler = relay, &source = forwarder](Forwarder::CompletionReason result) {
        // Removing the forwarder discards further input. A failed channel closes only after its input has been read.
        source.remove();
        if (result == Forwarder::CompletionReason::eof) handler.on_eof();
      });
      // on_output_failed() may have fired before these handlers were added.
      if (!relay.channel().can_send()) relay.start_stall_timeout();
    }

    reactor::ForwardingSink& sink;
    Forwarder& forwarder;
    RelayHandler& relay;
  };
  const Handlers client_handlers(client, target);
  const Handlers target_handlers(target, client);
  client_handlers.forward_to(target_handlers);
  target_handlers.forward_to(client_handlers);
}

void RelayHandler::on_eof() {
  has_eof_ = true;
  Channel* other = other_channel_.get();
  // If the other channel has closed, its on_inactive() closes this one.
  if (!other) return;
  if (!other->pipeline().find<RelayHandler>()->has_eof_) return other->shutdown_output();
  channel().close(CloseMode::flush);
  other->close(CloseMode::flush);
}

// A failed channel's remaining input is read only as fast as the other peer accepts it, so on_inactive() would be too
// late to start the timeout.
void RelayHandler::start_stall_timeout() {
  if (Channel* other = other_channel_.get()) other->set_stall_timeout(kStallTimeout);
}

void RelayHandler::on_inactive(const reactor::Error* error) {
  Channel* other = other_channel_.get();
  if (!other) return;
  if (error) {
    other->close(CloseMode::flush_then_reset, kStallTimeout);
  } else {
    other->close(CloseMode::flush);
  }
}

}  // namespace commands
