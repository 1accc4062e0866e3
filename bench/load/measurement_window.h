#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

namespace load {

// The measured interval. At its start and end, it prints a line and blocks until the driver has sampled the server's
// CPU time and memory and replied with a line on stdin.
class MeasurementWindow {
 public:
  // Prints "ready".
  explicit MeasurementWindow(double seconds);

  bool is_running() const { return std::chrono::steady_clock::now() - start_time_ < duration_; }
  // Prints "done COUNT SECONDS P50 P99", with the percentiles of `latencies` in seconds.
  void report_result(std::uint64_t operation_count, std::vector<double> latencies = {0}) const;

 private:
  std::chrono::duration<double> duration_;
  std::chrono::steady_clock::time_point start_time_;
};

}  // namespace load
