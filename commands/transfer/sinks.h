#pragma once

#include <memory>
#include <string>

#include "commands/transfer/file_worker.h"
#include "commands/transfer/receiver/sink.h"
#include "reactor/transport/file/part_file.h"

namespace commands::transfer {

// Throws what the constructor of reactor::PartFile throws.
std::unique_ptr<Sink> open_file_sink(reactor::EventLoop& loop, const std::string& path,
                                     reactor::PartFile::OnExisting on_existing, FailureListener on_failure);
std::unique_ptr<Sink> open_stdout_sink(reactor::EventLoop& loop, FailureListener on_failure);
// `command` reads EOF only after a verified stream, which is committed if it has read all of it and exits with status
// 0.
std::unique_ptr<Sink> make_command_sink(reactor::EventLoop& loop, std::string command, FailureListener on_failure);

}  // namespace commands::transfer
