#include <future>

#include "reactor/loop/cross_loop_request.h"
#include "reactor/loop/epoll_selector.h"
#include "reactor/loop/event_loop_group.h"
#include "tests/support/loop_test.h"
#include "tests/support/random.h"

namespace reactor {
namespace {

using namespace std::chrono_literals;
using namespace support;

// Returns after `task` has finished.
void run_on_another_thread(Task task) { std::jthread{std::move(task)}; }

// Real epoll, with a hook that runs on another thread after the loop has marked itself asleep and before it selects.
class WakeupTest : public testing::Test {
 protected:
  struct HookedSelector final : Selector {
    explicit HookedSelector(Task& task) : hook(task) {}
    void add(int fd, SelectionKey key, Events interest) override { epoll.add(fd, key, interest); }
    void modify(int fd, SelectionKey key, Events interest) override { epoll.modify(fd, key, interest); }
    void remove(int fd) override { epoll.remove(fd); }
    std::span<const ReadyKey> select(Duration /*timeout*/) override {
      if (hook) run_on_another_thread(std::exchange(hook, nullptr));
      return epoll.select(0s);
    }
    Task& hook;
    EpollSelector epoll{64};
  };

  WakeupTest() { loop.attach_current_thread(); }

  Task before_sleep;
  EventLoop loop{{.open_selector = [this] { return std::make_unique<HookedSelector>(before_sleep); }}};
};

TEST_F(WakeupTest, WritesEventFdOnceForManyTasks) {
  before_sleep = [this] {
    for (int count = 0; count < 50; ++count) loop.execute([] {});
  };
  loop.run_turn();
  EXPECT_EQ(loop.stats().tasks_run.get(), 50);
  EXPECT_EQ(loop.stats().wakeups.get(), 1);
}

TEST_F(WakeupTest, DoesNotWriteWhileLoopIsAwake) {
  loop.run_turn();
  run_on_another_thread([this] { loop.execute([] {}); });
  loop.run_turn();
  EXPECT_EQ(loop.stats().tasks_run.get(), 1);
  EXPECT_EQ(loop.stats().wakeups.get(), 0);
}

TEST_F(WakeupTest, WritesForTimerAndShutdown) {
  before_sleep = [this] { loop.schedule(1h, [] {}).detach(); };
  loop.run_turn();
  before_sleep = [this] { loop.shutdown_gracefully(1h); };
  loop.run_turn();
  EXPECT_EQ(loop.stats().wakeups.get(), 2);
}

// The loop reads the clock just before it blocks. A task that is queued at that moment must prevent the block.
TEST(WakeupRace, IsNeverLost) {
  static Task at_clock_read;
  FakeKernel kernel;
  LoopOptions options = kernel.make_loop_options();
  options.clock = [] {
    if (at_clock_read) std::exchange(at_clock_read, nullptr)();
    return FakeClock::now();
  };
  EventLoop loop(options);
  loop.attach_current_thread();
  const Timer far = loop.schedule(1h, [] {});
  at_clock_read = [&] { loop.execute([] {}); };
  loop.run_turn();
  EXPECT_EQ(kernel.last_timeout, 0s);
}

TEST(EventLoopThread, WakesForEveryTask) {
  std::atomic<int> completed_count = 0;
  EventLoop loop;
  for (int count = 1; count <= 500; ++count) {
    loop.execute([&] {
      ++completed_count;
      completed_count.notify_one();
    });
    completed_count.wait(count - 1);
  }
  EXPECT_EQ(completed_count, 500);
}

TEST(EventLoopThread, StartsWithFirstTask) {
  std::promise<bool> ran_in_loop;
  EventLoop loop;
  EXPECT_EQ(loop.stats().get_thread_cpu_time(), 0s);
  loop.execute([&] { ran_in_loop.set_value(loop.in_event_loop()); });
  EXPECT_TRUE(ran_in_loop.get_future().get());
  EXPECT_FALSE(loop.in_event_loop());
}

TEST(EventLoopThread, RunsListenerOfFutureCompletedByAnotherThread) {
  std::promise<bool> ran_in_loop;
  EventLoop loop;
  const Promise<int> promise(loop);
  promise.future().add_listener([&](const Result<int>& /*result*/) { ran_in_loop.set_value(loop.in_event_loop()); });
  promise.complete(7);
  EXPECT_TRUE(ran_in_loop.get_future().get());
  EXPECT_EQ(promise.future().wait(), 7);
}

TEST(EventLoopGroup, ReturnsLoopsRoundRobin) {
  EventLoopGroup group(3, {.name = "worker"});
  Log names;
  for (int count = 0; count < 4; ++count) names.push_back(group.next().name());
  EXPECT_EQ(names, (Log{"worker-1", "worker-2", "worker-3", "worker-1"}));
  EXPECT_THROW(EventLoopGroup(0, {}), std::invalid_argument);
}

TEST(EventLoopGroup, TerminatesAfterEveryLoop) {
  std::promise<void> release;
  EventLoop listener_loop;
  EventLoopGroup group(2, {});
  group.loops().back().execute([&] { release.get_future().wait(); });
  const Future<> termination = group.shutdown_gracefully(0s, listener_loop);
  group.loops().front().termination_future().wait();
  EXPECT_FALSE(termination.is_done());
  release.set_value();
  termination.wait();
  EXPECT_TRUE(group.loops().back().termination_future().is_done());
}

TEST(EventLoopThread, AssertionAcceptsAnyThreadAfterTermination) {
  EventLoop loop;
  loop.shutdown_gracefully(0s).wait();
  EXPECT_FALSE(loop.in_event_loop());
  EXPECT_FALSE(loop.registry().has_open_channels());
}

class CrossLoopRequestTest : public LoopTest {
 protected:
  void respond_from_another_thread() {
    run_on_another_thread([this] {
      responder.respond([this] { log.emplace_back(loop->in_event_loop() ? "response" : "wrong thread"); });
    });
  }

  CrossLoopRequest request{*loop};
  CrossLoopRequest::Responder responder = request.make_responder();
};

TEST_F(CrossLoopRequestTest, RunsResponseOnLoopThread) {
  respond_from_another_thread();
  EXPECT_EQ(log, Log{});
  run_turns();
  EXPECT_EQ(log, Log{"response"});
}

TEST_F(CrossLoopRequestTest, DropsResponseIfCancelledBeforeRespond) {
  request.cancel();
  respond_from_another_thread();
  EXPECT_EQ(loop->pending_timer_count(), 0);
  run_turns();
  EXPECT_EQ(log, Log{});
}

TEST_F(CrossLoopRequestTest, DropsResponseIfCancelledAfterRespond) {
  respond_from_another_thread();
  request.cancel();
  run_turns();
  EXPECT_EQ(log, Log{});
}

TEST_F(CrossLoopRequestTest, ReassignmentCancelsPreviousRequest) {
  request = CrossLoopRequest(*loop);
  respond_from_another_thread();
  request.make_responder().respond(make_log_task("new response"));
  run_turns();
  EXPECT_EQ(log, Log{"new response"});
}

TEST_F(CrossLoopRequestTest, ResponseIsNotRejectedByFullTaskQueue) {
  request.cancel();
  restart_loop({.max_pending_tasks = 1});
  request = CrossLoopRequest(*loop);
  responder = request.make_responder();
  loop->execute(make_log_task("task"));
  respond_from_another_thread();
  run_turns(2);
  EXPECT_EQ(log, (Log{"task", "response"}));
}

TEST_F(CrossLoopRequestTest, ResponderCanOutliveLoop) {
  request = CrossLoopRequest();
  loop.reset();
  const auto capture = std::make_shared<int>();
  responder.respond([capture] { ADD_FAILURE() << "a cancelled response ran"; });
  EXPECT_EQ(capture.use_count(), 1);
}

// One thread of the stress test, and its record of the tasks that were accepted and run.
struct Submitter {
  void submit_tasks(EventLoop& loop, Random random) {
    Timer timer;
    for (int step = 0; step < 1000; ++step) {
      try {
        loop.execute([this, step] { executed_steps.push_back(step); });
        accepted_steps.push_back(step);
      } catch (const Error&) {
        std::this_thread::yield();
      }
      const Repeat repeat = random.pick_one({Repeat::once, Repeat::fixed_rate, Repeat::fixed_delay});
      if (random.is_one_in(4)) timer = loop.schedule(Duration(random.next_log_uniform(100'000)), [] {}, repeat);
      if (step % 10 == 0) loop.run_in_loop([this] { ++run_in_loop_count; });
      if (random.is_one_in(3000)) loop.shutdown_gracefully(random.pick_one<Duration>({0ms, 1ms}));
    }
  }

  std::vector<int> accepted_steps;
  std::vector<int> executed_steps;
  std::atomic<int> run_in_loop_count = 0;
};

TEST(EventLoopStress, AcceptedTasksRunOnceInOrderDespiteTimersAndShutdown) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    std::array<Submitter, 4> submitters;
    {
      EventLoop loop({.max_pending_tasks = 256});
      std::vector<std::jthread> threads;
      for (Submitter& submitter : submitters) {
        threads.emplace_back([&, random = Random(seed * 4 + threads.size())] { submitter.submit_tasks(loop, random); });
      }
    }
    for (const Submitter& submitter : submitters) {
      ASSERT_EQ(submitter.executed_steps, submitter.accepted_steps) << "seed " << seed;
      ASSERT_EQ(submitter.run_in_loop_count, 100) << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace reactor
