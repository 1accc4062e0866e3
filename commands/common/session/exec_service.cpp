#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "commands/common/session/exec_session.h"
#include "commands/common/session/progress.h"
#include "commands/common/session/service.h"
#include "commands/common/session/session_hints.h"
#include "reactor/handlers/connection_permit_holder.h"

namespace commands {
namespace {

// --exec: runs one instance of the command for each peer.
class ExecService final : public Service {
 public:
  ExecService(Runtime& runtime, const ServiceConfig& config) : Service(runtime, config), reaper_(runtime.loop()) {
    runtime.set_cleanup([this](reactor::Task on_done) {
      if (jobs_.empty()) return on_done();
      on_last_job_complete_ = std::move(on_done);
      reset_peers();
    });
  }

 private:
  static constexpr std::size_t kDefaultMaxCommandCount = 1024;

  // One peer and its command.
  struct Job {
    // The command counts against --max-connections for as long as it runs.
    std::shared_ptr<void> connection_slot;
    Completion on_complete;
    std::optional<ExecSession> session;
  };

  void serve(const Peer& peer, Completion on_complete) override {
    // Closing the reserved descriptors frees their numbers for the pipes.
    reactor::ConnectionPermitHolder::take_reserved_fds(peer.channel).clear();
    const auto job =
        jobs_.emplace(jobs_.end(), reactor::ConnectionPermitHolder::share_slot(peer.channel), std::move(on_complete));
    try {
      start_command(*job, peer, [this, job](CommandResult result) { complete_job(job, std::move(result)); });
    } catch (...) {
      const auto error =
          reactor::Error::from_current_exception().with_context("cannot run the command for the " + peer.description);
      peer.channel.close(reactor::CloseMode::reset);
      complete_job(job, CommandResult::make_start_error(error.what()));
    }
  }

  void start_command(Job& job, const Peer& peer, Completion on_complete) {
    using Isolation = reactor::ChildProcess::Isolation;
    // The host is passed only through the environment, so the shell cannot interpret it as code.
    const std::vector environment_variables{"LOOPCAT_PEER_HOST=" + peer.host,
                                            "LOOPCAT_PEER_PORT=" + std::to_string(peer.port)};
    add_peer_filters(peer.channel);
    if (config_.progress) peer.channel.add_last<ProgressHandler>(0, reactor::Duration::zero());
    if (!config_.keep_open) peer.channel.add_last<HttpHalfCloseHint>();
    auto process =
        std::make_unique<reactor::ChildProcess>(runtime_.loop(), reaper_, config_.exec_command, environment_variables,
                                                config_.keep_open ? Isolation::session : Isolation::none);
    job.session.emplace(std::move(process), add_input_filters({}), peer.channel,
                        Session::Config{nullptr, config_.policy, peer.description, std::move(on_complete)});
  }

  void complete_job(std::list<Job>::iterator job, CommandResult result) {
    Completion on_complete = std::move(job->on_complete);
    jobs_.erase(job);
    on_complete(std::move(result));
    if (jobs_.empty() && on_last_job_complete_) std::exchange(on_last_job_complete_, nullptr)();
  }

  std::size_t get_capacity() const override {
    return config_.has_connection_limit ? SIZE_MAX : kDefaultMaxCommandCount;
  }
  void begin_drain() override { stop_all_after(ExecSession::kTerminateDelay); }
  void reset_peers() override { stop_all_after(reactor::Duration::zero()); }

  void stop_all_after(reactor::Duration delay) {
    for (Job& job : jobs_) job.session->stop_after(delay);
  }

  reactor::ChildReaper reaper_;
  std::list<Job> jobs_;
  reactor::Task on_last_job_complete_;
};

}  // namespace

std::unique_ptr<Service> make_exec_service(Runtime& runtime, const ServiceConfig& config) {
  return std::make_unique<ExecService>(runtime, config);
}

}  // namespace commands
