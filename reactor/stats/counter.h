#pragma once

#include <atomic>
#include <cassert>
#include <cstdint>

namespace reactor {

// A counter that one thread writes and any thread may read. An update is a relaxed load and store, with no locked
// instruction, so it costs the same as updating a plain integer.
class Counter {
 public:
  void add(std::uint64_t amount = 1) { value_.store(get() + amount, std::memory_order_relaxed); }
  void subtract(std::uint64_t amount = 1) {
    assert(amount <= get());
    value_.store(get() - amount, std::memory_order_relaxed);
  }
  std::uint64_t get() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> value_ = 0;
};

}  // namespace reactor
