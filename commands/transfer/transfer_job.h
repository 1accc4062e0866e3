#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "commands/common/runtime/runtime.h"
#include "commands/transfer/file_worker.h"
#include "commands/transfer/frame_handler.h"
#include "commands/transfer/status_reporter.h"

namespace commands::transfer {

// A source or a sink that cannot be opened: exit status 4.
class LocalIoError : public reactor::Error {
 public:
  explicit LocalIoError(const reactor::Error& cause) : Error(cause) {}
};

// What a running send and a running receive have in common: they join a state machine to the runtime, and however the
// command ends, they tell the peer and stop the local command before the process exits.
class TransferJob : reactor::NonCopyable {
 protected:
  TransferJob(Runtime& runtime, Side side, const TransferSettings& settings, ReportConfig report);
  ~TransferJob() = default;

  // Call it last in the constructor.
  void start_reporting();
  static std::uint64_t generate_id();
  // Returns the listener for a source or a sink, whose failure is status 4.
  FailureListener make_failure_listener();
  TransferObserver make_observer();
  void add_frame_handler(reactor::Channel& channel, ConnectionListener& listener);

  Runtime& runtime_;
  reactor::WorkerPool compression_pool_;

 private:
  virtual TransferStatus get_status() const = 0;
  virtual void close_transfer(const CommandResult& result, reactor::Task on_closed) = 0;
  virtual void stop_endpoint(reactor::Task on_stopped) = 0;

  void clean_up(reactor::Task on_done);

  Side side_;
  ReportConfig report_;
  std::optional<StatusReporter> reporter_;
  std::shared_ptr<reactor::TokenBucket> rate_bucket_;
};

template <class Job>
void start_job(Runtime& runtime, const auto& config) {
  try {
    runtime.make_owned<Job>(runtime, config);
  } catch (const LocalIoError& error) {
    runtime.finish(CommandResult::make_io_error(error.what()));
  }
}

}  // namespace commands::transfer
