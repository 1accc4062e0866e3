#include <chrono>
#include <cstdint>
#include <memory>
#include <utility>

#include "commands/common/session/progress.h"
#include "commands/common/session/readline_stdio.h"
#include "commands/common/session/service.h"
#include "commands/common/session/session.h"
#include "commands/common/session/session_hints.h"

namespace commands {
namespace {

using namespace std::chrono_literals;
using reactor::StdioKind;

// Connects one peer at a time to stdin and stdout, which are opened when the first peer connects.
class StdioService final : public Service {
 public:
  StdioService(Runtime& runtime, const ServiceConfig& config) : Service(runtime, config), policy_(config.policy) {}

 private:
  void serve(const Peer& peer, Completion on_complete) override {
    if (!stdio_) open_stdio();
    add_peer_filters(peer.channel);
    if (shows_progress_) {
      peer.channel.add_last<ProgressHandler>(std::exchange(input_size_bytes_, 0), config_.progress ? 0s : 1s,
                                             is_output_terminal_ && !config_.progress);
    }
    add_stdio_hints(peer.channel, *stdio_, policy_);
    if (config_.warns_of_idle_peer && stdio_->input_state() == LocalEndpoint::InputState::absent) {
      peer.channel.add_last<IdlePeerHint>();
    }
    auto on_session_complete = [this, on_complete = std::move(on_complete)](CommandResult result) mutable {
      session_ = nullptr;
      if (policy_.keeps_output_open) {
        if (is_stdout_closed()) return finish(std::move(result));
        // Between peers, stdout can still fail or be closed by its reader.
        stdio_->set_listener([this](LocalEndpoint::Change /*change*/) {
          if (is_stdout_closed()) finish(CommandResult::make_success());
        });
      }
      on_complete(std::move(result));
    };
    session_ = &Session::add_to(peer.channel, {stdio_, policy_, peer.description, std::move(on_session_complete)});
    if (is_draining_) session_->begin_drain();
  }

  std::size_t get_capacity() const override { return 1; }

  void set_client_waiting(bool is_waiting) override {
    if (session_) session_->set_client_waiting(is_waiting);
  }

  void begin_drain() override {
    is_draining_ = true;
    if (session_) session_->begin_drain();
  }

  void reset_peers() override {
    if (session_) session_->stop();
  }

  void open_stdio() {
    StdioConfigs streams = config_.uses_line_editor ? take_readline_stdio(runtime_.loop()) : take_plain_stdio();
    const bool is_file_transfer = streams.input.kind == StdioKind::file || streams.output.kind == StdioKind::file;
    const bool is_stderr_exclusive_terminal =
        isatty(STDERR_FILENO) != 0 && config_.hex_dump_path != "-" && !config_.uses_line_editor;
    shows_progress_ = config_.progress || (is_file_transfer && is_stderr_exclusive_terminal && !config_.no_progress);
    is_output_terminal_ = streams.output.kind == StdioKind::terminal;
    stdio_ =
        LocalEndpoint::open(runtime_.loop(), add_input_filters(std::move(streams.input)), std::move(streams.output));
    // A FIFO usually means that the input is a reply to the output.
    if (policy_.input_wait == TerminationPolicy::InputWait::until_eof_unless_idle && stdio_->has_named_pipe()) {
      policy_.input_wait = TerminationPolicy::InputWait::until_eof;
    }
  }

  StdioConfigs take_plain_stdio() {
    reactor::StdioStream input = config_.no_stdin ? reactor::StdioStream() : reactor::take_stdin();
    input_size_bytes_ = input.size;
    return {make_stream_config(std::move(input)), make_stream_config(reactor::take_stdout())};
  }

  bool is_stdout_closed() const {
    const bool is_reader_closed = stdio_->output_state() == LocalEndpoint::OutputState::reader_closed;
    return stdio_->failure() || (is_reader_closed && !stdio_->is_input_ready());
  }

  TerminationPolicy policy_;
  // Null between peers.
  Session* session_ = nullptr;
  std::uint64_t input_size_bytes_ = 0;
  bool is_draining_ = false;
  bool shows_progress_ = false;
  bool is_output_terminal_ = false;
};

}  // namespace

std::unique_ptr<Service> make_stdio_service(Runtime& runtime, const ServiceConfig& config) {
  return std::make_unique<StdioService>(runtime, config);
}

}  // namespace commands
