// relay: one client and its target. Either may reset or stop reading.

#include <algorithm>
#include <tuple>

#include "commands/relay/relay_handler.h"
#include "tests/simulation/simulation.h"

namespace simulation {
namespace {

using namespace std::chrono_literals;
using commands::RelayHandler;

// Records its channel's close time, and shuts the loop down when `open_count` reaches 0.
class CloseObserver final : public reactor::Handler {
 public:
  CloseObserver(int& open_count, Instant& close_time) : open_count_(++open_count), close_time_(close_time) {}

 private:
  reactor::ReadMode get_read_mode() const override { return reactor::ReadMode::discard; }
  void on_inactive(const reactor::Error* /*error*/) override {
    close_time_ = loop().now();
    if (--open_count_ == 0) loop().shutdown_gracefully(0s);
  }

  int& open_count_;
  Instant& close_time_;
};

class RelayScenario {
 public:
  explicit RelayScenario(Simulation& simulation) : simulation_(simulation) {
    choose_behavior(random_.is_one_in(2) ? std::tie(client_, target_) : std::tie(target_, client_));
    RelayHandler::join_channels(open_channel(client_), open_channel(target_));
    for (const auto& [source, sink] : {std::pair{&client_, &target_}, {&target_, &client_}}) {
      simulation_.require_release(
          {RelayHandler::kStallTimeout,
           [source] { return has_failed_visibly(source->peer.descriptor) && !source->peer.descriptor.closed_normally; },
           [=] { return source->peer.descriptor.is_closed && sink->peer.descriptor.is_closed; },
           [sink] { return sink->peer.descriptor.acknowledged_bytes; }});
    }
    simulation_.run();
    check_direction(client_, target_);
    check_direction(target_, client_);
  }

 private:
  struct RelaySide {
    SimulatedPeer& peer;
    Instant close_time = {};
  };

  void choose_behavior(std::tuple<RelaySide&, RelaySide&> sides) {
    SimulatedPeer& first = std::get<0>(sides).peer;
    SimulatedPeer& second = std::get<1>(sides).peer;
    switch (random_.next_below(6)) {
      case 0: second.may_send = [&second] { return second.descriptor.is_half_closed; }; break;
      case 1: first.fail_after(random_.next_below(first.text.size() + second.text.size() + 1), ECONNRESET); break;
      case 2:
        // Only the bytes that fit the buffers are certain to be sent, and the reset precedes any EOF.
        first.fail_after(random_.next_below(std::min(first.text.size(), first.max_read_bytes()) + 1), ECONNRESET);
        first.may_send_eof = second.may_acknowledge = SimulatedPeer::never;
        break;
      case 3:
        // Both reset, with each direction paused by back-pressure.
        for (SimulatedPeer* peer : {&first, &second}) {
          peer->fail_after(random_.next_below(std::min(peer->text.size(), peer->max_read_bytes()) + 1), ECONNRESET);
          peer->may_send_eof = peer->may_acknowledge = SimulatedPeer::never;
        }
        break;
      default: break;
    }
  }

  reactor::Channel& open_channel(RelaySide& side) {
    return support::open_channel(simulation_.loop(), side.peer.descriptor, [&](reactor::Channel& channel) {
      channel.add_last<CloseObserver>(open_count_, side.close_time);
    });
  }

  void check_direction(const RelaySide& source_side, const RelaySide& sink_side) {
    const FakeDescriptor& source = source_side.peer.descriptor;
    const FakeDescriptor& sink = sink_side.peer.descriptor;
    simulation_.require(source_side.peer.text.starts_with(sink.written),
                        "a relay forwards bytes in order, without duplicates");
    simulation_.require(!has_seen_eof(sink) || (source.has_input_eof && sink.written == source_side.peer.text),
                        kNormalCloseInvariant);
    if (sink.has_failed) return;
    simulation_.require(source.has_failed || sink.closed_normally, "well-behaved peers get a normal close");
    const bool has_stalled = sink_side.close_time - std::max(start_time_, sink_side.peer.last_acknowledge_time()) >=
                             RelayHandler::kStallTimeout;
    simulation_.require(has_stalled || sink.acknowledged_bytes >= source_side.peer.get_observable_sent_bytes(),
                        "data received before a reset is delivered before the reset is forwarded");
  }

  Simulation& simulation_;
  Random& random_ = simulation_.random;
  const Instant start_time_ = simulation_.loop().now();
  const std::string_view request_ = simulation_.generate_text();
  const std::string_view reply_ = simulation_.generate_text();
  RelaySide client_{simulation_.add_peer("client", FakeDescriptor::Kind::connection, request_, reply_.size())};
  RelaySide target_{simulation_.add_peer("target", FakeDescriptor::Kind::connection, reply_, request_.size())};
  int open_count_ = 0;
};

}  // namespace

void simulate_relay(Simulation& simulation) { RelayScenario{simulation}; }

}  // namespace simulation
