#pragma once

#include <functional>
#include <optional>
#include <string>

#include "commands/common/session/progress.h"
#include "commands/transfer/protocol/frame_codec.h"
#include "commands/transfer/protocol/status.h"

namespace commands::transfer {

// What send and receive print about a transfer that is going well.
struct ReportConfig {
  bool verbose = false;
  bool no_progress = false;
  // The command of --exec may prompt on the terminal, so the status is not redrawn while it transfers nothing.
  bool has_command = false;
};

// Returns a line such as "[#####---------------]  25%  1.0 GiB sent  112 MiB/s  28 s left  4 streams".
std::string format_status(Side side, const TransferStatus& status, double bytes_per_second);
// Returns the last line of a transfer that has been committed, with its bytes, rate, reconnects and checksum.
std::string format_summary(Side side, const TransferStatus& status, reactor::Duration elapsed_time);

// Redraws the status of a transfer while stderr is a terminal.
class StatusReporter : reactor::NonCopyable {
 public:
  StatusReporter(reactor::EventLoop& loop, Side side, ReportConfig config, std::function<TransferStatus()> get_status);

  // Erases the status line. After a success, prints the summary on a terminal or with -v.
  void finish(const CommandResult& result);

 private:
  void draw_status();

  reactor::EventLoop& loop_;
  Side side_;
  ReportConfig config_;
  std::function<TransferStatus()> get_status_;
  RateMeter rate_meter_;
  std::uint64_t drawn_bytes_ = 0;
  reactor::Timer refresh_timer_;
};

}  // namespace commands::transfer
