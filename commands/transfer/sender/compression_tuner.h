#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "commands/transfer/sender/load_sample.h"

namespace commands::transfer {

// Chooses how to compress so that the source moves fastest. It lowers the zstd level while the streams wait for
// compression, and raises it while they wait for the network and the threads are mostly idle. If even the lowest
// level cannot keep up, the streams stop waiting for it. Compression then competes with encryption for the CPU, so the
// tuner compares the rates with and without it from time to time.
class CompressionTuner {
 public:
  enum class Coverage : std::uint8_t {
    all,
    // A stream for which no compressed chunk is ready takes an uncompressed one.
    partial,
    none,
  };

  // Unless `may_skip`, the coverage stays `all`.
  CompressionTuner(std::size_t thread_count, bool may_skip) : thread_count_(thread_count), may_skip_(may_skip) {}

  void record_sample(const LoadSample& sample);
  Coverage coverage() const { return coverage_; }
  int get_level() const { return kLevels[level_index_]; }

 private:
  // Each takes up to three times as long as the one before.
  static constexpr std::array kLevels{1, 3, 6};

  // Delays the repetition of a step, twice as long each time.
  class StepDelay {
   public:
    void restart();
    void advance(reactor::Duration elapsed) { remaining_ -= std::min(elapsed, remaining_); }
    bool has_expired() const { return remaining_ == reactor::Duration::zero(); }

   private:
    reactor::Duration next_ = std::chrono::seconds(1);
    reactor::Duration remaining_{};
  };

  void tune_level(const LoadSample& sample);
  void tune_coverage(const LoadSample& window);
  double get_utilization(const LoadSample& sample) const;

  std::size_t thread_count_;
  bool may_skip_;
  Coverage coverage_ = Coverage::all;
  std::size_t level_index_ = 1;
  // Rates are compared over several samples, because one is too noisy.
  LoadSample window_;
  // The source's last rate with whichever of `partial` and `none` is not in use.
  double other_bytes_per_second_ = 0;
  StepDelay raise_delay_;
  StepDelay switch_delay_;
};

}  // namespace commands::transfer
