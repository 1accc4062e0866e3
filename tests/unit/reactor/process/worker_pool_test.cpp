#include "reactor/process/worker_pool.h"

#include <future>

#include "tests/support/loop_test.h"

namespace reactor {
namespace {

class WorkerPoolTest : public testing::Test {
 protected:
  WorkerPoolTest() { loop.attach_current_thread(); }

  support::Log log;
  EventLoop loop{{.on_exception = [this](const Error& error) { log.emplace_back(error.what()); }}};
};

TEST_F(WorkerPoolTest, RunsWorkOffTheLoopAndContinuesOnItInOrder) {
  WorkerPool pool(loop, 1);
  for (const char* name : {"first", "second"}) {
    pool.submit([this, name]() -> Task {
      EXPECT_FALSE(loop.in_event_loop());
      return [this, name] { log.emplace_back(loop.in_event_loop() ? name : "wrong thread"); };
    });
  }
  pool.submit([]() -> Task { throw Error("thrown"); });
  ASSERT_TRUE(support::run_until(loop, [this] { return log.size() == 3; }));
  EXPECT_EQ(log, (support::Log{"first", "second", "thrown"}));
}

TEST_F(WorkerPoolTest, DestructionDoesNotWaitForBlockedWorkAndDropsItsContinuation) {
  std::promise<void> unblock;
  std::promise<void> started;
  const std::future<void> start_future = started.get_future();
  auto token = std::make_shared<int>();
  const std::weak_ptr<int> weak_token = token;
  {
    WorkerPool pool(loop, 1);
    pool.submit([this, started = std::move(started), unblocked = unblock.get_future(),
                 token = std::move(token)]() mutable -> Task {
      started.set_value();
      unblocked.wait();
      return [this, token] { log.emplace_back("continued"); };
    });
    start_future.wait();
  }
  unblock.set_value();
  ASSERT_TRUE(support::run_until(loop, [&] { return weak_token.expired(); }));
  EXPECT_TRUE(log.empty());
}

}  // namespace
}  // namespace reactor
