#include "reactor/handlers/activation_barrier.h"

#include "tests/support/loop_test.h"

namespace reactor {
namespace {

using namespace std::string_view_literals;
using namespace support;

// An active channel whose pipeline is a barrier followed by an EventRecorder.
class ActivationBarrierTest : public LoopTest {
 protected:
  // Destroying the loop calls the barrier's listener, which appends to `listener_log`.
  ~ActivationBarrierTest() override { loop.reset(); }

  Log listener_log;
  ActivationBarrier* barrier = nullptr;
  FakeDescriptor& descriptor = kernel.add_descriptor();
  Channel& channel = open_channel(*loop, descriptor, [this](Channel& opened) {
    barrier = &opened.add_last<ActivationBarrier>([this](ActivationBarrier& /*barrier*/, const Error* error) {
      listener_log.emplace_back(error ? error->what() : "active");
    });
    opened.add_last<EventRecorder>(log);
  });
};

TEST_F(ActivationBarrierTest, PausesReadsUntilOpen) {
  descriptor.incoming = "early";
  descriptor.has_input_eof = true;
  run_turns(3);
  EXPECT_EQ(listener_log, Log{"active"});
  EXPECT_EQ(descriptor.bytes_read, 0);
  EXPECT_EQ(log, Log{});
  barrier->open();
  run_turns(2);
  EXPECT_EQ(log, (Log{"read early", "input closed"}));
}

TEST_F(ActivationBarrierTest, ReplaysInputFromEarlierHandlerInOrder) {
  Handler& handshake = channel.add_first<Handler>();
  handshake.on_read("one"sv);
  handshake.on_read("two"sv);
  handshake.on_input_closed();
  EXPECT_EQ(log, Log{});
  barrier->open();
  EXPECT_EQ(log, (Log{"read one", "read two", "input closed"}));
}

TEST_F(ActivationBarrierTest, ReportsNormalCloseBeforeOpenAsError) {
  channel.close(CloseMode::flush);
  run_turns(2);
  EXPECT_EQ(listener_log, (Log{"active", "closed before it was served"}));
}

TEST_F(ActivationBarrierTest, KeepsInputAfterOutputFailure) {
  barrier->set_failure_listener([this] { listener_log.emplace_back("output failed"); });
  descriptor.incoming = "early";
  descriptor.inject_error(ECONNRESET);
  run_turns(2);
  ASSERT_EQ(listener_log, (Log{"active", "output failed"}));
  barrier->open();
  run_turns(3);
  EXPECT_EQ(log, (Log{"output failed", "read early", "failed: Connection reset by peer"}));
}

}  // namespace
}  // namespace reactor
