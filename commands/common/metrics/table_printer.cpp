#include "commands/common/metrics/table_printer.h"

#include <cassert>
#include <exception>
#include <utility>

#include "commands/common/log/log.h"
#include "commands/common/metrics/report_formatter.h"

namespace commands::metrics {

TablePrinter::~TablePrinter() {
  if (print_timer_) print_table();
}

void TablePrinter::schedule_print() {
  assert(loop_.in_event_loop());
  if (print_timer_) return;
  baseline_ = sampler_.take_sample();
  print_timer_ = loop_.schedule(kSampleInterval, [this] { print_table(); });
}

void TablePrinter::print_table() noexcept {
  print_timer_.cancel();
  try {
    log_info(format_report(Report(std::move(baseline_), sampler_.take_sample())));
  } catch (const std::exception&) {
    // Out of memory. Skip the table instead of failing the command.
  }
}

}  // namespace commands::metrics
