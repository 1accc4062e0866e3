#include <cstddef>
#include <exception>

#include "cli/command_line.h"
#include "cli/redaction.h"
#include "commands/common/log/log.h"
#include "reactor/process/process_setup.h"
#include "reactor/process/signals.h"

int main(int argc, char** argv) {
  reactor::prepare_process();
  commands::CommandResult result;
  try {
    result = cli::run_command_line(cli::read_arguments({argv, static_cast<std::size_t>(argc)}));
    if (result.post_exit_action) {
      commands::flush_log();
      result = result.post_exit_action();
    }
  } catch (const std::exception& error) {
    result = commands::CommandResult::make_start_error(error.what());
  }
  commands::flush_log(cli::redact_message(result.message));
  // PID 1 ignores the default action of a signal, and exits with 128 plus the signal number instead.
  if (result.signal != 0) reactor::take_default_action(result.signal);
  return result.exit_code();
}
