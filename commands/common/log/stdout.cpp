#include "commands/common/log/stdout.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "reactor/base/error.h"
#include "reactor/transport/file/output_file.h"

namespace commands {

CommandResult write_stdout(std::string_view text) {
  const int error = reactor::write_from_loop(STDOUT_FILENO, text);
  if (error == 0) return CommandResult::make_success();
  if (error == EPIPE) return CommandResult::make_signal_exit(SIGPIPE);
  return CommandResult::make_io_error(reactor::Error::from_errno(error).with_context("cannot write stdout").what());
}

}  // namespace commands
