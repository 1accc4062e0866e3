#include "commands/transfer/sinks.h"

#include <unistd.h>

#include <chrono>
#include <utility>

#include "commands/transfer/shell_command.h"
#include "reactor/transport/file/output_file.h"
#include "reactor/transport/file/stdio.h"

namespace commands::transfer {
namespace {

using reactor::Error;
using reactor::PartFile;
using reactor::Slice;
using reactor::Task;
using reactor::UniqueFd;

// Returns a task that runs `next` and then frees `slices`, so that they return to the pool of the loop.
Task release_after(std::vector<Slice> slices, Task next) {
  return [slices = std::move(slices), next = std::move(next)]() mutable { next(); };
}

// -o FILE
class PartFileSink final : public Sink {
 public:
  PartFileSink(reactor::EventLoop& loop, const std::string& path, PartFile::OnExisting on_existing,
               FailureListener on_failure)
      : worker_(loop, on_failure, path, on_existing),
        sync_worker_(loop, std::move(on_failure), worker_.file()),
        stored_bytes_(worker_.file().size()) {}

  std::optional<std::uint64_t> get_stored_bytes() const override { return stored_bytes_; }

  void read(std::uint64_t offset, std::size_t byte_count, reactor::Callback<void(Slice)> on_read) override {
    worker_.run([offset, data = Slice::allocate(byte_count),
                 on_read = std::move(on_read)](const PartFile& file) mutable -> Task {
      data.truncate(file.read(offset, data.span()));
      return [data = std::move(data), on_read = std::move(on_read)]() mutable { on_read(std::move(data)); };
    });
  }

  // The old content stays until there is new data, so a sender that fails at once does not destroy it.
  void start(std::uint64_t offset) override {
    write_offset_ = synced_offset_ = offset;
    worker_.run([](PartFile& file) -> Task {
      file.mark_used();
      return [] {};
    });
  }

  void write(std::vector<Slice> slices, Task on_written) override {
    std::uint64_t offset = write_offset_;
    for (const Slice& slice : slices) write_offset_ += slice.size();
    stored_bytes_ = write_offset_;
    sync_in_background();
    worker_.run([offset, slices = std::move(slices), on_written = std::move(on_written)](PartFile& file) mutable {
      for (const Slice& slice : slices) file.write_tail(std::exchange(offset, offset + slice.size()), slice.view());
      return release_after(std::move(slices), std::move(on_written));
    });
  }

  // The empty write truncates a file that has had no other.
  void flush(Task on_flushed) override {
    write(std::vector<Slice>(1), [this, on_flushed = std::move(on_flushed)]() mutable { sync(std::move(on_flushed)); });
  }

  void commit(Task on_committed) override {
    worker_.run([on_committed = std::move(on_committed)](PartFile& file) mutable {
      file.commit();
      return std::move(on_committed);
    });
  }

 private:
  static constexpr std::uint64_t kBackgroundSyncBytes = 8U << 20;

  void sync(Task on_synced) {
    sync_worker_.run([on_synced = std::move(on_synced)](const PartFile::Syncer& syncer) mutable {
      syncer.sync();
      return std::move(on_synced);
    });
  }

  // This keeps the final sync short. sync_file_range() would not: it only moves data to the device's cache, which on a
  // virtual machine can hold seconds of it.
  void sync_in_background() {
    if (is_syncing_ || write_offset_ - synced_offset_ < kBackgroundSyncBytes) return;
    is_syncing_ = true;
    synced_offset_ = write_offset_;
    sync([this] { is_syncing_ = false; });
  }

  FileWorker<PartFile> worker_;
  FileWorker<PartFile::Syncer> sync_worker_;
  std::uint64_t stored_bytes_;
  std::uint64_t write_offset_ = 0;
  // The value of `write_offset_` when the last background sync started.
  std::uint64_t synced_offset_ = 0;
  bool is_syncing_ = false;
};

// A descriptor of any type. The reader gets EOF when flush() completes.
class DescriptorSink : public Sink {
 public:
  // Runs before the descriptor is closed. Returns 0 or an errno.
  using FinalCheck = int (*)(int fd);

  DescriptorSink(reactor::EventLoop& loop, FinalCheck final_check) : loop_(loop), final_check_(final_check) {}

  void open(UniqueFd fd, FailureListener on_failure) {
    if (reactor::get_stdio_kind(fd.get()) == reactor::StdioKind::pipe) reactor::Pipe::try_grow_capacity(fd.get());
    worker_.emplace(loop_, std::move(on_failure), std::move(fd));
  }

  void start(std::uint64_t /*offset*/) override {}

  void write(std::vector<Slice> slices, Task on_written) override {
    if (!worker_) return;
    worker_->run([slices = std::move(slices), on_written = std::move(on_written)](const UniqueFd& fd) mutable {
      for (const Slice& slice : slices) throw_if_failed(reactor::write_all(fd.get(), slice.view()));
      return release_after(std::move(slices), std::move(on_written));
    });
  }

  void flush(Task on_flushed) override {
    if (!worker_) return;
    worker_->run([this, check = final_check_, on_flushed = std::move(on_flushed)](const UniqueFd& fd) mutable -> Task {
      throw_if_failed(check(fd.get()));
      return [this, on_flushed = std::move(on_flushed)]() mutable {
        worker_.reset();
        on_flushed();
      };
    });
  }

  void commit(Task on_committed) override { loop_.execute_after_turn(std::move(on_committed)); }

 protected:
  reactor::EventLoop& loop() const { return loop_; }

 private:
  static void throw_if_failed(int error) {
    if (error != 0) throw Error::from_errno(error);
  }

  reactor::EventLoop& loop_;
  FinalCheck final_check_;
  std::optional<FileWorker<UniqueFd>> worker_;
};

class CommandSink final : public DescriptorSink {
 public:
  CommandSink(reactor::EventLoop& loop, std::string command, FailureListener on_failure)
      : DescriptorSink(loop, reactor::wait_until_pipe_is_empty),
        on_failure_(on_failure),
        command_(loop, std::move(command), std::move(on_failure)) {}

  void start(std::uint64_t /*offset*/) override {
    command_.start(reactor::ChildProcess::Piped::stdin_only, [this](UniqueFd pipe) {
      open(std::move(pipe), [this](const Error& /*error*/) { on_pipe_closed(); });
    });
  }

  void flush(Task on_flushed) override {
    DescriptorSink::flush(
        [this, on_flushed = std::move(on_flushed)]() mutable { command_.wait_for_success(std::move(on_flushed)); });
  }

  void stop(Task on_stopped) override { command_.stop(std::move(on_stopped)); }

 private:
  // If the command is failing, its exit status follows at once, and is the better message.
  void on_pipe_closed() {
    constexpr reactor::Duration kExitTimeout = std::chrono::milliseconds(250);
    exit_timer_ =
        loop().schedule(kExitTimeout, [this] { on_failure_(Error("the command did not read all of its input")); });
  }

  FailureListener on_failure_;
  ShellCommand command_;
  reactor::Timer exit_timer_;
};

}  // namespace

std::unique_ptr<Sink> open_file_sink(reactor::EventLoop& loop, const std::string& path,
                                     PartFile::OnExisting on_existing, FailureListener on_failure) {
  return std::make_unique<PartFileSink>(loop, path, on_existing, std::move(on_failure));
}

std::unique_ptr<Sink> open_stdout_sink(reactor::EventLoop& loop, FailureListener on_failure) {
  auto sink = std::make_unique<DescriptorSink>(loop, reactor::check_close);
  sink->open(reactor::take_stdio_fd(STDOUT_FILENO), add_context("cannot write stdout", std::move(on_failure)));
  return sink;
}

std::unique_ptr<Sink> make_command_sink(reactor::EventLoop& loop, std::string command, FailureListener on_failure) {
  return std::make_unique<CommandSink>(loop, std::move(command), std::move(on_failure));
}

}  // namespace commands::transfer
