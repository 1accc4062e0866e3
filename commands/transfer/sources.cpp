#include "commands/transfer/sources.h"

#include <unistd.h>

#include <utility>

#include "commands/transfer/shell_command.h"
#include "reactor/process/signals.h"
#include "reactor/transport/file/input_file.h"
#include "reactor/transport/file/stdio.h"

namespace commands::transfer {
namespace {

using reactor::InputFile;
using reactor::Slice;
using reactor::Task;
using ReadListener = reactor::Callback<void(Slice)>;

// A descriptor of any type.
class DescriptorSource final : public Source {
 public:
  DescriptorSource(reactor::EventLoop& loop, reactor::UniqueFd fd, FailureListener on_failure)
      : worker_(loop, std::move(on_failure), std::move(fd)), file_bytes_(worker_.file().get_size()) {}

  std::optional<std::uint64_t> get_file_bytes() const override { return file_bytes_; }

  void read(std::size_t max_bytes, ReadListener on_read) override {
    worker_.run([data = Slice::allocate(max_bytes), on_read = std::move(on_read)](InputFile& file) mutable -> Task {
      data.truncate(file.read(data.span()));
      return [data = std::move(data), on_read = std::move(on_read)]() mutable {
        // Ctrl-C also kills the writer of a pipe, and that EOF is not the end of the data.
        if (!data.empty() || !reactor::is_stop_signal_pending()) on_read(std::move(data));
      };
    });
  }

  void seek(std::uint64_t offset) override {
    worker_.run([offset](InputFile& file) -> Task {
      file.seek(offset);
      return [] {};
    });
  }

  void check_unchanged() override {
    if (std::exchange(is_check_pending_, true)) return;
    worker_.run([this](const InputFile& file) -> Task {
      file.check_unchanged();
      return [this] { is_check_pending_ = false; };
    });
  }

 private:
  FileWorker<InputFile> worker_;
  std::optional<std::uint64_t> file_bytes_;
  bool is_check_pending_ = false;
};

class CommandSource final : public Source {
 public:
  CommandSource(reactor::EventLoop& loop, std::string command, FailureListener on_failure)
      : loop_(loop), on_failure_(on_failure), command_(loop, std::move(command), std::move(on_failure)) {}

  void start() override {
    command_.start(reactor::ChildProcess::Piped::stdout_only,
                   [this](reactor::UniqueFd pipe) { pipe_.emplace(loop_, std::move(pipe), on_failure_); });
  }

  void read(std::size_t max_bytes, ReadListener on_read) override {
    if (!pipe_) return;
    pipe_->read(max_bytes, [this, on_read = std::move(on_read)](Slice data) mutable {
      if (!data.empty()) return on_read(std::move(data));
      command_.wait_for_success([on_read = std::move(on_read)]() mutable { on_read({}); });
    });
  }

  void stop(Task on_stopped) override { command_.stop(std::move(on_stopped)); }

 private:
  reactor::EventLoop& loop_;
  FailureListener on_failure_;
  // Destroyed after the command.
  std::optional<DescriptorSource> pipe_;
  ShellCommand command_;
};

}  // namespace

std::unique_ptr<Source> open_file_source(reactor::EventLoop& loop, const std::string& path,
                                         FailureListener on_failure) {
  const std::string context = "cannot read " + (path.empty() ? "stdin" : path);
  try {
    reactor::UniqueFd fd = path.empty() ? reactor::take_stdio_fd(STDIN_FILENO) : reactor::open_input_file(path);
    return std::make_unique<DescriptorSource>(loop, std::move(fd), add_context(context, std::move(on_failure)));
  } catch (const reactor::Error& error) {
    throw error.with_context(context);
  }
}

std::unique_ptr<Source> make_command_source(reactor::EventLoop& loop, std::string command, FailureListener on_failure) {
  return std::make_unique<CommandSource>(loop, std::move(command), std::move(on_failure));
}

}  // namespace commands::transfer
