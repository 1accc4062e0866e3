#pragma once

#include "commands/common/metrics/process_sampler.h"
#include "commands/common/metrics/sample.h"
#include "reactor/base/non_copyable.h"
#include "reactor/loop/event_loop.h"

namespace commands::metrics {

// Prints the stats table of this process to stderr, for SIGUSR1.
class TablePrinter : reactor::NonCopyable {
 public:
  TablePrinter(reactor::EventLoop& loop, const ProcessSampler& sampler) : loop_(loop), sampler_(sampler) {}
  // Prints a pending table, so that a signal just before exit is not lost.
  ~TablePrinter();

  // Takes a baseline sample, and prints the table after kSampleInterval. Calls during that interval are coalesced.
  void schedule_print();

 private:
  void print_table() noexcept;

  reactor::EventLoop& loop_;
  const ProcessSampler& sampler_;
  Sample baseline_;
  reactor::Timer print_timer_;
};

}  // namespace commands::metrics
