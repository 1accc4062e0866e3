// send and receive: both state machines, with connections that are reset, stalled and reordered at any message, and
// with processes that fail, are signaled or are killed.

#include <fmt/format.h>

#include <csignal>
#include <list>

#include "commands/transfer/receiver/receiver.h"
#include "commands/transfer/sender/sender.h"
#include "tests/simulation/message_link.h"

namespace simulation {
namespace {

using namespace std::chrono_literals;
using commands::CommandResult;
namespace transfer = commands::transfer;

// Alternates between compressible and incompressible regions.
std::string_view generate_stream(Random& random) {
  constexpr std::size_t kMaxBytes = 400'000;
  static const std::string kBytes = [] {
    std::string bytes = Random(0).next_bytes(2 * kMaxBytes);
    for (std::size_t index = 0; index < bytes.size(); ++index) {
      if (index / 30'000 % 2 == 0) bytes[index] = static_cast<char>(bytes[index] & 3);
    }
    return bytes;
  }();
  const std::size_t size = random.is_one_in(16)  ? 0
                           : random.is_one_in(4) ? random.next_below(kMaxBytes)
                                                 : random.next_log_uniform(20'000);
  return std::string_view(kBytes).substr(random.next_below(kMaxBytes), size);
}

// The lifecycle that Runtime gives a command, around the state machine `Machine`.
template <class Machine>
struct SimulatedProcess {
  std::optional<CommandResult> result;
  bool has_exited = false;
  std::optional<support::FakeExecutor> executor;
  std::optional<Machine> machine;
};

struct SenderProcess : SimulatedProcess<transfer::Sender> {
  std::optional<support::FakeSource> source;
};

struct ReceiverProcess : SimulatedProcess<transfer::Receiver> {
  std::optional<support::FakeSink> sink;
};

class TransferScenario {
 public:
  explicit TransferScenario(Simulation& simulation) : simulation_(simulation), random_(simulation.random) {}

  void run() {
    const Duration receiver_delay = random_.is_one_in(4) ? simulation_.generate_duration() : 0s;
    simulation_.schedule_task(receiver_delay, [this] { start_receiver(generate_part()); });
    start_sender(data_);
    if (has_process_faults_)
      simulation_.schedule_task(receiver_delay + simulation_.generate_duration(), [this] { inject_process_fault(); });
    simulation_.schedule_task(1h, [this] {
      simulation_.require(simulation_.is_loaded(), "a transfer ends");
      simulation_.loop().shutdown_gracefully(0s);
    });
    simulation_.run();
    check_results();
  }

 private:
  // Processes

  std::optional<std::string> generate_part() {
    if (random_.is_one_in(3)) return std::nullopt;
    std::string part(data_.substr(0, random_.next_below(data_.size() + 1)));
    matching_part_bytes_ = part.size();
    if (random_.is_one_in(4)) part = std::string(data_) + "longer";
    if (!part.empty() && random_.is_one_in(3)) {
      matching_part_bytes_ = 0;
      part[random_.next_below(part.size())] ^= 1;
    }
    return part;
  }

  // At most 200 round trips for the whole stream.
  std::size_t generate_buffer_bytes() { return data_.size() / 200 + random_.next_log_uniform(1'000'000); }

  support::DelayGenerator make_delay_generator() {
    return [this, max_microseconds = random_.next_log_uniform(50'000)]() -> Duration {
      // A slow disk or an idle pipe must not look like a dead peer.
      if (remaining_pause_count_ > 0 && random_.is_one_in(20) && remaining_pause_count_-- > 0) return 25s;
      return std::chrono::microseconds(random_.next_log_uniform(max_microseconds));
    };
  }

  void start_sender(std::string_view data) {
    SenderProcess& process = senders_.emplace_back();
    reactor::EventLoop& loop = simulation_.loop();
    transfer::SenderSettings settings;
    settings.buffer_bytes = generate_buffer_bytes() + data.size() / 200;
    settings.stream_count = random_.pick_one<std::size_t>({0, 0, 1, 2, 5});
    settings.compression = static_cast<transfer::CompressionMode>(random_.next_below(3));
    support::FakeSource& source = process.source.emplace(loop, make_delay_generator(), data, random_.is_one_in(2));
    source.choose_read_size = [this](std::size_t max_bytes) {
      return random_.is_one_in(2) ? max_bytes : random_.next_log_uniform(max_bytes);
    };
    source.before_read_completes = [this, &process, window_bytes = settings.buffer_bytes] {
      const transfer::TransferStatus status = process.machine->get_status();
      simulation_.require(status.is_comparing || status.reused_bytes > 0 || process.source->get_file_bytes() ||
                              process.source->offset <= status.written_bytes + window_bytes,
                          "a sender holds at most --buffer");
      return !inject_local_failure(process, process.source->queue);
    };
    process.machine.emplace(transfer::Sender::Dependencies{
                                loop, source, process.executor.emplace(loop, make_delay_generator()),
                                [this, &process](auto on_done) { return start_connect(process, std::move(on_done)); },
                                [](const reactor::Error& error) { return error.what(); }, make_observer(process)},
                            settings, senders_.size());
  }

  void start_receiver(std::optional<std::string> part) {
    ReceiverProcess& process = receivers_.emplace_back();
    reactor::EventLoop& loop = simulation_.loop();
    support::FakeSink& sink = process.sink.emplace(loop, make_delay_generator(), std::move(part));
    sink.before_step = [this, &process] { return !inject_local_failure(process, process.sink->queue); };
    process.machine.emplace(
        transfer::Receiver::Dependencies{loop, sink, process.executor.emplace(loop, make_delay_generator()),
                                         make_observer(process)},
        transfer::TransferSettings{.buffer_bytes = generate_buffer_bytes()}, 1000 * receivers_.size());
  }

  transfer::TransferObserver make_observer(auto& process) {
    return {.on_complete = [this, &process](CommandResult result) {
      simulation_.require(!process.result, "a state machine completes once");
      finish(process, std::move(result));
    }};
  }

  void finish(auto& process, CommandResult result) {
    if (process.result) return;
    simulation_.trace(fmt::format("status {}: {}", result.exit_code(), result.message));
    process.result = std::move(result);
    // The process exits in a later turn, as with Runtime.
    process.machine->close(*process.result,
                           [this, &process] { simulation_.schedule_task(0s, [this, &process] { exit(process); }); });
  }

  void exit(auto& process) {
    if (std::exchange(process.has_exited, true)) return;
    for (MessageLink& link : links_) link.detach(*process.machine);
    process.executor.reset();
    if constexpr (requires { process.sink; }) {
      process.sink->queue.stop();
      reused_bytes_ = process.machine->get_status().reused_bytes;
    } else {
      process.source->queue.stop();
    }
    process.machine.reset();
    // A receiver that has no sender waits indefinitely.
    const auto is_done = [](const ReceiverProcess& receiver) {
      return receiver.has_exited || !receiver.machine->get_status().start_time;
    };
    simulation_.schedule_task(5s, [this, is_done] {
      if (std::ranges::all_of(senders_, &SenderProcess::has_exited) && std::ranges::all_of(receivers_, is_done)) {
        simulation_.loop().shutdown_gracefully(0s);
      }
    });
  }

  // The network

  std::shared_ptr<void> start_connect(SenderProcess& sender, reactor::Callback<void(reactor::Result<>)> on_done) {
    const bool is_unanswered = simulation_.loop().now() < outage_end_time_ && random_.is_one_in(2);
    const Duration delay = is_unanswered ? Duration(10s) : std::chrono::microseconds(random_.next_log_uniform(300'000));
    auto finish_connect = [this, &sender, is_unanswered, on_done = std::move(on_done)]() mutable {
      if (is_unanswered || simulation_.loop().now() < outage_end_time_ || receivers_.empty() ||
          receivers_.back().has_exited) {
        return on_done(std::unexpected(reactor::Error::from_errno(is_unanswered ? ETIMEDOUT : ECONNREFUSED)));
      }
      MessageLink& link =
          links_.emplace_back(simulation_, links_.size(), std::bind_front(&TransferScenario::intercept, this));
      on_done({});
      link.attach(transfer::Side::receiver, *receivers_.back().machine);
      link.attach(transfer::Side::sender, *sender.machine);
    };
    return std::make_shared<reactor::Timer>(simulation_.loop().schedule(delay, std::move(finish_connect)));
  }

  // Faults

  void intercept(MessageLink& link, transfer::Message& message) {
    if (auto* chunk = std::get_if<transfer::Chunk>(&message); chunk && has_process_faults_ && random_.is_one_in(200)) {
      simulation_.trace("a chunk is corrupted");
      chunk->data = reactor::Slice::copy_of(chunk->data.view());
      chunk->data.span()[random_.next_below(chunk->data.size())] ^= 1;
    }
    // The messages that are sent only once or twice get their share of the faults.
    const bool is_frequent = std::holds_alternative<transfer::Chunk>(message) ||
                             std::holds_alternative<transfer::Ack>(message) ||
                             std::holds_alternative<transfer::KeepAlive>(message);
    if (remaining_link_fault_count_ == 0 || !random_.is_one_in(is_frequent ? 20 : 4)) return;
    --remaining_link_fault_count_;
    const auto fail_link = random_.is_one_in(3) ? &MessageLink::stall : &MessageLink::reset;
    if (random_.is_one_in(2)) return (link.*fail_link)();
    for (MessageLink& any_link : links_) (any_link.*fail_link)();
    if (random_.is_one_in(4) && outage_end_time_ == Instant()) {
      outage_end_time_ = simulation_.loop().now() + (has_process_faults_ ? 20 : 4) * simulation_.generate_duration();
    }
  }

  bool inject_local_failure(auto& process, support::DelayQueue& queue) {
    if (!has_process_faults_ || !random_.is_one_in(100)) return false;
    queue.stop();
    finish(process, CommandResult::make_io_error("local failure"));
    return true;
  }

  void inject_process_fault() {
    ReceiverProcess& receiver = receivers_.back();
    switch (random_.next_below(5)) {
      case 0: return finish(senders_.back(), CommandResult::make_signal_exit(SIGINT));
      case 1: return finish(receiver, CommandResult::make_signal_exit(SIGTERM));
      case 2:
        kill(receiver);
        return start_receiver(
            receiver.sink->get_stored_bytes().transform([&](auto /*size*/) { return receiver.sink->data; }));
      case 3: kill(senders_.back()); [[fallthrough]];
      default: start_sender(random_.is_one_in(2) ? data_ : generate_stream(random_));
    }
  }

  void kill(auto& process) {
    if (!process.result) process.result = CommandResult::make_signal_exit(SIGKILL);
    exit(process);
  }

  // Invariants

  void check_results() {
    const auto is_success = [](const auto& process) { return process.result && process.result->is_success(); };
    const auto is_copy = [](const ReceiverProcess& receiver, const SenderProcess& sender) {
      return receiver.sink->data == sender.source->data;
    };
    for (const SenderProcess& sender : senders_) {
      const auto has_copy = [&](const ReceiverProcess& receiver) {
        return receiver.sink->is_committed && is_copy(receiver, sender);
      };
      simulation_.require(!is_success(sender) || std::ranges::any_of(receivers_, has_copy),
                          "a sender's status 0 implies an identical, committed copy");
    }
    for (const ReceiverProcess& receiver : receivers_) {
      const bool is_identical = std::ranges::any_of(senders_, std::bind_front(is_copy, std::cref(receiver)));
      simulation_.require(!is_success(receiver) || (receiver.sink->is_committed && is_identical),
                          "a receiver's status 0 implies an identical, committed copy");
      simulation_.require(!receiver.sink->is_flushed || is_identical, "only a complete, identical stream gets EOF");
    }
    if (has_process_faults_ || simulation_.is_loaded()) return;
    simulation_.require(is_success(senders_.front()) && is_success(receivers_.front()),
                        "a transfer survives network faults");
    const bool can_resume = senders_.front().source->get_file_bytes() && receivers_.front().sink->get_stored_bytes();
    simulation_.require(!can_resume || reused_bytes_ >= matching_part_bytes_, "a matching FILE.part is reused");
  }

  Simulation& simulation_;
  Random& random_;
  std::string_view data_ = generate_stream(random_);
  // Without these, only the network fails, and never for as long as --retry.
  bool has_process_faults_ = random_.is_one_in(2);
  std::size_t remaining_link_fault_count_ = random_.next_below(4);
  int remaining_pause_count_ = random_.is_one_in(8) ? 1 : 0;
  Instant outage_end_time_;
  std::size_t matching_part_bytes_ = 0;
  std::uint64_t reused_bytes_ = 0;
  std::list<MessageLink> links_;
  std::list<SenderProcess> senders_;
  std::list<ReceiverProcess> receivers_;
};

}  // namespace

void simulate_transfer(Simulation& simulation) { TransferScenario(simulation).run(); }

}  // namespace simulation
