#include "commands/transfer/transfer_options.h"

#include <fmt/format.h>

#include "commands/common/runtime/runtime_options.h"

namespace commands::transfer {
namespace {

constexpr std::size_t kMaxBufferBytes = 64UZ << 30;

}  // namespace

OptionHandle add_transfer_options(OptionSet& options, Side side, TransferSettings& settings, ReportConfig& report,
                                  RuntimeConfig& runtime) {
  const bool is_sender = side == Side::sender;
  const OptionHandle retry =
      options.add_time("--retry", settings.retry_timeout,
                       is_sender ? "Give up after TIME without a connection to the receiver, at the start too"
                                 : "Give up after TIME without a connection, once a sender has begun");
  options
      .add_size(
          "--buffer", settings.buffer_bytes, kMaxBufferBytes,
          fmt::format("Hold at most SIZE bytes {}; the smaller value of the two sides applies",
                      is_sender ? "that the receiver has not written yet" : "for reordering, and for a slow consumer"))
      .set_default_text("64M");
  options.add_size("--limit-rate", settings.max_bytes_per_second, kMaxBytesPerSecond,
                   fmt::format("{} at most SIZE bytes a second, over all streams and after compression",
                               is_sender ? "Send" : "Make the sender send"));

  options.begin_group(kDiagnosticsGroup);
  options.add_flag("-v,--verbose", report.verbose,
                   "Print connects and reconnects, and print the summary even if stderr is not a terminal");
  options.add_flag("--no-progress", report.no_progress, "Do not show progress on a terminal");
  // Acks look like a latency-sensitive exchange, but polling for them only takes CPU time from the data.
  runtime.loop.busy_poll = {};
  add_runtime_options(options, runtime);
  return retry;
}

}  // namespace commands::transfer
