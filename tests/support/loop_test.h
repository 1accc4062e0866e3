#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/fake_kernel.h"

namespace support {

using Log = std::vector<std::string>;

// Appends the events that it receives to a Log. After each read it calls `after_read`, if that is set.
class EventRecorder final : public reactor::Handler {
 public:
  explicit EventRecorder(Log& log) : log_(log) {}

  std::function<void()> after_read;

 private:
  void on_read(reactor::Payload payload) override {
    log_.push_back("read " + std::string(payload.view()));
    if (after_read) after_read();
  }
  void on_input_closed() override { log_.emplace_back("input closed"); }
  void on_writability_changed() override { log_.emplace_back(is_writable() ? "writable" : "full"); }
  void on_delivered() override { log_.emplace_back("delivered"); }
  void on_output_failed(const reactor::Error& /*error*/) override { log_.emplace_back("output failed"); }
  void on_inactive(const reactor::Error* error) override {
    log_.push_back(error ? std::string("failed: ") + error->what() : "closed");
  }

  Log& log_;
};

// A fixture with an EventLoop that runs on the test's thread, on a FakeKernel.
class LoopTest : public testing::Test {
 protected:
  LoopTest() { restart_loop({}); }

  // Replaces the loop with a new one that uses `options`.
  void restart_loop(reactor::LoopOptions options) {
    options.on_exception = [this](const reactor::Error& error) { log.push_back(std::string("threw ") + error.what()); };
    loop.emplace(kernel.make_loop_options(std::move(options))).attach_current_thread();
  }

  void run_turns(int turn_count = 1) {
    while (turn_count-- > 0) loop->run_turn();
  }

  reactor::Task make_log_task(std::string text) {
    return [this, text = std::move(text)] { log.push_back(text); };
  }

  EventRecorder& open_recorded_channel(FakeDescriptor& descriptor) {
    return open_channel(*loop, descriptor).add_last<EventRecorder>(log);
  }

  Log log;
  FakeKernel kernel;
  std::optional<reactor::EventLoop> loop;
};

// Waits for a condition that depends on another thread or on the real kernel. Returns false after 20 s.
template <class Condition>
bool wait_until(Condition condition, const std::function<void()>& wait_step = [] { std::this_thread::yield(); }) {
  const auto deadline = reactor::steady_now() + std::chrono::seconds(20);
  while (!condition()) {
    if (reactor::steady_now() > deadline) return false;
    wait_step();
  }
  return true;
}

// Like wait_until(), but runs turns of `loop`, which must use real epoll, while it waits.
template <class Condition>
bool run_until(reactor::EventLoop& loop, Condition condition) {
  const reactor::Timer wakeup_timer = loop.schedule(std::chrono::milliseconds(1), [] {}, reactor::Repeat::fixed_delay);
  loop.run_turn();
  return wait_until(condition, [&] { loop.run_turn(); });
}

}  // namespace support
