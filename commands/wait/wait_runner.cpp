#include "commands/wait/wait_runner.h"

#include <fmt/format.h>

#include "commands/common/log/log.h"
#include "commands/common/text/format.h"
#include "reactor/transport/child/child_process.h"

namespace commands {
namespace {

// See ProbeSettings::min_open_time.
constexpr reactor::Duration kMinOpenTime = std::chrono::milliseconds(100);
// The statuses that a shell uses.
constexpr ExitStatus kCommandNotExecutable{126};
constexpr ExitStatus kCommandNotFound{127};

// Returns the target as an operand: HOST:PORT, or the path.
std::string format_target(const reactor::Endpoint& target) {
  if (target.family == reactor::Family::local) return target.host;
  return reactor::format_host_and_port(target.host, target.port);
}

// Returns only if the exec fails.
CommandResult exec_command(const std::vector<std::string>& command) {
  const reactor::Error error = reactor::exec_program(command);
  return {error.code() == ENOENT ? kCommandNotFound : kCommandNotExecutable,
          error.with_context("cannot run " + command[0]).what()};
}

}  // namespace

WaitRunner::WaitRunner(Runtime& runtime, const WaitConfig& config)
    : runtime_(runtime), config_(config), connector_(config.connector) {
  for (const reactor::Endpoint& target : config.targets) start_poller(target);
  if (config.timeout > reactor::Duration::zero()) {
    timeout_timer_ = runtime.loop().schedule(config.timeout, [this] { on_timeout(); });
  }
}

void WaitRunner::start_poller(const reactor::Endpoint& target) {
  // A local port that does not answer has a listener with a full backlog, so it is not closed.
  TargetPoller::WaitCondition condition{config_.probe, config_.waits_until_closed, !is_local_endpoint(target)};
  if (!config_.waits_until_closed && target.family != reactor::Family::local)
    condition.probe_settings.min_open_time = kMinOpenTime;
  pollers_.emplace_back(runtime_.loop(), connector_, target, condition,
                        [this, &target](const reactor::Error* error) { on_target_done(target, error); });
}

void WaitRunner::on_target_done(const reactor::Endpoint& target, const reactor::Error* error) {
  if (error) return runtime_.finish(CommandResult::make_start_error(Connector::describe_failure(target, *error)));
  if (config_.verbose)
    log_info(fmt::format("{} is {}", format_target(target), config_.waits_until_closed ? "closed" : "up"));
  if (++done_count_ == config_.targets.size()) on_all_targets_done();
}

void WaitRunner::on_all_targets_done() {
  timeout_timer_.cancel();
  CommandResult result;
  if (!config_.command.empty()) result.post_exit_action = [command = config_.command] { return exec_command(command); };
  finish_after_probes(runtime_, std::move(result));
}

void WaitRunner::on_timeout() {
  std::vector<std::string> pending_targets;
  for (const TargetPoller& poller : pollers_) {
    if (!poller.is_done())
      pending_targets.push_back(fmt::format("{} ({})", format_target(poller.target()), poller.describe_state()));
  }
  runtime_.finish(CommandResult::make_start_error(fmt::format(
      "timed out after {} waiting for {}", format_duration(config_.timeout), fmt::join(pending_targets, ", "))));
}

}  // namespace commands
