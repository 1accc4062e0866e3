#pragma once

#include <chrono>
#include <optional>

#include "reactor/loop/event_loop.h"
#include "reactor/resolver/resolve_request.h"

namespace commands {

// The settings of a Runtime. Every command's config has one, as its member `runtime`.
struct RuntimeConfig {
  reactor::LoopOptions loop{.name = "main", .busy_poll = std::chrono::microseconds(50)};
  // A server opens its stats socket as soon as it is listening. From then on, it logs exceptions and keeps running.
  bool is_server = false;
  // For a command that is not a server, but waits for a peer as long as one.
  bool opens_stats_socket_early = false;
  bool no_stats = false;
  // The address of --metrics.
  std::optional<reactor::Endpoint> metrics;
  // Whether to print the "Serving metrics on" lines.
  bool announces_metrics = false;
};

}  // namespace commands
