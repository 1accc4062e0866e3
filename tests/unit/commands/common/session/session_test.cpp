#include "commands/common/session/session.h"

#include "commands/common/session/line_merger.h"
#include "tests/support/loop_test.h"

namespace commands {
namespace {

using namespace std::chrono_literals;
using namespace support;

// A LocalEndpoint that has no input, and whose output is a fake pipe.
class LocalOutputTest : public LoopTest {
 protected:
  LocalOutputTest() { output.reports_in_flight = false; }

  FakeDescriptor& output = kernel.add_descriptor(FakeDescriptor::Kind::sink);
  const std::shared_ptr<LocalEndpoint> local = LocalEndpoint::open(*loop, {}, {std::make_unique<FakeStream>(output)});
};

// Event orders that are too rare for the simulation to produce reliably.
using SessionTest = LocalOutputTest;

TEST_F(SessionTest, IdleTimeoutDoesNotFireInTheTurnThatUnblocksStdout) {
  output.capacity = 0;
  FakeDescriptor& peer = kernel.add_descriptor();
  peer.incoming.assign(1'000'000, 'x');
  peer.has_input_eof = true;
  std::optional<CommandResult> result;
  const auto on_complete = [&](CommandResult session_result) { result = std::move(session_result); };
  open_channel(*loop, peer, [&](reactor::Channel& channel) {
    Session::add_to(channel, {local, {.idle_timeout = 1s}, "connection", on_complete});
  });
  run_turns();

  FakeClock::advance(5s);
  output.capacity = SIZE_MAX;
  run_turns(10);
  ASSERT_TRUE(result);
  EXPECT_EQ(result->message, "");
  EXPECT_EQ(output.written.size(), 1'000'000);
}

TEST_F(SessionTest, FailoverRestartsIdleTimeout) {
  std::optional<CommandResult> result;
  const auto on_complete = [&](CommandResult session_result) { result = std::move(session_result); };
  reactor::Channel& channel = open_channel(*loop, kernel.add_descriptor(), [&](reactor::Channel& opened) {
    Session::add_to(opened, {local, {.idle_timeout = 10s}, "connection", on_complete});
  });
  const reactor::Timer failover_timer = loop->schedule(7s, [&] { channel.pipeline().head()->on_failover(); });
  while (!result) run_turns();
  EXPECT_EQ(FakeClock::get_elapsed_time(), 17s);
}

class LineMergerTest : public LocalOutputTest {
 protected:
  static constexpr std::size_t kMaxBufferedBytes = 10;

  // The merger must outlive its channels, which close with the loop.
  ~LineMergerTest() override { loop.reset(); }

  FakeDescriptor& add_peer(const std::string& name, std::string data) {
    FakeDescriptor& peer = kernel.add_descriptor();
    peer.incoming = std::move(data);
    open_channel(*loop, peer, [&](reactor::Channel& channel) {
      merger.add_peer(channel, name, [this, name](CommandResult result) { results[name] = std::move(result); });
    });
    run_turns(3);
    return peer;
  }

  std::map<std::string, CommandResult> results;
  LineMerger merger{local, {.max_buffered_bytes = kMaxBufferedBytes}, [] {}};
};

TEST_F(LineMergerTest, BuffersPartialLinesUpToTheLimit) {
  FakeDescriptor& first = add_peer("first", "aaaaaa");
  FakeDescriptor& second = add_peer("second", "bbbb");
  EXPECT_EQ(output.written, "");

  second.incoming = "\n";
  run_turns(3);
  first.has_input_eof = true;
  run_turns(5);
  EXPECT_EQ(output.written, "bbbb\naaaaaa\n");
  EXPECT_TRUE(first.closed_normally);
  EXPECT_TRUE(results.at("first").is_success());
  EXPECT_FALSE(second.is_closed);
}

TEST_F(LineMergerTest, ResetsPeerWithLongestPartialLineAboveTheLimit) {
  FakeDescriptor& longer = add_peer("longer", "whole\naaaaaa");
  FakeDescriptor& shorter = add_peer("shorter", "bbbbb");

  EXPECT_TRUE(longer.is_closed && !longer.closed_normally);
  EXPECT_EQ(results.at("longer").status, ExitStatus::transfer_error);
  EXPECT_TRUE(results.at("longer").message.contains("exceed 10 B"));
  EXPECT_TRUE(results.at("longer").message.ends_with("6 bytes was not written: 'aaaaaa'"));
  EXPECT_EQ(loop->stats().buffered_input_bytes.get(), 5);

  shorter.incoming = "\n";
  run_turns(3);
  EXPECT_EQ(output.written, "whole\nbbbbb\n");
}

TEST_F(LineMergerTest, ClosesPeerOnlyAfterItsLinesAreWritten) {
  output.capacity = 0;
  FakeDescriptor& peer = add_peer("peer", "a complete line above the limit\n");
  peer.has_input_eof = true;
  run_turns(3);
  EXPECT_FALSE(peer.is_closed);

  output.capacity = SIZE_MAX;
  run_turns(5);
  EXPECT_EQ(output.written, "a complete line above the limit\n");
  EXPECT_TRUE(peer.closed_normally);
}

}  // namespace
}  // namespace commands
