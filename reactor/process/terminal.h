#pragma once

#include <cstddef>

namespace reactor {

// Returns the width in columns (80 if the terminal reports none), or 0 if `fd` is not a terminal.
std::size_t get_terminal_width(int fd);
// Whether `fd` is a terminal whose foreground process group is not this process's.
bool is_background_job(int fd);

}  // namespace reactor
