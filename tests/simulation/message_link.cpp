#include "tests/simulation/message_link.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace simulation {

using commands::transfer::Message;

MessageLink::MessageLink(Simulation& simulation, std::size_t id, Interceptor interceptor)
    : simulation_(simulation),
      id_(id),
      interceptor_(std::move(interceptor)),
      capacity_bytes_(simulation.random.next_log_uniform(500'000)),
      max_delay_microseconds_(simulation.random.next_log_uniform(200'000)) {}

void MessageLink::attach(Side side, Listener& listener) {
  End& end = get_end(side);
  end.listener = &listener;
  end.send_bytes(commands::transfer::encode_preamble(side));
  listener.on_connected(end);
}

void MessageLink::detach(const Listener& listener) {
  for (End* end : {&sender_end_, &receiver_end_}) {
    if (end->listener == &listener) end->close();
  }
}

void MessageLink::reset() {
  simulation_.trace(fmt::format("link {} is reset", id_));
  for (End* end : {&sender_end_, &receiver_end_}) {
    if (simulation_.random.is_one_in(2)) {
      end->input.push([end] { end->fail(); });
    } else {
      end->input.stop();
      simulation_.schedule_task(std::chrono::microseconds(max_delay_microseconds_), [end] { end->fail(); });
    }
  }
  is_reset_ = true;
}

void MessageLink::stall() {
  simulation_.trace(fmt::format("link {} stalls", id_));
  sender_end_.input.stop();
  receiver_end_.input.stop();
}

MessageLink::End::End(MessageLink& link, Side side)
    : input(link.simulation_.loop(),
            [&link] {
              return std::chrono::microseconds(link.simulation_.random.next_log_uniform(link.max_delay_microseconds_));
            }),
      link_(link),
      side_(side),
      decoder_(commands::transfer::get_peer_side(side)) {}

void MessageLink::End::send(Message message) {
  link_.simulation_.require(listener != nullptr, "a released connection is not used");
  link_.interceptor_(link_, message);
  const auto describe = []<class T>(T& body) {
    return fmt::format("{} {}", T::kName, fmt::join(body.get_fields(), " "));
  };
  if (link_.simulation_.is_traced())
    link_.simulation_.trace(fmt::format("link {}: {}", link_.id_, std::visit(describe, message)));
  const commands::transfer::Frame frame = commands::transfer::encode_frame(std::move(message));
  send_bytes(frame.header + std::string(frame.data.view()));
}

void MessageLink::End::send_bytes(std::string_view bytes) {
  unacknowledged_bytes_ += bytes.size();
  Random& random = link_.simulation_.random;
  while (!bytes.empty() && !link_.is_reset_) {
    const std::string segment(
        bytes.substr(0, random.is_one_in(4) ? 1 + random.next_below(bytes.size()) : bytes.size()));
    bytes.remove_prefix(segment.size());
    get_peer().input.push([this, segment] {
      get_peer().receive_bytes(segment);
      const bool was_writable = is_writable();
      unacknowledged_bytes_ -= segment.size();
      if (listener && !was_writable && is_writable()) listener->on_writable(*this);
    });
  }
}

void MessageLink::End::receive_bytes(std::string_view bytes) {
  received_bytes_ += bytes.size();
  while (listener && !bytes.empty()) {
    auto message = decoder_.decode(bytes);
    link_.simulation_.require(message.has_value(), "every frame can be decoded");
    if (!message) return;
    if (*message) listener->on_message(*this, **std::move(message));
  }
  if (listener) listener->on_read_complete(*this);
}

void MessageLink::End::close() {
  listener = nullptr;
  get_peer().input.push([&peer = get_peer()] { peer.fail(); });
}

void MessageLink::End::fail() {
  if (Listener* last_listener = std::exchange(listener, nullptr)) {
    last_listener->on_disconnected(*this, reactor::Error::from_errno(ECONNRESET));
  }
}

}  // namespace simulation
