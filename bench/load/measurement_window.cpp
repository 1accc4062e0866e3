#include "measurement_window.h"

#include <algorithm>
#include <iostream>

#include "connection_set.h"

namespace load {
namespace {

void sync_with_driver() {
  std::cout << '\n' << std::flush;
  std::string line;
  std::getline(std::cin, line);
}

}  // namespace

MeasurementWindow::MeasurementWindow(double seconds) : duration_(seconds) {
  std::cout << "ready";
  sync_with_driver();
  start_time_ = std::chrono::steady_clock::now();
}

void MeasurementWindow::report_result(std::uint64_t operation_count, std::vector<double> latencies) const {
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_time_;
  check_condition(operation_count > 0, "0 operations completed in {:.3f} s; expected at least 1", elapsed.count());
  std::ranges::sort(latencies);
  std::cout << "done " << operation_count << ' ' << elapsed.count() << ' ' << latencies[latencies.size() / 2] << ' '
            << latencies[latencies.size() * 99 / 100];
  sync_with_driver();
}

}  // namespace load
