#pragma once

#include <memory>
#include <string>

#include "commands/transfer/file_worker.h"
#include "commands/transfer/sender/source.h"

namespace commands::transfer {

// Opens the file `path`, or stdin if it is empty. Throws reactor::Error, whose code is EISDIR for a directory.
std::unique_ptr<Source> open_file_source(reactor::EventLoop& loop, const std::string& path, FailureListener on_failure);
// The stream is the stdout of `command`, and ends normally only if that exits with status 0.
std::unique_ptr<Source> make_command_source(reactor::EventLoop& loop, std::string command, FailureListener on_failure);

}  // namespace commands::transfer
