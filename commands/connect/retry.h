#pragma once

#include <chrono>

#include "reactor/base/clock.h"
#include "reactor/base/error.h"

namespace commands {

// The delay between two connect attempts with --retry.
inline constexpr reactor::Duration kRetryDelay = std::chrono::milliseconds(50);

// Whether `error` can mean that the peer has not started yet.
inline bool is_retryable(const reactor::Error& error) {
  const int code = error.code();
  return code == ECONNREFUSED || code == ENOENT || code == ETIMEDOUT || code == EHOSTUNREACH || code == ENETUNREACH ||
         code == reactor::kProxyUnreachable;
}

}  // namespace commands
