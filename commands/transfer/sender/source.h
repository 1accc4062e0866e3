#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "reactor/base/task.h"
#include "reactor/buffer/slice.h"

namespace commands::transfer {

// The data that a Sender sends: a file, a pipe or a command's output. Operations complete in order, and never before
// they return. A source reports a failure to its owner, and then completes no more operations.
class Source {
 public:
  virtual ~Source() = default;

  // Null unless the source is a regular file.
  virtual std::optional<std::uint64_t> get_file_bytes() const { return std::nullopt; }
  // Called once, before any other operation, when the receiver has accepted the sender.
  virtual void start() {}
  // `on_read` receives 1 to `max_bytes` bytes, or none once the source has ended normally.
  virtual void read(std::size_t max_bytes, reactor::Callback<void(reactor::Slice)> on_read) = 0;

  // These are only for a regular file.
  virtual void seek(std::uint64_t /*offset*/) {}
  virtual void check_unchanged() {}

  // For the owner, once the transfer has a result: stops any process behind the source.
  virtual void stop(reactor::Task on_stopped) { on_stopped(); }
};

}  // namespace commands::transfer
