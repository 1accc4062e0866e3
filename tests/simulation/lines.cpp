// listen -k --lines: several peers at once, merged into one stdout that may fail.

#include "commands/common/session/line_merger.h"
#include "tests/simulation/numbered_lines.h"

namespace simulation {
namespace {

using namespace std::chrono_literals;
using commands::CommandResult;
using commands::LineMerger;
using commands::LocalEndpoint;

class LinesScenario {
 public:
  explicit LinesScenario(Simulation& simulation) : simulation_(simulation), senders_(1 + random_.next_below(4)) {
    std::size_t total_bytes = 0;
    char letter = 'a';
    for (Sender& sender : senders_) {
      sender.letter = letter++;
      sender.lines = make_numbered_lines(sender.letter, simulation_.generate_text().size(), random_);
      total_bytes += sender.lines.size();
      simulation_.schedule_task(random_.is_one_in(2) ? 0s : simulation_.generate_duration(),
                                [&, this] { connect_sender(sender); });
    }
    output_ = &simulation_.add_peer("stdout", FakeDescriptor::Kind::sink, {}, total_bytes);
    output_->descriptor.reports_in_flight = random_.is_one_in(3);
    if (random_.is_one_in(6)) output_->fail_after(random_.next_below(total_bytes + 1), ENOSPC);
    local_endpoint_ =
        LocalEndpoint::open(simulation_.loop(), {}, {std::make_unique<support::FakeStream>(output_->descriptor)});
    merger_.emplace(local_endpoint_, LineMerger::Config{.max_buffered_bytes = max_buffered_bytes_},
                    [this] { finish_output(); });
    simulation_.before_select = [this] {
      simulation_.require(simulation_.loop().stats().buffered_input_bytes.get() <= max_buffered_bytes_,
                          "partial lines stay within max_buffered_bytes");
    };
    simulation_.run();
    check_output();
  }

 private:
  struct Sender {
    char letter = 0;
    std::string lines;
    SimulatedPeer* peer = nullptr;
  };

  void connect_sender(Sender& sender) {
    if (is_finishing_) return;
    SimulatedPeer& peer =
        simulation_.add_peer(std::string("sender ") + sender.letter, FakeDescriptor::Kind::connection, sender.lines, 0);
    sender.peer = &peer;
    // A read also releases the partial line that was buffered before it.
    simulation_.raise_queue_bound(kMaxPaddingBytes + 16);
    if (random_.is_one_in(4)) peer.fail_after(random_.next_below(sender.lines.size() + 1), ECONNRESET);
    support::open_channel(simulation_.loop(), peer.descriptor, [this](reactor::Channel& channel) {
      merger_->add_peer(channel, "connection", [this](const CommandResult& /*result*/) {
        if (++closed_count_ == senders_.size()) finish_output();
      });
    });
  }

  void finish_output() {
    if (std::exchange(is_finishing_, true)) return;
    local_endpoint_->finish(CommandResult::make_success(), [this](const CommandResult& result) {
      status_ = result.exit_code();
      simulation_.loop().shutdown_gracefully(0s);
    });
  }

  void check_output() {
    const FakeDescriptor& output = output_->descriptor;
    const std::string_view written =
        std::string_view(output.written).substr(0, output.reports_in_flight ? output.acknowledged_bytes : SIZE_MAX);
    simulation_.require(status_ == 0 || output.has_failed, "only a failed stdout fails the server");
    std::size_t total_bytes = 0;
    for (const Sender& sender : senders_) {
      if (!sender.peer) continue;
      const FakeDescriptor& descriptor = sender.peer->descriptor;
      const std::string lines = select_lines(written, sender.letter);
      total_bytes += lines.size();
      simulation_.require(sender.lines.starts_with(lines), "lines are written whole, in order and without duplicates");
      simulation_.require(!has_seen_eof(descriptor) || lines == sender.lines, kNormalCloseInvariant);
      if (status_ != 0 || max_buffered_bytes_ < SIZE_MAX) continue;
      simulation_.require(descriptor.has_failed || descriptor.closed_normally,
                          "a well-behaved sender gets a normal close");
      const std::string_view arrived_text = sender.peer->text.substr(0, sender.peer->get_observable_sent_bytes());
      simulation_.require(lines.size() >= arrived_text.rfind('\n') + 1, "every complete line that arrived is written");
    }
    simulation_.require(status_ != 0 || total_bytes == written.size(), "no partial line is written");
  }

  Simulation& simulation_;
  Random& random_ = simulation_.random;
  std::vector<Sender> senders_;
  const std::size_t max_buffered_bytes_ = random_.is_one_in(4) ? random_.next_log_uniform(4000) : SIZE_MAX;
  SimulatedPeer* output_ = nullptr;
  std::shared_ptr<LocalEndpoint> local_endpoint_;
  std::optional<LineMerger> merger_;
  std::size_t closed_count_ = 0;
  bool is_finishing_ = false;
  std::optional<int> status_;
};

}  // namespace

void simulate_lines(Simulation& simulation) { LinesScenario{simulation}; }

}  // namespace simulation
