#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "reactor/base/clock.h"
#include "reactor/base/non_copyable.h"
#include "reactor/base/task.h"
#include "reactor/base/unique_fd.h"

namespace reactor {

// Writes log lines to a descriptor, in order, from any thread, without blocking on the reader. Bytes that cannot be
// written immediately are queued for a helper thread, which exits when the queue is empty.
class AsyncWriter : public std::enable_shared_from_this<AsyncWriter>, NonCopyable {
 public:
  // `owner` keeps `fd` open. It may be empty if `fd` outlives the writer.
  explicit AsyncWriter(int fd, UniqueFd owner = {});

  // The caller must bound the queue.
  void write(std::string_view text);
  // Returns false, and writes nothing, if earlier try_write() calls still have at least `max_queued_bytes` queued.
  bool try_write(std::string_view text, std::size_t max_queued_bytes);

  std::size_t get_queued_bytes() const;
  // The errno of the first write that failed, or 0.
  int get_error() const;

  // Calls `listener` when the queue is empty: immediately if it is empty now, or else on the helper thread.
  void call_when_flushed(Task listener);
  // Returns false if `timeout` expires first.
  bool wait_until_flushed(Duration timeout);

 private:
  std::size_t write_or_enqueue(std::string_view text);
  std::size_t write_without_blocking(std::string_view text);
  void write_while_ready(std::string_view text);
  void write_queue();

  const int fd_;
  const UniqueFd owner_;
  bool is_regular_file_ = false;
  // A second open file description. A terminal does not support RWF_NOWAIT, and setting O_NONBLOCK on the inherited
  // description would also affect the shell.
  UniqueFd nonblocking_terminal_;

  mutable std::mutex mutex_;
  std::condition_variable drained_condition_;
  std::string queue_;
  // Both include the batch that the thread has taken out of `queue_`.
  std::size_t queued_bytes_ = 0;
  std::size_t droppable_bytes_ = 0;
  std::vector<Task> drain_listeners_;
  bool has_thread_ = false;
  int error_ = 0;
};

}  // namespace reactor
