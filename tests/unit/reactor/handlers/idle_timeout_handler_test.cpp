#include "reactor/handlers/idle_timeout_handler.h"

#include "tests/support/loop_test.h"

namespace reactor {
namespace {

using namespace std::chrono_literals;
using namespace support;

using IdleTimeoutTest = LoopTest;

TEST_F(IdleTimeoutTest, ReadRestartsTimeout) {
  FakeDescriptor& descriptor = kernel.add_descriptor();
  open_channel(*loop, descriptor).add_first<IdleTimeoutHandler>(10s, make_log_task("idle"));
  const Timer peer_timer = loop->schedule(7s, [&] { descriptor.incoming = "x"; });
  while (log.empty()) run_turns();
  EXPECT_EQ(FakeClock::get_elapsed_time(), 17s);
}

TEST_F(IdleTimeoutTest, AcknowledgementRestartsTimeout) {
  FakeDescriptor& descriptor = kernel.add_descriptor();
  Channel& channel = open_channel(*loop, descriptor);
  channel.add_first<IdleTimeoutHandler>(10s, make_log_task("idle"));
  channel.write(std::string_view("12345"));
  const auto acknowledge_one_byte = [&] { descriptor.acknowledge(1); };
  const Timer peer_timer = loop->schedule(8s, acknowledge_one_byte, Repeat::fixed_rate);
  while (log.empty()) run_turns();
  EXPECT_GE(FakeClock::get_elapsed_time(), 50s);
  EXPECT_LE(FakeClock::get_elapsed_time(), 51s);
}

}  // namespace
}  // namespace reactor
