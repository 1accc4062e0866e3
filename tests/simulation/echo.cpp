// serve-echo: clients connect and close on reused descriptors, handlers act at random, and the loop may shut down.

#include <fmt/core.h>

#include <algorithm>

#include "reactor/handlers/echo_handler.h"
#include "tests/simulation/simulation.h"

namespace simulation {
namespace {

using namespace std::chrono_literals;
using reactor::Channel;
using reactor::Handler;

struct EchoClient {
  SimulatedPeer* peer = nullptr;
  // Null after on_inactive().
  Channel* channel = nullptr;
  std::size_t received_bytes = 0;
  // A handler or the shutdown may have closed it before the echo was complete.
  bool is_interrupted = false;
};

class EchoScenario {
 public:
  explicit EchoScenario(Simulation& simulation) : simulation_(simulation), clients_(1 + random_.next_below(4)) {
    for (EchoClient& client : clients_)
      simulation_.schedule_task(random_.is_one_in(2) ? 0s : simulation_.generate_duration(),
                                [&, this] { connect_client(client); });
    if (random_.is_one_in(4)) {
      simulation_.schedule_task(simulation_.generate_duration(), [this] {
        simulation_.trace("the server begins shutdown");
        drain_timeout_ = random_.is_one_in(2) ? kLongDrainTimeout : simulation_.generate_duration();
        simulation_.loop().shutdown_gracefully(*drain_timeout_);
      });
    }
    simulation_.run();
    for (const EchoClient& client : clients_) {
      if (client.peer) check_client(client);
    }
  }

 private:
  static constexpr Duration kLongDrainTimeout = 24h;

  // Precedes the EchoHandler. From inside its events it closes channels, edits the pipeline, pauses reads or throws.
  class RandomActionHandler final : public Handler {
   public:
    RandomActionHandler(EchoScenario& scenario, EchoClient& client) : scenario_(scenario), client_(client) {}

   private:
    reactor::ReadMode get_read_mode() const override { return reactor::ReadMode::discard; }
    void on_active() override {
      run_random_action();
      Handler::on_active();
    }

    void on_read(reactor::Payload payload) override {
      Handler::on_read(std::move(payload));
      run_random_action();
    }

    void on_read_complete() override {
      run_random_action();
      Handler::on_read_complete();
    }

    void on_input_closed() override {
      run_random_action();
      Handler::on_input_closed();
    }

    void on_writability_changed() override {
      run_random_action();
      Handler::on_writability_changed();
    }

    void on_inactive(const reactor::Error* error) override {
      scenario_.simulation_.require(client_.channel != nullptr, "on_inactive() is called once");
      const FakeDescriptor& descriptor = client_.peer->descriptor;
      scenario_.simulation_.require(descriptor.has_failed || descriptor.closed_normally == !error,
                                    "on_inactive() distinguishes a normal close from a reset");
      client_.channel = nullptr;
      scenario_.on_client_closed();
    }

    void run_random_action() {
      Simulation& simulation = scenario_.simulation_;
      simulation.require(client_.channel != nullptr, "on_inactive() is the last event");
      if (!scenario_.has_random_actions_ || !simulation.random.is_one_in(16)) return;
      switch (simulation.random.next_below(4)) {
        case 0: return scenario_.close_random_client();
        case 1: return channel().add_first<Handler>().remove();
        case 2:
          set_reading(false);
          resume_timer_ = loop().schedule(simulation.generate_duration(), [this] { set_reading(true); });
          return;
        default:
          if (!simulation.random.is_one_in(4)) return;
          client_.is_interrupted = true;
          throw reactor::Error("a handler threw");
      }
    }

    EchoScenario& scenario_;
    EchoClient& client_;
    reactor::Timer resume_timer_;
  };

  void connect_client(EchoClient& client) {
    const std::string_view text = simulation_.generate_text();
    const std::string name = fmt::format("client {}", &client - clients_.data());
    SimulatedPeer& peer = simulation_.add_peer(name, FakeDescriptor::Kind::connection, text, text.size());
    if (random_.is_one_in(5)) peer.fail_after(random_.next_below(2 * text.size() + 1), ECONNRESET);
    client.peer = &peer;
    // A client that connects after shutdown has begun may arrive in the loop's last turn.
    client.is_interrupted = drain_timeout_.has_value();
    support::open_channel(simulation_.loop(), peer.descriptor, [&](Channel& channel) {
      client.channel = &channel;
      channel.add_last<ByteCounter>(client.received_bytes);
      channel.add_last<RandomActionHandler>(*this, client);
      channel.add_last<reactor::EchoHandler>();
    });
  }

  void close_random_client() {
    EchoClient& client = clients_[random_.next_below(clients_.size())];
    if (!client.channel) return;
    simulation_.trace(client.peer->name + " is closed by a handler");
    client.is_interrupted = true;
    random_.is_one_in(2) ? client.channel->close(reactor::CloseMode::reset)
                         : client.channel->close(reactor::CloseMode::flush);
  }

  void on_client_closed() {
    if (has_random_actions_ && random_.is_one_in(8)) close_random_client();
    if (++closed_count_ == clients_.size()) simulation_.loop().shutdown_gracefully(0s);
  }

  void check_client(const EchoClient& client) {
    const SimulatedPeer& peer = *client.peer;
    const FakeDescriptor& descriptor = peer.descriptor;
    simulation_.require(!client.channel, "every channel gets on_inactive()");
    simulation_.require(peer.text.starts_with(descriptor.written), "the echo is in order, without duplicates");
    simulation_.require(!descriptor.closed_normally || descriptor.get_bytes_in_flight() == 0,
                        "a normal close waits for the acknowledgement");
    if (has_seen_eof(descriptor)) {
      simulation_.require(descriptor.written.size() == client.received_bytes,
                          "a client sees EOF only after the complete echo");
    }
    if (client.is_interrupted) return;
    simulation_.require(!descriptor.closed_normally || client.received_bytes >= peer.get_observable_sent_bytes(),
                        "a normal close leaves nothing unread");
    if (descriptor.has_failed || drain_timeout_.value_or(kLongDrainTimeout) != kLongDrainTimeout) return;
    simulation_.require(descriptor.closed_normally, "a well-behaved client gets a normal close");
    simulation_.require(drain_timeout_ || descriptor.written == peer.text,
                        "a well-behaved client receives the complete echo");
  }

  Simulation& simulation_;
  Random& random_ = simulation_.random;
  std::vector<EchoClient> clients_;
  const bool has_random_actions_ = random_.is_one_in(2);
  std::size_t closed_count_ = 0;
  std::optional<Duration> drain_timeout_;
};

}  // namespace

void simulate_echo(Simulation& simulation) { EchoScenario{simulation}; }

}  // namespace simulation
