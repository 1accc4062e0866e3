#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "reactor/base/task.h"
#include "reactor/buffer/slice.h"

namespace commands::transfer {

// Where a Receiver puts the stream: a file, stdout or a command. Operations complete in order, and never before they
// return. A sink reports a failure to its owner, and then performs no more operations.
class Sink {
 public:
  virtual ~Sink() = default;

  // How much the sink holds once the pending operations are complete. Null if it cannot read back or start over.
  virtual std::optional<std::uint64_t> get_stored_bytes() const { return std::nullopt; }
  // Only for stored bytes. `on_read` receives fewer than `byte_count` bytes only if the rest is missing.
  virtual void read(std::uint64_t /*offset*/, std::size_t /*byte_count*/,
                    reactor::Callback<void(reactor::Slice)> /*on_read*/) {}

  // Prepares to write at `offset`. The first write() or flush() drops the stored bytes from there on.
  virtual void start(std::uint64_t offset) = 0;
  // No slice may share its buffer.
  virtual void write(std::vector<reactor::Slice> slices, reactor::Task on_written) = 0;
  // The stream is complete and verified. This step may take long, and the transfer can still be aborted meanwhile.
  virtual void flush(reactor::Task on_flushed) = 0;
  // The last step, which is short and cannot be undone.
  virtual void commit(reactor::Task on_committed) = 0;

  // For the owner, once the transfer has a result: stops any process behind the sink.
  virtual void stop(reactor::Task on_stopped) { on_stopped(); }
};

}  // namespace commands::transfer
