#pragma once

#include <optional>

#include "reactor/base/error.h"
#include "reactor/base/non_copyable.h"
#include "reactor/stats/channel_stats.h"

namespace reactor {

// The object that a SelectionKey refers to and that the KeyRegistry owns: a channel, an FdWatcher or the Wakeup.
class Attachment : NonCopyable {
 public:
  virtual ~Attachment() = default;

  // Closes the attachment immediately. The loop calls this when the shutdown deadline expires.
  virtual void fail(const Error& error) = 0;
  // Called in the catch block after Selectable::on_ready() has thrown.
  virtual void handle_exception() { fail(Error::from_current_exception()); }

  // A graceful shutdown has started. The loop waits for every attachment whose holds_loop_open() is true.
  virtual void on_loop_shutdown() {}
  // Must not change while the attachment is registered.
  virtual bool holds_loop_open() const { return false; }

  // Returns null unless the attachment is a connection that the statistics list.
  virtual std::optional<ConnectionSnapshot> take_connection_snapshot() const { return std::nullopt; }
};

}  // namespace reactor
