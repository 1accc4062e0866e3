#pragma once

#include <chrono>

namespace reactor {

using Duration = std::chrono::nanoseconds;
using Instant = std::chrono::steady_clock::time_point;

inline constexpr Instant kNever = Instant::max();
inline constexpr Duration kForever = Duration::max();

inline double to_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

// The time source of an event loop. Tests substitute a fake clock.
using Clock = Instant (*)();

inline Instant steady_now() { return std::chrono::steady_clock::now(); }

}  // namespace reactor
