#include "reactor/loop/event_loop_group.h"

#include <fmt/format.h>

#include <memory>
#include <stdexcept>

namespace reactor {

EventLoopGroup::EventLoopGroup(std::size_t loop_count, const LoopOptions& options) {
  if (loop_count == 0) throw std::invalid_argument("loop_count is 0; expected at least 1");
  for (std::size_t number = 1; number <= loop_count; ++number) {
    LoopOptions loop_options = options;
    loop_options.name = fmt::format("{}-{}", options.name, number);
    loops_.emplace_back(std::move(loop_options));
  }
}

void EventLoopGroup::start() {
  for (EventLoop& loop : loops_) loop.start();
}

Future<> EventLoopGroup::shutdown_gracefully(Duration timeout, EventLoop& listener_loop) {
  const Promise<> all_terminated(listener_loop);
  const auto running_count = std::make_shared<std::atomic<std::size_t>>(loops_.size());
  for (EventLoop& loop : loops_) {
    loop.shutdown_gracefully(timeout).add_listener([all_terminated, running_count](const Result<>& /*result*/) {
      if (--*running_count == 0) all_terminated.complete({});
    });
  }
  return all_terminated.future();
}

}  // namespace reactor
