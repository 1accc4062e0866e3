#include "commands/stats/stats.h"

#include <fmt/core.h>

#include <climits>

#include "commands/common/runtime/runtime_options.h"
#include "commands/common/text/format.h"

namespace commands::stats {
namespace {

constexpr reactor::Duration kMinRefreshInterval = std::chrono::milliseconds(1);

int parse_pid_operand(std::string_view text) {
  try {
    return static_cast<int>(parse_number(text, 1, INT_MAX));
  } catch (const UsageError&) {
    throw UsageError(fmt::format("'{}' is not a process id; expected a positive integer", text));
  }
}

}  // namespace

CommandHelp StatsParser::get_help() const {
  return {
      "Show the statistics of a running loopcat",
      {"[OPTIONS] [PID]"},
      {"Shows the activity of each event loop of a running loopcat, and warns of a stalled loop, a slow reader, "
       "unevenly loaded loops and failing accepts. Rates and percentiles cover the latest interval, which is 250 ms "
       "without --watch.",
       "A server is visible as soon as it is ready, and any other loopcat once it has run for a second. Each process "
       "answers on a Unix socket in $LOOPCAT_RUNTIME_DIR, else $XDG_RUNTIME_DIR/loopcat, else /tmp/loopcat-UID. You "
       "must own the directory, and other users must have no access to it. SIGUSR1 makes a loopcat print its own "
       "table on stderr.",
       "The exit status is 1 if no loopcat answers."},
      {{"Show a server's activity and connections",
        "loopcat serve-echo 127.0.0.1 7000 &\n"
        "loopcat stats --connections"},
       {"Take three samples, half a second apart, for a script",
        "loopcat discard 127.0.0.1 7000 &\n"
        "loopcat stats --json --watch --interval 500ms --count 3"}}};
}

StatsParser::StatsParser() {
  StatsConfig& viewer = config_.viewer;
  options_.add_operand({"PID", "The process to show; by default, all your other loopcat processes",
                        CompletionHint::processes, Operand::Arity::optional});

  options_.begin_group("Output");
  const OptionHandle connections = options_.add_flag(
      "--connections", viewer.connections, "List each connection with its age, bytes, queue size and round-trip time");
  const OptionHandle json =
      options_.add_flag("--json", viewer.json, "Print one line of JSON for each process and refresh");
  const OptionHandle prometheus =
      options_.add_flag("--prometheus", viewer.prometheus, "Print the Prometheus text exposition format");

  options_.begin_group("Refreshing");
  const OptionHandle watch =
      options_.add_flag("--watch", viewer.watch, "Refresh repeatedly; on a terminal, in place and with sparklines");
  const OptionHandle interval = options_.add_time("--interval", viewer.interval, "With --watch, refresh every TIME");
  const OptionHandle count =
      options_.add_number("--count", viewer.count, 1, INT64_MAX, "With --watch, exit after N refreshes");
  add_runtime_options(options_, config_.runtime);

  options_.add_conflict({json, connections, watch}, prometheus);
  options_.add_requirement({interval, count}, {watch});
}

StatsCommandConfig StatsParser::build_config(const ParsedArguments& arguments) {
  if (config_.viewer.interval < kMinRefreshInterval) {
    throw UsageError(fmt::format("--interval is {}; expected at least {}", format_duration(config_.viewer.interval),
                                 format_duration(kMinRefreshInterval)));
  }
  check_operand_count(arguments.operands, 1);
  if (!arguments.operands.empty()) config_.viewer.pid = parse_pid_operand(arguments.operands[0]);
  return config_;
}

void run(const StatsCommandConfig& config, Runtime& runtime) {
  runtime.make_owned<StatsViewer>(runtime, config.viewer);
}

}  // namespace commands::stats
