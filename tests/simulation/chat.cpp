// chat -l: members join, send messages, and leave by EOF, /quit or a reset. Some never read.

#include "commands/chat/member.h"
#include "tests/simulation/numbered_lines.h"

namespace simulation {
namespace {

using namespace std::chrono_literals;
using commands::chat::Member;
using commands::chat::Room;

class ChatScenario {
 public:
  explicit ChatScenario(Simulation& simulation) : simulation_(simulation), members_(1 + random_.next_below(3)) {
    // The observer is a member for the whole run, and its socket buffer is unlimited.
    observer_.descriptor.capacity = SIZE_MAX;
    observer_.descriptor.reports_in_flight = false;
    observer_.may_send_eof = [this] { return closed_count_ == members_.size(); };
    open_channel(observer_, [this] { simulation_.loop().shutdown_gracefully(0s); });
    char sender = 'a';
    for (SimulatedMember& member : members_) {
      member.sender = sender++;
      member.lines = make_numbered_lines(member.sender, simulation_.generate_text().size(), random_);
      total_bytes_ += member.lines.size();
      simulation_.schedule_task(random_.is_one_in(2) ? 0s : simulation_.generate_duration(),
                                [&, this] { join(member); });
    }
    simulation_.run();
    for (const SimulatedMember& member : members_) check_member(member);
  }

 private:
  struct SimulatedMember {
    char sender = 0;
    std::string lines;
    // `lines`, optionally followed by /quit.
    std::string text;
    SimulatedPeer* peer = nullptr;
  };

  void open_channel(SimulatedPeer& peer, reactor::Task on_closed) {
    // A member writes a whole block of the BroadcastBuffer at a time.
    simulation_.raise_queue_bound(commands::chat::BroadcastBuffer::kBlockBytes);
    reactor::Channel& channel = support::open_channel(
        simulation_.loop(), peer.descriptor, [this](reactor::Channel& opened) { Member::add_to(opened, room_); });
    channel.close_future().add_listener(
        [on_closed = std::move(on_closed)](const auto& /*result*/) mutable { on_closed(); });
  }

  void join(SimulatedMember& member) {
    const bool sends_quit = random_.is_one_in(2);
    member.text = member.lines + (sends_quit ? "/quit\n" : "");
    SimulatedPeer& peer = simulation_.add_peer(std::string("member ") + member.sender, FakeDescriptor::Kind::connection,
                                               member.text, total_bytes_);
    member.peer = &peer;
    if (sends_quit && random_.is_one_in(2)) peer.may_send_eof = SimulatedPeer::never;
    if (random_.is_one_in(3)) peer.may_acknowledge = SimulatedPeer::never;
    if (random_.is_one_in(5)) peer.fail_after(random_.next_below(member.text.size() + 1), ECONNRESET);
    open_channel(peer, [this] { ++closed_count_; });
    const auto has_left = [&peer, sends_quit] {
      return peer.descriptor.has_failed ||
             (peer.get_sent_bytes() == peer.text.size() && (sends_quit || peer.descriptor.has_input_eof));
    };
    simulation_.require_release({Room::kStallTimeout, has_left, [&peer] { return peer.descriptor.is_closed; },
                                 [&peer] { return peer.descriptor.acknowledged_bytes; }});
  }

  void check_member(const SimulatedMember& member) {
    if (!member.peer) return;
    const FakeDescriptor& descriptor = member.peer->descriptor;
    const std::string posted_lines = select_lines(observer_.descriptor.written, member.sender, 1);
    simulation_.require(member.lines.starts_with(posted_lines),
                        "a member's lines are posted whole, in order and without duplicates");
    const std::string_view arrived_text =
        std::string_view(member.lines).substr(0, member.peer->get_observable_sent_bytes());
    simulation_.require(posted_lines.size() >= arrived_text.rfind('\n') + 1, "every line that arrived is posted");
    simulation_.require(!descriptor.closed_normally || descriptor.get_bytes_in_flight() == 0,
                        "a normal close waits for the acknowledgement");
    simulation_.require(
        !has_seen_eof(descriptor) || (posted_lines == member.lines && descriptor.written.ends_with('\n')),
        kNormalCloseInvariant);
    for (const SimulatedMember& other : members_) {
      const std::string received_lines = select_lines(descriptor.written, other.sender, 1);
      simulation_.require(&other == &member ? received_lines.empty() : other.lines.contains(received_lines),
                          "a member receives the others' lines without a gap, and not its own");
    }
  }

  Simulation& simulation_;
  Random& random_ = simulation_.random;
  Room room_{simulation_.loop(), {.history_count = random_.pick_one<std::size_t>({0, 3})}, nullptr};
  SimulatedPeer& observer_ = simulation_.add_peer("observer", FakeDescriptor::Kind::connection, {}, 0);
  std::vector<SimulatedMember> members_;
  std::size_t total_bytes_ = 1000;
  std::size_t closed_count_ = 0;
};

}  // namespace

void simulate_chat(Simulation& simulation) { ChatScenario{simulation}; }

}  // namespace simulation
