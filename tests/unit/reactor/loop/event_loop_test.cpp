#include "reactor/loop/event_loop.h"

#include "tests/support/loop_test.h"

namespace reactor {
namespace {

using namespace std::chrono_literals;
using namespace support;

using EventLoopTurn = LoopTest;

TEST_F(EventLoopTurn, HandlesKeysThenTasksThenTailTasks) {
  FakeDescriptor& descriptor = kernel.add_descriptor();
  open_recorded_channel(descriptor);
  loop->execute_after_turn(make_log_task("tail"));
  loop->execute(make_log_task("first"));
  loop->execute(make_log_task("second"));
  descriptor.incoming = "data";
  run_turns();
  EXPECT_EQ(log, (Log{"read data", "first", "second", "tail"}));
}

TEST_F(EventLoopTurn, BlocksIndefinitelyWhenIdle) {
  open_recorded_channel(kernel.add_descriptor());
  run_turns();
  EXPECT_EQ(kernel.last_timeout, kForever);
}

TEST_F(EventLoopTurn, BlocksUntilEarliestTimer) {
  const Timer far = loop->schedule(9s, make_log_task("far"));
  const Timer near = loop->schedule(2s, make_log_task("near"));
  run_turns();
  EXPECT_EQ(kernel.last_timeout, 2s);
  EXPECT_EQ(log, Log{"near"});
}

TEST_F(EventLoopTurn, DoesNotBlockWithPendingTask) {
  loop->execute([] {});
  run_turns();
  EXPECT_EQ(kernel.last_timeout, 0s);
}

TEST_F(EventLoopTurn, DefersTailTaskAddedByTailTask) {
  loop->execute_after_turn([this] {
    log.emplace_back("first");
    loop->execute_after_turn(make_log_task("second"));
  });
  run_turns();
  EXPECT_EQ(log, Log{"first"});
  run_turns();
  EXPECT_EQ(kernel.last_timeout, 0s);
  run_turns();
  EXPECT_EQ(log, (Log{"first", "second"}));
}

TEST_F(EventLoopTurn, ReportsExceptionAndContinues) {
  loop->execute([] { throw Error("task"); });
  loop->execute(make_log_task("next"));
  loop->execute_after_turn([] { throw 1; });
  loop->execute_after_turn(make_log_task("last"));
  run_turns();
  EXPECT_EQ(log, (Log{"threw task", "next", "threw unknown exception", "last"}));
  EXPECT_EQ(loop->stats().exceptions.get(), 2);
}

TEST_F(EventLoopTurn, ClosesOnlyTheChannelThatThrew) {
  FakeDescriptor& bad = kernel.add_descriptor();
  FakeDescriptor& good = kernel.add_descriptor();
  open_recorded_channel(bad).after_read = [] { throw Error("oops"); };
  open_recorded_channel(good);
  bad.incoming = "bad";
  good.incoming = "good";
  loop->execute(make_log_task("task"));
  run_turns();
  EXPECT_EQ(log, (Log{"read bad", "read good", "task", "failed: oops"}));
  EXPECT_TRUE(bad.is_closed && !bad.closed_normally);
  EXPECT_FALSE(good.is_closed);
}

TEST_F(EventLoopTurn, RejectsInvalidOptions) {
  EXPECT_THROW(restart_loop({.io_ratio = 0}), std::invalid_argument);
  EXPECT_THROW(restart_loop({.io_ratio = 101}), std::invalid_argument);
  EXPECT_THROW(restart_loop({.max_pending_tasks = 0}), std::invalid_argument);
}

TEST_F(EventLoopTurn, RejectsTaskWhenQueueIsFull) {
  std::vector<Task> rejected;
  restart_loop({.max_pending_tasks = 2, .on_rejected = [&](Task task) { rejected.push_back(std::move(task)); }});
  for (const char* name : {"a", "b", "c"}) loop->execute(make_log_task(name));
  run_turns();
  EXPECT_EQ(log, (Log{"a", "b"}));
  ASSERT_EQ(rejected.size(), 1);
  rejected.front()();
  EXPECT_EQ(log.back(), "c");
}

class IoRatio : public LoopTest {
 protected:
  // Returns how many of 1000 tasks, of 1 ms each, run in a turn whose I/O took `io_time`.
  std::size_t count_tasks_run(int ratio, Duration io_time) {
    restart_loop({.io_ratio = ratio});
    FakeDescriptor& descriptor = kernel.add_descriptor();
    open_recorded_channel(descriptor).after_read = [io_time] { FakeClock::advance(io_time); };
    descriptor.incoming = "x";
    for (int count = 0; count < 1000; ++count) loop->execute([] { FakeClock::advance(1ms); });
    run_turns();
    return loop->stats().tasks_run.get();
  }
};

TEST_F(IoRatio, LimitsTaskTimeInBatchesOf64) {
  EXPECT_EQ(count_tasks_run(50, 0ms), 64);
  EXPECT_EQ(count_tasks_run(50, 128ms), 128);
  EXPECT_EQ(count_tasks_run(50, 129ms), 192);
  EXPECT_EQ(count_tasks_run(20, 128ms), 512);
  EXPECT_EQ(count_tasks_run(80, 512ms), 128);
}

TEST_F(IoRatio, At100RunsAllQueuedTasks) { EXPECT_EQ(count_tasks_run(100, 0ms), 1000); }

TEST_F(IoRatio, At100DefersTaskQueuedByTask) {
  restart_loop({.io_ratio = 100});
  loop->execute([this] { loop->execute(make_log_task("later")); });
  run_turns();
  EXPECT_EQ(log, Log{});
}

class TimerTest : public LoopTest {
 protected:
  // Returns the start times of up to three runs of a timer with a 10 ms period. Each run takes 3 ms.
  std::vector<Duration> get_start_times(Repeat repeat) {
    std::vector<Duration> start_times;
    const auto task = [&start_times] {
      start_times.push_back(FakeClock::get_elapsed_time());
      FakeClock::advance(3ms);
    };
    const Timer timer = loop->schedule(10ms, task, repeat);
    run_turns(3);
    return start_times;
  }
};

TEST_F(TimerTest, RunsInDeadlineThenInsertionOrder) {
  loop->schedule(2s, make_log_task("d")).detach();
  for (const char* name : {"a", "b", "c"}) loop->schedule(1s, make_log_task(name)).detach();
  FakeClock::advance(5s);
  run_turns();
  EXPECT_EQ(log, (Log{"a", "b", "c", "d"}));
}

TEST_F(TimerTest, RunsAfterInputThatArrivedBeforeDeadline) {
  FakeDescriptor& slow_descriptor = kernel.add_descriptor();
  FakeDescriptor& replying_descriptor = kernel.add_descriptor();
  open_recorded_channel(replying_descriptor);
  open_recorded_channel(slow_descriptor).after_read = [&] {
    replying_descriptor.incoming = "reply";
    FakeClock::advance(2s);
  };
  const Timer timer = loop->schedule(1s, make_log_task("timeout"));
  loop->execute(make_log_task("task"));
  slow_descriptor.incoming = "slow";
  run_turns(2);
  EXPECT_EQ(log, (Log{"read slow", "task", "read reply", "timeout"}));
}

TEST_F(TimerTest, OneShotRunsOnce) { EXPECT_EQ(get_start_times(Repeat::once), std::vector<Duration>{10ms}); }

TEST_F(TimerTest, FixedRateCountsFromPreviousDeadline) {
  EXPECT_EQ(get_start_times(Repeat::fixed_rate), (std::vector<Duration>{10ms, 20ms, 30ms}));
}

TEST_F(TimerTest, FixedDelayCountsFromEndOfPreviousRun) {
  EXPECT_EQ(get_start_times(Repeat::fixed_delay), (std::vector<Duration>{10ms, 23ms, 36ms}));
}

TEST_F(TimerTest, PeriodicTimerStopsOnException) {
  const auto throw_error = [] { throw Error("once"); };
  const Timer timer = loop->schedule(1s, throw_error, Repeat::fixed_rate);
  run_turns(3);
  EXPECT_EQ(log, Log{"threw once"});
}

TEST_F(TimerTest, DestroyingHandleCancels) {
  static_cast<void>(loop->schedule(1s, make_log_task("dropped")));
  run_turns();
  EXPECT_EQ(kernel.last_timeout, kForever);
  EXPECT_EQ(log, Log{});
}

TEST_F(TimerTest, DueTimerCanBeCancelled) {
  Timer second;
  const Timer first = loop->schedule(1s, [&] { second.cancel(); });
  second = loop->schedule(1s, make_log_task("second"));
  run_turns(2);
  EXPECT_EQ(log, Log{});
}

TEST_F(TimerTest, PeriodicTimerCanCancelItself) {
  Timer timer;
  const auto cancel_timer = [&] { timer.cancel(); };
  timer = loop->schedule(1s, cancel_timer, Repeat::fixed_delay);
  run_turns();
  EXPECT_EQ(loop->pending_timer_count(), 0);
}

TEST_F(TimerTest, StaysPendingWhileTaskQueueIsFull) {
  restart_loop({.max_pending_tasks = 1});
  loop->execute(make_log_task("task"));
  const Timer timer = loop->schedule(0s, make_log_task("timer"));
  run_turns();
  EXPECT_EQ(loop->pending_timer_count(), 1);
  run_turns();
  EXPECT_EQ(log, (Log{"task", "timer"}));
}

TEST_F(TimerTest, MaximumDelayDoesNotOverflow) {
  FakeClock::advance(1s);
  const Timer timer = loop->schedule(kForever, make_log_task("never"));
  run_turns();
  EXPECT_EQ(log, Log{});
}

using FutureTest = LoopTest;

TEST_F(FutureTest, NotifiesListenersOfFirstResultInOrder) {
  const Promise<int> promise(*loop);
  const auto add_listener = [&](const std::string& name) {
    promise.future().add_listener(
        [=, this](const Result<int>& result) { log.push_back(name + std::to_string(result.value())); });
  };
  add_listener("a");
  add_listener("b");
  promise.complete(1);
  promise.complete(2);
  add_listener("late");
  EXPECT_EQ(log, (Log{"a1", "b1", "late1"}));
}

TEST_F(FutureTest, WaitThrowsOnOwnLoop) {
  const Promise<> promise(*loop);
  EXPECT_THROW(promise.future().wait(), std::logic_error);
  promise.complete(std::unexpected(Error("no")));
  EXPECT_THROW(promise.future().wait(), Error);
}

using EventLoopShutdown = LoopTest;

TEST_F(EventLoopShutdown, DeliversQueuedOutputAndClosesNormally) {
  FakeDescriptor& descriptor = kernel.add_descriptor();
  descriptor.capacity = 2;
  open_recorded_channel(descriptor).write(std::string_view("goodbye"));
  const auto acknowledge_output = [&] { descriptor.acknowledge(); };
  const Timer reader = loop->schedule(100ms, acknowledge_output, Repeat::fixed_delay);
  const Future<> termination = loop->shutdown_gracefully(5s);
  loop->run();
  EXPECT_EQ(descriptor.written, "goodbye");
  EXPECT_EQ(log, Log{"closed"});
  EXPECT_LT(FakeClock::get_elapsed_time(), 1s);
  EXPECT_TRUE(termination.is_done());
}

TEST_F(EventLoopShutdown, WaitsThroughPausesInBulkInput) {
  constexpr std::size_t kBurstBytes = 200'000;
  FakeDescriptor& descriptor = kernel.add_descriptor();
  open_channel(*loop, descriptor);
  int burst_count = 0;
  const auto send_burst = [&] {
    if (++burst_count <= 10) descriptor.incoming.append(kBurstBytes, 'x');
  };
  send_burst();
  run_turns();
  const Timer sender = loop->schedule(200ms, send_burst, Repeat::fixed_delay);
  loop->shutdown_gracefully(1min);
  loop->run();
  EXPECT_EQ(descriptor.bytes_read, 10 * kBurstBytes);
  EXPECT_TRUE(descriptor.closed_normally);
  EXPECT_LT(FakeClock::get_elapsed_time(), 3s);
}

TEST_F(EventLoopShutdown, ResetsAtEarliestDeadline) {
  FakeDescriptor& descriptor = kernel.add_descriptor();
  open_recorded_channel(descriptor).write(std::string_view("never acknowledged"));
  for (const Duration timeout : {9s, 5s, 7s}) loop->shutdown_gracefully(timeout);
  loop->run();
  EXPECT_EQ(FakeClock::get_elapsed_time(), 5s);
  EXPECT_TRUE(descriptor.is_closed && !descriptor.closed_normally);
}

TEST_F(EventLoopShutdown, ClosesChannelOpenedDuringShutdown) {
  loop->execute([this] { open_recorded_channel(kernel.add_descriptor()); });
  loop->shutdown_gracefully(5s);
  loop->run();
  EXPECT_EQ(log, Log{"closed"});
}

TEST_F(EventLoopShutdown, RunsAcceptedTasksThenRejects) {
  loop->execute(make_log_task("task"));
  const Timer due = loop->schedule(0s, make_log_task("due"));
  const Timer later = loop->schedule(1s, make_log_task("later"));
  loop->shutdown_gracefully(0s);
  loop->run();
  EXPECT_EQ(log, (Log{"task", "due"}));
  EXPECT_THROW(loop->execute([] {}), Error);
}

TEST_F(EventLoopShutdown, TerminatesWithOverdueFixedRateTimer) {
  const Timer timer = loop->schedule(1ms, make_log_task("tick"), Repeat::fixed_rate);
  FakeClock::advance(1s);
  loop->shutdown_gracefully(0s);
  loop->run();
  EXPECT_EQ(log, Log{"tick"});
}

}  // namespace
}  // namespace reactor
