#include "reactor/process/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

namespace reactor {

std::size_t get_terminal_width(int fd) {
  winsize size{};
  if (ioctl(fd, TIOCGWINSZ, &size) < 0) return 0;
  return size.ws_col > 0 ? size.ws_col : 80;
}

bool is_background_job(int fd) {
  const pid_t foreground = tcgetpgrp(fd);
  return foreground > 0 && foreground != getpgrp();
}

}  // namespace reactor
