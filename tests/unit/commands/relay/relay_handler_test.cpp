#include "commands/relay/relay_handler.h"

#include "tests/support/loop_test.h"

namespace commands {
namespace {

using namespace std::chrono_literals;
using namespace support;

// A relayed connection. The fake clock advances only in advance_clock().
class RelayHandlerTest : public LoopTest {
 protected:
  RelayHandlerTest() {
    kernel.on_select = [](reactor::Duration /*timeout*/) {};
    RelayHandler::join_channels(client_channel, target_channel);
  }

  void advance_clock(reactor::Duration duration) {
    for (reactor::Duration elapsed{}; elapsed < duration; elapsed += 100ms) {
      FakeClock::advance(100ms);
      run_turns();
    }
  }

  static bool was_reset(const FakeDescriptor& descriptor) {
    return descriptor.is_closed && !descriptor.closed_normally && !descriptor.is_half_closed;
  }

  FakeDescriptor& client = kernel.add_descriptor();
  FakeDescriptor& target = kernel.add_descriptor();
  reactor::Channel& client_channel = open_channel(*loop, client);
  reactor::Channel& target_channel = open_channel(*loop, target);
};

TEST_F(RelayHandlerTest, PropagatesEofAsHalfClose) {
  client.incoming = "request";
  client.has_input_eof = true;
  run_turns(3);
  EXPECT_EQ(target.written, "request");
  EXPECT_TRUE(target.is_half_closed);

  target.incoming = "reply";
  run_turns(3);
  EXPECT_EQ(client.written, "reply");
  EXPECT_FALSE(client.is_half_closed || client.is_closed || target.is_closed);
}

TEST_F(RelayHandlerTest, ClosesBothChannelsAfterBothEofs) {
  client.has_input_eof = target.has_input_eof = true;
  advance_clock(1s);
  EXPECT_TRUE(client.is_closed && client.closed_normally);
  EXPECT_TRUE(target.is_closed && target.closed_normally);
}

TEST_F(RelayHandlerTest, DeliversDataBeforePropagatingReset) {
  client.incoming = "last bytes";
  client.inject_error(ECONNRESET);
  advance_clock(1s);
  EXPECT_EQ(target.written, "last bytes");
  EXPECT_FALSE(target.is_closed);

  target.acknowledge();
  advance_clock(1s);
  EXPECT_TRUE(was_reset(target));
}

TEST_F(RelayHandlerTest, ResetsStalledPeerAfterStallTimeout) {
  target.capacity = 0;
  client.incoming.assign(1'000'000, 'x');
  client.inject_error(ECONNRESET);
  advance_clock(RelayHandler::kStallTimeout - 1s);
  EXPECT_FALSE(target.is_closed);

  advance_clock(3s);
  EXPECT_TRUE(was_reset(target));
  EXPECT_TRUE(client.is_closed);
}

TEST_F(RelayHandlerTest, HandlesBothChannelsFailingInOneTurn) {
  client_channel.fail(reactor::Error("client failed"));
  target_channel.fail(reactor::Error("target failed"));
  run_turns();
  EXPECT_TRUE(was_reset(client) && was_reset(target));
  EXPECT_EQ(log, Log{});
}

TEST_F(RelayHandlerTest, ShutdownDoesNotCloseIdleConnectionNormally) {
  loop->shutdown_gracefully(2s);
  advance_clock(1s);
  EXPECT_FALSE(client.is_closed || target.is_closed);

  loop.reset();
  EXPECT_TRUE(was_reset(client) && was_reset(target));
}

}  // namespace
}  // namespace commands
