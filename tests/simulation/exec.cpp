// --exec: a ExecSession between a peer and a command that may fail, ignore SIGTERM, or never read.

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "commands/common/session/exec_session.h"
#include "tests/simulation/simulation.h"

namespace simulation {
namespace {

using namespace std::chrono_literals;
using commands::CommandResult;
using commands::ExecSession;
using commands::kExitStatusTimeout;
using HalfClose = commands::TerminationPolicy::HalfClose;

// A simulated child process: writes its output, closes its stdout, and exits after a random delay.
struct FakeCommand {
  SimulatedPeer& input;
  SimulatedPeer& output;
  int planned_status;
  bool waits_for_eof;
  bool ignores_sigterm;

  reactor::Callback<void(int)> on_exit = nullptr;
  reactor::Task on_tree_exit = nullptr;
  std::optional<Instant> exit_time = std::nullopt;
  std::optional<int> status = std::nullopt;
  bool is_exit_scheduled = false;
};

class ExecScenario {
 public:
  explicit ExecScenario(Simulation& simulation) : simulation_(simulation) {
    policy_.half_close =
        random_.pick_one({HalfClose::after_input, HalfClose::after_input, HalfClose::always, HalfClose::never});
    if (random_.is_one_in(4)) policy_.idle_timeout = simulation_.generate_duration() + 20ms;
    choose_behavior();
    support::open_channel(simulation_.loop(), peer_.descriptor, [this](reactor::Channel& channel) {
      const auto on_finished = [this](const CommandResult& result) { on_session_end(result); };
      session_.emplace(std::make_unique<FakeProcess>(*this), commands::LocalEndpoint::StreamConfig{}, channel,
                       commands::Session::Config{nullptr, policy_, "connection", on_finished});
    });
    if (random_.is_one_in(12)) {
      simulation_.schedule_task(simulation_.generate_duration(), [this] {
        simulation_.trace("a signal stops the server");
        is_stopped_ = true;
        if (session_) session_->stop_after(random_.pick_one<Duration>({0s, ExecSession::kTerminateDelay}));
      });
    }
    simulation_.require_release(
        {ExecSession::kTerminateDelay + reactor::ProcessTerminator::kKillDelay,
         [this] { return has_failed_visibly(peer_.descriptor) && !peer_.descriptor.closed_normally; },
         [this] { return status_.has_value(); }});
    simulation_.before_select = [this] { update_command(); };
    simulation_.run();
    check_result();
  }

 private:
  class FakeProcess final : public reactor::Process {
   public:
    explicit FakeProcess(ExecScenario& scenario) : scenario_(scenario), command_(scenario.command_) {}
    ~FakeProcess() override {
      command_.on_exit = nullptr;
      command_.on_tree_exit = nullptr;
    }

    std::unique_ptr<reactor::Stream> take_stdin() override {
      return std::make_unique<support::FakeStream>(command_.input.descriptor);
    }
    std::unique_ptr<reactor::Stream> take_stdout() override {
      return std::make_unique<support::FakeStream>(command_.output.descriptor);
    }
    void set_exit_listener(reactor::Callback<void(int)> listener) override { command_.on_exit = std::move(listener); }

    void signal_tree(int signal) override {
      if (signal == SIGTERM && command_.ignores_sigterm) return;
      // A command that traps SIGTERM may exit with status 0.
      scenario_.exit_command(signal == SIGTERM && scenario_.random_.is_one_in(3) ? 0 : 128 + signal);
    }

    void call_when_tree_exits(reactor::Task listener) override {
      command_.on_tree_exit = std::move(listener);
      if (command_.status) scenario_.schedule_exit_events();
    }

   private:
    ExecScenario& scenario_;
    FakeCommand& command_;
  };

  void choose_behavior() {
    command_.input.descriptor.reports_in_flight = false;
    command_.output.may_send = [this] { return !command_.status; };
    const bool peer_fails = random_.is_one_in(3);
    const bool never_reads = !command_.waits_for_eof && random_.is_one_in(3);
    if (never_reads) command_.input.may_acknowledge = SimulatedPeer::never;
    if (!peer_fails) return;
    // If the command neither reads nor exits, only the bytes that fit the buffers are certain to be sent.
    const bool is_stuck = never_reads && random_.is_one_in(2);
    if (is_stuck) command_.output.may_send_eof = SimulatedPeer::never;
    const std::size_t reachable_bytes =
        is_stuck ? std::min(peer_.text.size(), peer_.max_read_bytes()) : peer_.text.size();
    peer_.fail_after(random_.next_below(reachable_bytes + command_.output.text.size() + 1), ECONNRESET);
  }

  void update_command() {
    if (command_.status) return;
    const FakeDescriptor& input = command_.input.descriptor;
    const FakeDescriptor& output = command_.output.descriptor;
    simulation_.require(!input.is_closed || (peer_.descriptor.has_input_eof && input.written == peer_.text),
                        "a command reads EOF only after a complete stream");
    if (command_.is_exit_scheduled || !output.has_input_eof || (command_.waits_for_eof && !input.is_closed)) return;
    command_.is_exit_scheduled = true;
    exit_timer_ = simulation_.loop().schedule(random_.is_one_in(2) ? 0s : simulation_.generate_duration(),
                                              [this] { exit_command(command_.planned_status); });
  }

  void exit_command(int status) {
    if (command_.status) return;
    simulation_.trace(fmt::format("the command exits with {}", status));
    command_.status = status;
    command_.exit_time = simulation_.loop().now();
    command_.output.descriptor.has_input_eof = true;
    command_.input.descriptor.inject_error(EPIPE);
    schedule_exit_events();
  }

  void schedule_exit_events() {
    simulation_.schedule_task(0s, [this] {
      if (command_.on_exit) std::exchange(command_.on_exit, nullptr)(*command_.status);
      if (command_.on_tree_exit) std::exchange(command_.on_tree_exit, nullptr)();
    });
  }

  void on_session_end(const CommandResult& result) {
    simulation_.trace(fmt::format("the session ends with {} {}", result.exit_code(), result.message));
    simulation_.require(command_.status.has_value(), "no command outlives its session");
    status_ = result.exit_code();
    session_.reset();
    simulation_.loop().shutdown_gracefully(0s);
  }

  void check_result() {
    const FakeDescriptor& peer = peer_.descriptor;
    const std::string_view output = command_.output.text;
    simulation_.require(output.starts_with(peer.written),
                        "the peer receives the command's output in order, without duplicates");
    simulation_.require(peer_.text.starts_with(command_.input.descriptor.written),
                        "the command receives the peer's bytes in order, without duplicates");
    if (has_seen_eof(peer)) {
      const Duration status_timeout =
          policy_.idle_timeout > 0s ? std::min(policy_.idle_timeout, kExitStatusTimeout) : kExitStatusTimeout;
      const bool is_status_late = policy_.half_close == HalfClose::always ||
                                  *peer.eof_time - command_.output.eof_time() >= status_timeout ||
                                  (policy_.idle_timeout > 0s && *peer.eof_time <= command_.exit_time);
      simulation_.require(peer.written == output && (command_.status == 0 || is_status_late), kNormalCloseInvariant);
    }
    if (status_ == 0) {
      simulation_.require(peer.closed_normally && peer.get_bytes_in_flight() == 0 && command_.status == 0,
                          "status 0 means that the command succeeded, and the peer acknowledged its output");
    }
    if (peer.has_failed || is_stopped_ || policy_.idle_timeout > 0s) return;
    simulation_.require(peer.written == output && peer.get_bytes_in_flight() == 0,
                        "a failed command's output is delivered before the reset");
    simulation_.require(status_ == command_.planned_status, "the session's status is the command's exit status");
  }

  Simulation& simulation_;
  Random& random_ = simulation_.random;
  const std::string_view request_ = simulation_.generate_text();
  const std::string_view reply_ = simulation_.generate_text();
  SimulatedPeer& peer_ = simulation_.add_peer("peer", FakeDescriptor::Kind::connection, request_, reply_.size());
  FakeCommand command_{simulation_.add_peer("stdin", FakeDescriptor::Kind::sink, {}, request_.size()),
                       simulation_.add_peer("stdout", FakeDescriptor::Kind::source, reply_, 0),
                       random_.pick_one({0, 0, 7, 137}), random_.is_one_in(2), random_.is_one_in(4)};
  commands::TerminationPolicy policy_;
  std::optional<ExecSession> session_;
  reactor::Timer exit_timer_;
  bool is_stopped_ = false;
  std::optional<int> status_;
};

}  // namespace

void simulate_exec(Simulation& simulation) { ExecScenario{simulation}; }

}  // namespace simulation
