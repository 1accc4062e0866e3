#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "commands/transfer/protocol/connection.h"
#include "commands/transfer/receiver/sink.h"
#include "commands/transfer/sender/source.h"
#include "reactor/process/worker_pool.h"

// The dependencies of the transfer state machines, in memory and without threads.
namespace support {

using DelayGenerator = std::function<reactor::Duration()>;

inline reactor::Duration generate_no_delay() { return {}; }

// Runs tasks in order, each after a generated delay. The destructor drops the rest.
class DelayQueue : reactor::NonCopyable {
 public:
  DelayQueue(reactor::EventLoop& loop, DelayGenerator generate_delay)
      : loop_(loop), generate_delay_(std::move(generate_delay)) {}

  void push(reactor::Task task) {
    if (is_stopped_) return;
    tasks_.push_back(std::move(task));
    if (!timer_) schedule_front();
  }

  // Drops the queued tasks and all later ones.
  void stop() {
    is_stopped_ = true;
    tasks_.clear();
    timer_.cancel();
  }

 private:
  void schedule_front() {
    timer_ = loop_.schedule(generate_delay_(), [this] {
      reactor::Task task = std::move(tasks_.front());
      tasks_.pop_front();
      timer_.cancel();
      if (!tasks_.empty()) schedule_front();
      task();
    });
  }

  reactor::EventLoop& loop_;
  DelayGenerator generate_delay_;
  std::deque<reactor::Task> tasks_;
  reactor::Timer timer_;
  bool is_stopped_ = false;
};

// Works complete out of order, as on two threads.
class FakeExecutor final : public reactor::WorkExecutor {
 public:
  FakeExecutor(reactor::EventLoop& loop, const DelayGenerator& generate_delay)
      : threads_{{loop, generate_delay}, {loop, generate_delay}} {}

  void submit(Work work) override {
    threads_[submit_count_++ % 2].push([work = std::move(work)]() mutable { work()(); });
  }
  std::size_t get_concurrency() const override { return 2; }

 private:
  DelayQueue threads_[2];
  std::size_t submit_count_ = 0;
};

// Records what a state machine sends.
class FakeConnection final : public commands::transfer::Connection {
 public:
  void send(commands::transfer::Message message) override { messages.push_back(std::move(message)); }
  bool is_writable() const override { return true; }
  std::uint64_t get_received_bytes() const override { return 0; }
  std::string get_peer_name() const override { return "peer"; }
  void limit_rate(std::uint64_t /*bytes_per_second*/) override {}
  void close() override { is_released = true; }
  void reset() override { is_released = true; }

  // Concatenates the chunks.
  std::string get_chunk_data() const {
    std::string data;
    for (const commands::transfer::Message& message : messages) {
      if (const auto* chunk = std::get_if<commands::transfer::Chunk>(&message)) data += chunk->data.view();
    }
    return data;
  }

  std::vector<commands::transfer::Message> messages;
  bool is_released = false;
};

class FakeSource final : public commands::transfer::Source {
 public:
  FakeSource(reactor::EventLoop& loop, DelayGenerator generate_delay, std::string_view source_data, bool is_file)
      : data(source_data), queue(loop, std::move(generate_delay)), is_file_(is_file) {}

  std::optional<std::uint64_t> get_file_bytes() const override {
    return is_file_ ? std::optional<std::uint64_t>(data.size()) : std::nullopt;
  }
  void read(std::size_t max_bytes, reactor::Callback<void(reactor::Slice)> on_read) override {
    queue.push([this, max_bytes, on_read = std::move(on_read)]() mutable {
      const std::string_view bytes = data.substr(offset, is_file_ ? max_bytes : choose_read_size(max_bytes));
      offset += bytes.size();
      if (before_read_completes()) on_read(reactor::Slice::copy_of(bytes));
    });
  }
  void seek(std::uint64_t new_offset) override {
    queue.push([this, new_offset] { offset = new_offset; });
  }

  std::string_view data;
  std::size_t offset = 0;
  DelayQueue queue;
  // For a pipe. Returns 1 to its argument.
  std::function<std::size_t(std::size_t)> choose_read_size = std::identity();
  // Returns false if the read has failed.
  std::function<bool()> before_read_completes = [] { return true; };

 private:
  bool is_file_;
};

class FakeSink final : public commands::transfer::Sink {
 public:
  // With `part`, the sink is a file that has this content.
  FakeSink(reactor::EventLoop& loop, DelayGenerator generate_delay, std::optional<std::string> part)
      : data(part.value_or("")), queue(loop, std::move(generate_delay)) {
    if (part) stored_bytes_ = part->size();
  }

  std::optional<std::uint64_t> get_stored_bytes() const override { return stored_bytes_; }
  void read(std::uint64_t offset, std::size_t byte_count, reactor::Callback<void(reactor::Slice)> on_read) override {
    queue.push([=, this, on_read = std::move(on_read)]() mutable {
      on_read(reactor::Slice::copy_of(std::string_view(data).substr(std::min(offset, data.size()), byte_count)));
    });
  }
  void start(std::uint64_t offset) override { write_offset_ = offset; }
  void write(std::vector<reactor::Slice> slices, reactor::Task on_written) override {
    std::string bytes;
    for (const reactor::Slice& slice : slices) bytes += slice.view();
    run_step([this, offset = write_offset_, bytes] { data.replace(offset, data.size(), bytes); },
             std::move(on_written));
    write_offset_ += bytes.size();
    if (stored_bytes_) stored_bytes_ = write_offset_;
  }
  void flush(reactor::Task on_flushed) override {
    run_step(
        [this, size = write_offset_] {
          data.resize(size);
          is_flushed = true;
        },
        std::move(on_flushed));
  }
  void commit(reactor::Task on_committed) override {
    run_step([this] { is_committed = true; }, std::move(on_committed));
  }

  std::string data;
  bool is_flushed = false;
  bool is_committed = false;
  DelayQueue queue;
  // Returns false if the step fails.
  std::function<bool()> before_step = [] { return true; };

 private:
  void run_step(reactor::Task step, reactor::Task on_done) {
    queue.push([this, step = std::move(step), on_done = std::move(on_done)]() mutable {
      if (!before_step()) return;
      step();
      on_done();
    });
  }

  std::optional<std::uint64_t> stored_bytes_;
  std::uint64_t write_offset_ = 0;
};

}  // namespace support
