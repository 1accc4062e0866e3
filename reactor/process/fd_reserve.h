#pragma once

#include <fcntl.h>

#include <array>
#include <utility>

#include "reactor/base/unique_fd.h"

namespace reactor {

// Keeps two descriptors in reserve, for operations that must succeed when the process is at its descriptor limit.
class FdReserve {
 public:
  // Reopens as many placeholders as the limit allows.
  void refill() {
    for (UniqueFd& placeholder : placeholders_) {
      if (!placeholder) placeholder = UniqueFd(open("/", O_PATH | O_CLOEXEC));
    }
  }

  // Closes the placeholders, calls `function`, then refills. `function` may keep the descriptors that it opens. A
  // nested call does nothing.
  template <class Function>
  void run_with_released_fds(Function function) {
    if (std::exchange(is_released_, true)) return;
    placeholders_ = {};
    function();
    is_released_ = false;
    refill();
  }

 private:
  std::array<UniqueFd, 2> placeholders_;
  bool is_released_ = false;
};

}  // namespace reactor
