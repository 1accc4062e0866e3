#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "commands/transfer/protocol/connection.h"
#include "commands/transfer/protocol/frame_codec.h"
#include "tests/simulation/simulation.h"
#include "tests/support/transfer_fakes.h"

namespace simulation {

// One connection between a sender and a receiver. Messages are encoded, split at random, delayed and decoded. Each
// direction keeps its order, and has a delay of its own, so connections overtake each other.
class MessageLink : reactor::NonCopyable {
 public:
  using Side = commands::transfer::Side;
  using Listener = commands::transfer::ConnectionListener;
  // Sees each message before it is sent, and may change it or fail the link.
  using Interceptor = std::function<void(MessageLink&, commands::transfer::Message&)>;

  MessageLink(Simulation& simulation, std::size_t id, Interceptor interceptor);

  // The end of `side` becomes a connection of `listener`.
  void attach(Side side, Listener& listener);
  // Removes `listener` without telling it, as the exit of its process does.
  void detach(const Listener& listener);
  // Both ends get an error, after the data that is already in transit or in place of it.
  void reset();
  // Nothing is delivered any more, not even a reset.
  void stall();

 private:
  class End final : public commands::transfer::Connection {
   public:
    End(MessageLink& link, Side side);

    void send(commands::transfer::Message message) override;
    bool is_writable() const override { return unacknowledged_bytes_ < link_.capacity_bytes_; }
    std::uint64_t get_received_bytes() const override { return received_bytes_; }
    std::string get_peer_name() const override { return "peer"; }
    void limit_rate(std::uint64_t /*bytes_per_second*/) override {}
    void close() override;
    void reset() override { close(); }

    void send_bytes(std::string_view bytes);
    void receive_bytes(std::string_view bytes);
    void fail();

    Listener* listener = nullptr;
    // What is on its way to this end.
    support::DelayQueue input;

   private:
    End& get_peer() const { return link_.get_end(commands::transfer::get_peer_side(side_)); }

    MessageLink& link_;
    Side side_;
    commands::transfer::FrameDecoder decoder_;
    std::size_t unacknowledged_bytes_ = 0;
    std::uint64_t received_bytes_ = 0;
  };

  End& get_end(Side side) { return side == Side::sender ? sender_end_ : receiver_end_; }

  Simulation& simulation_;
  std::size_t id_;
  Interceptor interceptor_;
  std::size_t capacity_bytes_;
  std::size_t max_delay_microseconds_;
  bool is_reset_ = false;
  End sender_end_{*this, Side::sender};
  End receiver_end_{*this, Side::receiver};
};

}  // namespace simulation
