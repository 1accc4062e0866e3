#include "reactor/loop/key_registry.h"

#include <unistd.h>

#include <csignal>

#include "reactor/loop/fd_watcher.h"
#include "tests/support/loop_test.h"

namespace reactor {
namespace {

using namespace std::chrono_literals;
using namespace support;

using KeyDispatch = LoopTest;

TEST_F(KeyDispatch, FinishesConnectThenWritesThenReads) {
  struct OrderRecorder final : Handler {
    explicit OrderRecorder(const FakeDescriptor& fake_descriptor, Log& event_log)
        : descriptor(fake_descriptor), log(event_log) {}
    void on_active() override { log.emplace_back("active"); }
    void on_read(Payload /*payload*/) override { log.push_back("read after " + descriptor.written); }
    const FakeDescriptor& descriptor;
    Log& log;
  };
  FakeDescriptor& descriptor = kernel.add_descriptor();
  descriptor.capacity = 1;
  descriptor.incoming = "x";
  auto stream = std::make_unique<FakeStream>(descriptor);
  Channel& channel =
      Channel::open(std::make_unique<StreamChannel>(*loop, std::move(stream), StreamChannel::State::connecting));
  channel.add_last<OrderRecorder>(descriptor, log);
  channel.write(std::string_view("ab"));
  run_turns();
  descriptor.acknowledge();
  run_turns();
  EXPECT_EQ(log, (Log{"active", "read after ab"}));
}

TEST_F(KeyDispatch, SkipsChannelClosedInSameTurn) {
  FakeDescriptor& first = kernel.add_descriptor();
  FakeDescriptor& second = kernel.add_descriptor();
  EventRecorder& first_handler = open_recorded_channel(first);
  first_handler.after_read = [&second_handler = open_recorded_channel(second)] {
    second_handler.channel().close(CloseMode::reset);
  };
  first.incoming = "first";
  second.incoming = "second";
  run_turns();
  EXPECT_EQ(log, (Log{"read first", "failed: aborted"}));
}

TEST_F(KeyDispatch, ReusedSlotAndFdGetNoStaleEvent) {
  FakeDescriptor& first = kernel.add_descriptor();
  FakeDescriptor& second = kernel.add_descriptor();
  EventRecorder& first_handler = open_recorded_channel(first);
  EventRecorder& second_handler = open_recorded_channel(second);
  FakeDescriptor* new_descriptor = nullptr;
  first_handler.after_read = [&] {
    second_handler.channel().close(CloseMode::reset);
    second.is_closed = true;
    new_descriptor = &kernel.add_descriptor();
    open_recorded_channel(*new_descriptor);
  };
  first.incoming = second.incoming = "x";
  run_turns();
  ASSERT_EQ(new_descriptor->fd, second.fd);
  EXPECT_EQ(new_descriptor->read_count, 0);
}

TEST_F(KeyDispatch, SelectsAgainAfter256Cancellations) {
  const auto count_selects = [this](int cancellation_count) {
    for (int count = 0; count < cancellation_count; ++count) {
      FakeDescriptor& descriptor = kernel.add_descriptor();
      open_recorded_channel(descriptor);
      descriptor.inject_error(ECONNRESET);
    }
    kernel.select_count = 0;
    run_turns();
    return kernel.select_count;
  };
  EXPECT_EQ(count_selects(255), 1);
  EXPECT_EQ(count_selects(256), 2);
}

class SelectorRebuild : public LoopTest {
 protected:
  std::uint64_t get_rebuild_count() { return loop->stats().selector_rebuilds.get(); }

  void expect_channel_still_reads() {
    descriptor.incoming = "alive";
    run_turns();
    EXPECT_EQ(log.back(), "read alive");
    EXPECT_EQ(kernel.open_selector_count, 1);
  }

  FakeDescriptor& descriptor = kernel.add_descriptor();
  EventRecorder& recorder = open_recorded_channel(descriptor);
};

// With no timer, a fake select returns immediately with no keys, which counts as premature.
TEST_F(SelectorRebuild, HappensAfter512PrematureSelects) {
  run_turns(512);
  EXPECT_EQ(get_rebuild_count(), 0);
  run_turns();
  EXPECT_EQ(get_rebuild_count(), 1);
  expect_channel_still_reads();
}

TEST_F(SelectorRebuild, CountsOnlyConsecutivePrematureSelects) {
  run_turns(500);
  expect_channel_still_reads();
  run_turns(500);
  EXPECT_EQ(get_rebuild_count(), 0);
}

TEST_F(SelectorRebuild, IsNotTriggeredByTimersOrTasks) {
  Timer timer = loop->schedule(1ms, [] {}, Repeat::fixed_rate);
  run_turns(600);
  timer = loop->schedule(0ms, [] {}, Repeat::fixed_rate);
  run_turns(600);
  EXPECT_EQ(get_rebuild_count(), 0);
}

TEST_F(SelectorRebuild, KeepsOldSelectorOnFailure) {
  kernel.fails_to_open_selector = true;
  run_turns(600);
  EXPECT_EQ(get_rebuild_count(), 0);
  expect_channel_still_reads();
}

class RealEpoll : public testing::Test {
 protected:
  RealEpoll() { loop.attach_current_thread(); }
  static void write_byte(const Pipe& pipe) { check_syscall(::write(pipe.writer.get(), "x", 1)); }

  Pipe pipe = Pipe::open(0);
  EventLoop loop;
};

TEST_F(RealEpoll, RebuildsWhenDuplicateKeepsClosedFdRegistered) {
  const Pipe other = Pipe::open(0);
  bool was_notified = false;
  const FdWatcher other_watcher(loop, other.reader.get(), [&] { was_notified = true; });

  const UniqueFd duplicate(dup(pipe.reader.get()));
  {
    const FdWatcher stale_watcher(loop, pipe.reader.get(), [] { ADD_FAILURE() << "a cancelled key got an event"; });
    pipe.reader = UniqueFd();
  }
  write_byte(pipe);
  ASSERT_TRUE(run_until(loop, [&] { return loop.stats().selector_rebuilds.get() == 1; }));

  // The loop blocks again. A spinning loop would run thousands of turns in 20 ms.
  const std::uint64_t turns = loop.stats().turns.get();
  const Timer timer = loop.schedule(20ms, [&] { write_byte(other); });
  while (!was_notified) loop.run_turn();
  EXPECT_LT(loop.stats().turns.get() - turns, 10);
}

TEST_F(RealEpoll, InterruptedSelectReturnsReadyKeys) {
  static const Pipe* signal_pipe = nullptr;
  signal_pipe = &pipe;
  const auto previous_handler = std::signal(SIGALRM, [](int /*signal*/) { write_byte(*signal_pipe); });
  bool was_notified = false;
  const FdWatcher watcher(loop, pipe.reader.get(), [&] { was_notified = true; });
  ualarm(20'000, 0);
  loop.run_turn();
  EXPECT_TRUE(was_notified);
  EXPECT_NE(std::signal(SIGALRM, previous_handler), SIG_ERR);
}

TEST_F(RealEpoll, WatcherCanDestroyItself) {
  std::optional<FdWatcher> watcher;
  watcher.emplace(loop, pipe.reader.get(), [&watcher, text = std::string(100, 'x')] {
    watcher.reset();
    EXPECT_EQ(text, std::string(100, 'x'));
  });
  write_byte(pipe);
  EXPECT_TRUE(run_until(loop, [&] { return !watcher; }));
}

TEST_F(RealEpoll, WatcherStopsAfterException) {
  const FdWatcher watcher(loop, pipe.reader.get(), [] { throw Error("no"); });
  write_byte(pipe);
  ASSERT_TRUE(run_until(loop, [&] { return loop.stats().turns.get() == 3; }));
  EXPECT_EQ(loop.stats().exceptions.get(), 1);
}

TEST_F(RealEpoll, FailedWatcherReleasesCallback) {
  const auto capture = std::make_shared<int>();
  EXPECT_THROW(FdWatcher(loop, -1, [capture] {}), Error);
  EXPECT_EQ(capture.use_count(), 1);
}

}  // namespace
}  // namespace reactor
